"""The policy that the store holds for every node."""

from sayso.ledger.audit import Pins
from sayso.ledger.stored import verify_store
from tests.support.server import code_of, serving

SERVICE = 'extends = "service"\n'


def verdict_on_ls(client):
    return client.post("/v1/check", json={"command": "ls"}).json()["verdict"]


def test_a_new_version_is_in_force_on_every_node_at_once(store_location):
    with serving(store_location) as one, serving(store_location) as other:
        admin, agent = one.client("superadmin"), other.client("agent")
        assert (agent.get("/v1/policy").json()["version"], verdict_on_ls(agent)) == (0, "allow")
        published = admin.put("/v1/policy", json={"text": SERVICE}).json()
        assert (agent.get("/v1/policy").json(), verdict_on_ls(agent)) == (published, "ask")
        assert agent.post("/v1/requests", json={"command": "ls"}).json()["decision"]["policy"] == published["digest"]
        verify_store(one.node.core("local").ledger, Pins())


def test_a_faulty_or_overtaken_policy_changes_nothing(served, agent):
    admin = served.client("superadmin")
    admin.put("/v1/policy", json={"text": SERVICE})
    faulty = admin.put("/v1/policy", json={"text": "\ntreshold = 5"})
    assert code_of(faulty) == (400, "invalid_policy")
    assert ":2:" in faulty.json()["error"]["message"]
    assert code_of(admin.put("/v1/policy", json={"text": "", "replaces": 0})) == (409, "conflict")
    assert (agent.get("/v1/policy").json()["version"], verdict_on_ls(agent)) == (1, "ask")


def test_versions_are_kept_with_their_authors(served):
    admin = served.client("superadmin", "grace")
    for threshold in (10, 20, 20, 30):
        admin.put("/v1/policy", json={"text": f"threshold = {threshold}"})
    first = admin.get("/v1/policy/versions", params={"limit": 2}).json()
    rest = admin.get("/v1/policy/versions", params={"before": first["next"]}).json()
    listed = [(one["version"], one["text"][-2:], one["author"]) for one in first["versions"] + rest["versions"]]
    assert (listed, rest["next"]) == ([(n, f"{n}0", "person:grace") for n in (3, 2, 1)], None)
