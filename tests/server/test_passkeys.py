import io

import pytest

from sayso.identity import passkeys
from sayso.ledger.audit import Pins
from sayso.ledger.export import verify_export
from sayso.ledger.stored import verify_store
from tests.support.passkeys import PRESENT, VERIFIED, Authenticator, approve, browser, challenge, enrol
from tests.support.server import FORCE_PUSH, code_of, serving

REFUSED = (403, "passkey_refused")
POLICY = """
[[rule]]
name = "signed"
when = { operation = "git.push.force" }
why = "It rewrites history"
passkey = true
"""


def ask(agent):
    return agent.post("/v1/requests", json=FORCE_PUSH).json()


def enrolled(served, name, step=1):
    client, device = browser(served, name), Authenticator(served.node.settings.origin, step)
    enrol(client, device).raise_for_status()
    return client, device


def signed(client, device, request, **changes):
    return approve(client, request, device.get(challenge(client, request), **changes))


def test_two_people_sign_and_the_export_proves_it(store_location):
    with serving(store_location) as served:
        served.publish(POLICY + "approvals = 2\n")
        (ada, laptop), (grace, phone) = enrolled(served, "ada"), enrolled(served, "grace", step=0)
        request = ask(served.client("agent"))
        assert code_of(approve(ada, request, None)) == (403, "passkey_required")
        options = challenge(ada, request)
        assert (options["rpId"], options["userVerification"]) == ("localhost", "required")
        assert [each["id"] for each in options["allowCredentials"]] == [laptop.id]
        assert approve(ada, request, laptop.get(options)).json()["state"] == "pending"
        assert signed(grace, phone, request).json()["state"] == "approved"
        [own] = ada.get("/v1/passkeys").json()["passkeys"]
        assert ada.delete(f"/v1/passkeys/{own['id']}").status_code == 204
        assert verify_export(io.BytesIO(ada.get("/v1/ledger/export").content), Pins()).assertions == 2
        assert verify_store(served.node.core("local").ledger, Pins()).assertions == 2


def test_a_key_cannot_enrol_a_passkey(served):
    key, device = served.key("superadmin", "ada"), Authenticator(served.url)
    made = device.create(browser(served, "ada").post("/v1/passkeys/options").json()["options"])
    thief = browser(served, "ada", key=key)
    assert code_of(thief.post("/v1/passkeys/options")) == (403, "link_required")
    assert code_of(thief.post("/v1/passkeys", json={"credential": made})) == (403, "link_required")
    assert code_of(served.client("user", "ada").post("/v1/passkeys/options")) == (403, "forbidden")
    assert thief.get("/v1/passkeys").json() == {"passkeys": []}


WRONG = [
    {"flags": PRESENT},
    {"flags": VERIFIED},
    {"origin": "https://evil.example"},
    {"relying_party": "evil.example"},
    {"type": "payment.get"},
    {"challenge": "AAAA"},
]


def test_a_ceremony_that_is_wrong_in_any_part_is_refused(served, agent):
    (ada, device), request = enrolled(served, "ada"), ask(agent)
    for changes in WRONG:
        assert code_of(enrol(ada, Authenticator(served.url), **changes)) == REFUSED, changes
        assert code_of(signed(ada, device, request, **changes)) == REFUSED, changes
    impostor = Authenticator(served.url)
    impostor.id = device.id
    assert code_of(signed(ada, impostor, request)) == REFUSED
    assert signed(ada, device, request).json()["state"] == "approved"


def test_a_signature_is_for_one_person_and_one_version_of_one_request(served, agent):
    (ada, laptop), (grace, phone) = enrolled(served, "ada"), enrolled(served, "grace")
    request, other = ask(agent), ask(agent)
    assert code_of(signed(ada, phone, request)) == REFUSED
    assert code_of(approve(grace, request, phone.get(challenge(ada, request)))) == REFUSED
    answer = laptop.get(challenge(ada, request))
    assert code_of(approve(ada, other, answer)) == REFUSED
    edited = grace.post(f"/v1/requests/{request['id']}/edit", json={"command": "git push -f origin x"}).json()
    assert code_of(approve(ada, edited, answer)) == REFUSED
    stale = ada.post(f"/v1/requests/{request['id']}/challenge", json={"digest": request["digest"]})
    assert code_of(stale) == (409, "stale")


def test_a_challenge_is_used_once_and_expires(served, agent, monkeypatch):
    served.publish(POLICY + "approvals = 2\n")
    (ada, device), request = enrolled(served, "ada", step=0), ask(agent)
    answer = device.get(challenge(ada, request))
    assert approve(ada, request, answer).json()["state"] == "pending"
    assert code_of(approve(ada, request, answer)) == REFUSED
    monkeypatch.setattr(passkeys, "CHALLENGE_SECONDS", 0)
    assert code_of(signed(ada, device, request)) == REFUSED


def test_unanswered_challenges_do_not_pile_up(served, agent):
    (ada, device), request = enrolled(served, "ada"), ask(agent)
    issued = [challenge(ada, request) for _ in range(21)]
    assert code_of(approve(ada, request, device.get(issued[0]))) == REFUSED
    assert approve(ada, request, device.get(issued[1])).json()["state"] == "approved"


def test_another_node_takes_the_answer(store_location):
    with serving(store_location) as one, serving(store_location, url=one.url) as two:
        (ada, device), request = enrolled(one, "ada"), ask(one.client("agent"))
        elsewhere = two.client("user", "ada")
        elsewhere.headers["Host"] = one.url.removeprefix("http://")
        assert approve(elsewhere, request, device.get(challenge(ada, request))).json()["state"] == "approved"


def test_a_counter_that_does_not_rise_gives_a_copy_away(served, agent):
    ada, device = enrolled(served, "ada")
    assert signed(ada, device, ask(agent)).status_code == 200
    device.counter = 0
    assert "copied" in signed(ada, device, ask(agent)).json()["error"]["message"]


def test_who_sees_and_removes_a_passkey(served, agent):
    (ada, device), (grace, _) = enrolled(served, "ada"), enrolled(served, "grace")
    admin, stranger = served.client("superadmin"), served.client("superadmin", tenant="other")
    [own] = ada.get("/v1/passkeys").json()["passkeys"]
    assert (own.keys(), own["person"], own["label"]) == ({"id", "label", "person", "created"}, "person:ada", "Laptop")
    assert len(admin.get("/v1/passkeys").json()["passkeys"]) == 2
    assert stranger.get("/v1/passkeys").json()["passkeys"] == []
    request = ask(agent)
    answer = device.get(challenge(ada, request))
    removals = [client.delete(f"/v1/passkeys/{own['id']}").status_code for client in (grace, stranger, admin, admin)]
    assert removals == [404, 404, 204, 404]
    assert code_of(approve(ada, request, answer)) == REFUSED
    none = ada.post(f"/v1/requests/{request['id']}/challenge", json={"digest": request["digest"]})
    assert code_of(none) == (409, "no_passkey")
    assert code_of(enrol(grace, device)) == (409, "conflict")


@pytest.mark.parametrize("part", ["clientDataJSON", "authenticatorData", "signature", "attestationObject"])
def test_rubbish_gets_a_clear_refusal(served, agent, part):
    (ada, device), request = enrolled(served, "ada"), ask(agent)
    options = ada.post("/v1/passkeys/options").json()["options"]
    for rubbish in (None, 5, "", "A", "AAAA", "W10", "é", "A" * 20_000):
        made, answer = Authenticator(served.url).create(options), device.get(challenge(ada, request))
        if part in made["response"]:
            made["response"][part] = rubbish
            assert ada.post("/v1/passkeys", json={"credential": made}).status_code in (400, 403)
        if part in answer["response"]:
            answer["response"][part] = rubbish
            assert approve(ada, request, answer).status_code in (400, 403)


def test_a_label_is_one_short_line(served):
    ada = browser(served, "ada")
    made = Authenticator(served.url).create(ada.post("/v1/passkeys/options").json()["options"])
    for label in ("a\0b", "a\nb", "x" * 101):
        assert code_of(ada.post("/v1/passkeys", json={"credential": made, "label": label})) == (400, "invalid_input")
