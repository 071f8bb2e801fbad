import json

import msgspec
import pytest

from sayso import Action, Denied, Gate
from sayso.gate.desk import Desk
from sayso.model.effect import Effect
from sayso.model.errors import InvalidInput
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from tests.support.commands import sayso

PUSH = "git push --force origin topic"


@pytest.fixture
def gate(own_world):
    with Gate() as gate:
        yield gate


@pytest.fixture
def submit(gate, own_world):
    return lambda command, session=None: gate.submit(Action.shell(command, cwd=own_world.project, session=session))


def always(request, how="forever", code=0):
    return sayso("approve", request.id, "--always", how, code=code)


def listed():
    return json.loads(sayso("policy", "grants", "--json").stdout)


def test_a_grant_goes_by_effect_and_covers_nothing_else(submit):
    shown = always(submit("rm notes.md")).stdout
    [grant] = listed()
    assert grant["name"] in shown
    assert (grant["when"]["operation"], grant["when"]["target"][-9:]) == ("file.delete", "/notes.md")
    assert submit("cd src && unlink ../notes.md").state == "approved"
    for other in ("rm data/results.csv", "rm notes.md data/results.csv", PUSH):
        assert submit(other).state == "pending"


def test_a_target_with_a_star_in_its_name_is_no_pattern(submit, own_world):
    own_world.write({"n*": "draft\n"})
    always(submit("rm 'n*'"))
    assert [submit(command).state for command in ("rm './n*'", "rm notes.md")] == ["approved", "pending"]


def test_a_grant_for_a_session_stays_in_it(submit):
    always(submit(PUSH, "night"), "session")
    assert [submit(PUSH, session).state for session in ("night", "day", None)] == ["approved", "pending", "pending"]
    always(submit(PUSH, "day"))
    assert {submit(PUSH, session).state for session in ("night", "day", "dawn", None)} == {"approved"}
    assert [grant["session"] for grant in listed()] == ["night", None]
    assert submit("git push --force origin main").state == "pending"


@pytest.mark.parametrize(
    ("command", "how", "why"), [(PUSH, "session", "no agent session"), ("frobnicate", "forever", "cannot pin down")]
)
def test_without_a_narrow_grant_nothing_is_approved(gate, submit, command, how, why):
    request = submit(command)
    assert why in always(request, how, code=1).stderr
    assert (gate.get(request.id).state, listed()) == ("pending", [])


def test_invariant_10_a_grant_holds_no_secret(gate, entries):
    secret = "ghp_" + "a1B2" * 9

    @gate.guard(kind="admin", target="to")
    def post(to: str, token: str): ...

    for to in (f"https://hooks.example/{secret}", "https://dev:hunter22@hooks.example/"):
        request = gate.submit(Action.tool("post", {"to": to, "token": secret}))
        with pytest.raises(InvalidInput, match="secret"):
            Desk(gate._core).approve(request.id, request.digest, "forever")
        assert gate.get(request.id).state == "pending"
    always(gate.submit(Action.tool("post", {"to": "team", "token": secret})))
    assert len(listed()) == 1
    assert secret not in json.dumps([listed(), entries()])


def test_invariant_3_a_grant_never_lifts_a_deny(gate, submit, own_world):
    always(submit(PUSH))
    rule = '[[rule]]\nname = "no-force"\nwhen = { operation = "git.push.force" }\nverdict = "deny"\n'
    own_world.write({".sayso/policy.toml": rule}, own_world.home)
    request = submit(PUSH)
    assert request.state == "denied"
    with pytest.raises(Denied):
        Desk(gate._core).approve(request.id, request.digest, "forever")


def test_a_grant_is_listed_revoked_and_in_the_ledger(submit, entries):
    always(submit(PUSH))
    [grant] = listed()
    assert f'name = "{grant["name"]}"' in sayso("policy", "grants").stdout
    sayso("policy", "revoke", grant["name"])
    assert (listed(), submit(PUSH).state) == ([], "pending")
    assert "there is no grant" in sayso("policy", "revoke", grant["name"], code=1).stderr
    noted = [(entry["event"], entry["allow"]["name"], entry["by"]) for entry in entries() if "allow" in entry]
    assert noted == [("given", grant["name"], "local:owner"), ("revoked", grant["name"], "local:owner")]


def test_invariant_8_the_stored_policy_reproduces_a_granted_allow(gate, submit, entries):
    always(submit(PUSH))
    assert submit(PUSH).state == "approved"
    sayso("policy", "revoke", listed()[0]["name"])
    receipts = [entry for entry in entries() if entry["type"] == "receipt"]
    assert [receipt["verdict"] for receipt in receipts] == ["ask", "allow"]
    for receipt in receipts:
        with gate._core.store.read() as tx:
            (canonical,) = tx.one("SELECT canonical FROM policies WHERE digest = ?", (receipt["policy"],))
        policy = Policy.from_canonical(canonical)
        assert decide(policy, msgspec.convert(receipt["effects"], tuple[Effect, ...])).verdict == receipt["verdict"]


@pytest.mark.parametrize("order", ["", None])
def test_an_empty_target_gets_no_grant_for_every_target(gate, order):
    gate.register("refund", kind="pay", target="order")
    request = gate.submit(Action.tool("refund", {"order": order}))
    assert "order is empty" in always(request, code=1).stderr
    assert gate.submit(Action.tool("refund", {"order": "B7"})).state == "pending"


def test_invariant_10_a_secret_that_was_edited_out_stays_secret(gate, entries):
    gate.register("login", kind="admin")
    request = gate.submit(Action.tool("login", {"password": "correcthorse"}))
    gate.edit(request.id, {"password": "batterystaple"})
    assert gate.reject(request.id, "neither correcthorse nor batterystaple").reason.startswith("neither correcthorse")
    assert "neither" in entries()[-1]["note"]
    assert not any(secret in json.dumps(entries()) for secret in ("correcthorse", "batterystaple"))


def test_a_grant_covers_nothing_that_is_harder_to_undo(submit, own_world):
    own_world.write({"diary.txt": "years of it\n"}, own_world.home)
    assert 'reversibility = "reversible"' in always(submit("echo a >> ~/diary.txt")).stdout
    assert submit("echo b >> ~/diary.txt").state == "approved"
    assert submit("echo b > ~/diary.txt").state == "pending"
