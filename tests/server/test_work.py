"""Custody over HTTP."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import convert

from sayso.custody import claims
from sayso.custody.items import Item
from sayso.custody.steps import Deed
from tests.support.custody import ORDER, TAKES_CAPABILITY, dispatch, hand_in, new_item, take, verify
from tests.support.server import code_of

# In an order that leads from each to the next.
ROLES_OF = [
    ("contract", {"agent", "orchestrator"}),
    ("claim", {"agent"}),
    ("start", {"agent"}),
    ("request-review", {"agent"}),
    ("report", {"agent", "orchestrator"}),
    ("review-complete", {"orchestrator", "user"}),
    ("verify", {"orchestrator"}),
    ("reject", {"orchestrator"}),
    ("unclaim", {"agent"}),
    ("force-unclaim", {"orchestrator"}),
]
FORBIDDEN, NO_LINEAGE = (403, "forbidden"), (409, "unresolvable_dispatch_lineage")


def test_every_role_against_every_step(served, person):
    builder, checker = dispatch(served, person, "agent"), dispatch(served, person, "orchestrator")
    reporter, admin = dispatch(served, person, "agent"), served.client("superadmin")
    plain = {role: served.client(role) for role in ("agent", "orchestrator")}

    def parties(step):
        agent = reporter if step in ("report", "review-complete", "verify", "reject") else builder
        return {"agent": agent, "orchestrator": checker, "user": person, "superadmin": admin}

    def ready_for(step):
        item, steps = new_item(person), [name for name, _ in ROLES_OF]
        for earlier, roles in ROLES_OF[: 2 if step.endswith("unclaim") else steps.index(step)]:
            take(parties(earlier)[min(roles)], item, earlier).raise_for_status()
        return item

    def refusals(client, item, step):
        answers = [take(client, item, step, capability="none")]
        answers += [take(client, item, step)] if step in TAKES_CAPABILITY else []
        return set(map(code_of, answers))

    for step, roles in ROLES_OF:
        item = ready_for(step)
        assert take(served.client(), item, step).status_code == 401
        for role, client in plain.items():
            assert refusals(client, item, step) == {NO_LINEAGE if role in roles else FORBIDDEN}, (role, step)
        for role in parties(step).keys() - roles:
            assert refusals(parties(step)[role], item, step) == {FORBIDDEN}, (role, step)
        for index, role in enumerate(roles):
            assert take(parties(step)[role], ready_for(step) if index else item, step).status_code == 200, (role, step)
    makers = (builder, checker, person, admin)
    assert [client.post("/v1/work", json=ORDER).status_code for client in makers] == [403, 200, 200, 200]


def test_weakness_14_each_party_can_use_its_capability_through_reject_rework_and_verify(served, person):
    boss = dispatch(served, person, "orchestrator")
    builder, item = dispatch(served, boss, "agent", agent="bob"), new_item(boss)
    assert hand_in(builder, item)["verifier_needed"]
    checker = dispatch(served, person, "orchestrator")
    assert [job["id"] for job in checker.get("/v1/work?to_verify=true").json()["items"]] == [item]
    assert code_of(take(boss, item, "verify")) == (409, "self_verify_blocked")
    assert take(checker, item, "reject").json()["rejection"] == "VAT is missing"
    hand_in(builder, item, "ab" * 20)
    assert code_of(take(checker, item, "report")) == (409, "artifact_mismatch")
    assert code_of(take(checker, item, "report", artifact="ab" * 20, capability=None)) == (403, "missing_capability")
    assert verify(checker, item, "ab" * 20)["state"] == "verified"
    history = person.get(f"/v1/work/{item}/history").json()
    assert history["contributors"] == [builder.id]
    assert {one["id"] for one in history["dispatches"]} == {boss.id, builder.id, checker.id}
    assert served.client("user", tenant="acme").get(f"/v1/work/{item}").status_code == 404
    for _ in range(2):
        assert code_of(take(builder, item, "report")) == (409, "self_report_blocked")
    assert code_of(builder.get("/v1/work")) == (403, "dispatch_suspended")
    person.post(f"/v1/dispatches/{boss.id}/reinstate").raise_for_status()
    builder.get("/v1/work").raise_for_status()
    person.delete(f"/v1/dispatches/{boss.id}").raise_for_status()
    assert builder.get("/v1/work").status_code == 401


def test_a_step_needs_only_its_own_fields_and_a_null_is_an_absent_one(served, person):
    builder, checker = (dispatch(served, person, role) for role in ("agent", "orchestrator"))
    route = f"/v1/work/{new_item(checker)}"
    for party, step, body in [
        (builder, "contract", {"title": ORDER["title"], "criteria_count": 2}),
        (builder, "claim", None),
        (builder, "start", {}),
        (builder, "request-review", {"artifact": "sha256:ab"}),
        (checker, "report", {"artifact": "sha256:ab"}),
        (person, "review-complete", {"artifact": "sha256:ab", "findings": None}),
        (checker, "verify", {"artifact": "sha256:ab"}),
    ]:
        if step in TAKES_CAPABILITY:
            body["capability"] = party.post(f"{route}/capabilities", json={"step": step}).json()["capability"]
        item = party.post(f"{route}/{step}", json=body).raise_for_status().json()
    assert (item["state"], item["findings"]) == ("verified", [])


def test_a_dispatch_enrols_a_key_and_signs(served, person):
    builder, item, key = dispatch(served, person, "agent"), new_item(person), Ed25519PrivateKey.generate()
    route, body = f"/v1/dispatches/{builder.id}/public-key", {"public_key": claims.public_key_of(key)}
    assert code_of(person.post(route, json=body)) == FORBIDDEN
    assert builder.post(route, json={"public_key": "short"}).status_code == 400
    assert builder.post(route, json=body).json()["public_key"] == body["public_key"]
    assert code_of(take(builder, item, "contract")) == (403, "missing_signature")
    origin = builder.get("/v1/ledger/checkpoint").json()["checkpoint"].partition("\n")[0]
    signature = claims.sign(key, origin, convert(builder.get(f"/v1/work/{item}").json(), Item), "contract", Deed())
    assert take(builder, item, "contract", signature=signature).json()["state"] == "contracted"
    assert code_of(take(builder, item, "claim", signature=signature)) == (403, "signature_rejected")
