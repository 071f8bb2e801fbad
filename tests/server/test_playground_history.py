from sayso.server.playground import history
from tests.support.server import pending

OPEN = 'extends = "none"\n[[allow]]\nname = "all"\nwhen = {}\n'


def rescored(client, policy):
    return client.post("/v1/playground/history", json={"policy": policy}).raise_for_status().json()


def test_a_draft_is_run_over_the_tenants_own_history_and_nothing_is_stored(served, agent, person):
    assert rescored(person, OPEN)["comparison"]["decisions"] == 0
    agent.post("/v1/requests", json={"command": "ls", "cwd": "/home/dev/shop"}).raise_for_status()
    person.post(f"/v1/requests/{pending(agent)['id']}/reject", json={"reason": "no"}).raise_for_status()
    stranger = served.client("user", "bo", tenant="other")
    before = person.get("/v1/ledger/checkpoint").json()
    answer = rescored(person, OPEN)
    found = answer["comparison"]
    assert (answer["complete"], found["decisions"], found["loosened"], found["rejected"]) == (True, 2, 1, 1)
    assert rescored(person, "")["comparison"]["groups"] == []
    assert rescored(person, "\nthreshhold = 3")["mistake"]["line"] == 2
    assert rescored(stranger, OPEN)["comparison"]["decisions"] == 0
    assert agent.post("/v1/playground/history", json={"policy": ""}).status_code == 403
    assert person.get("/v1/ledger/checkpoint").json() == before


def test_a_bounded_window_still_knows_the_grants_and_policy_from_before_it(served, agent, person, monkeypatch):
    rule = '[[rule]]\nname = "no-reads"\nwhen = { kind = "read" }\nverdict = "ask"\n'
    served.publish(rule)
    granted, other = ({"command": f"cat /srv/{name}", "cwd": "/srv"} for name in "ab")
    request = pending(agent, granted)
    approval = {"digest": request["digest"], "always": "forever"}
    person.post(f"/v1/requests/{request['id']}/approve", json=approval).raise_for_status()
    assert agent.post("/v1/requests", json=granted).json()["state"] == "approved"
    pending(agent, other)
    monkeypatch.setattr(history, "MOST_RECEIPTS", 2)
    same = rescored(person, rule)
    assert (same["complete"], same["comparison"]["decisions"], same["comparison"]["groups"]) == (False, 2, [])
    assert rescored(person, "")["comparison"]["loosened"] == 1
    monkeypatch.setattr(history, "MOST_SECONDS", -1)
    assert rescored(person, "")["comparison"]["decisions"] == 0
