"""Rules that say who has to approve, and how many."""

import pytest

from sayso import NotApproved, SaysoError
from sayso.gate.desk import Desk
from tests.support.server import code_of, pending

OPEN_PR = {"command": "gh pr create --fill", "cwd": "/srv/shop"}


def rule(demands):
    return f'[[rule]]\nname = "posts-to-others"\nwhen = {{ kind = "publish" }}\n{demands}\n'


def approve(client, request, **more):
    return client.post(f"/v1/requests/{request['id']}/approve", json={"digest": request["digest"], **more})


def test_two_approvals_take_two_people(served, agent, person):
    served.publish(rule("approvals = 2"))
    request = pending(agent, OPEN_PR)
    for client in (person, served.client("superadmin", "ada")):
        after = approve(client, request).json()
        assert (after["state"], len(after["approvals"]), after["needs"][0]["approvals"]) == ("pending", 1, 2)
    assert code_of(agent.post(f"/v1/requests/{request['id']}/start")) == (409, "not_approved")
    assert approve(served.client("user", "grace"), request).json()["state"] == "approved"
    assert agent.post(f"/v1/requests/{request['id']}/start").status_code == 200


def test_only_a_named_approver_counts(served, agent, person):
    served.publish(rule('approvers = ["Grace"]'))
    request = pending(agent, OPEN_PR)
    assert code_of(approve(served.client("superadmin"), request)) == (403, "approver_required")
    assert approve(served.client("user", "grace"), request).json()["state"] == "approved"


def test_every_rule_that_fired_has_to_be_met(served, agent, person):
    served.publish(rule('approvers = ["ada"]') + rule('approvers = ["grace"]').replace("posts-to-others", "second"))
    request = pending(agent, OPEN_PR)
    assert [need["rule"] for need in approve(person, request).json()["needs"]] == ["second"]
    assert approve(served.client("user", "grace"), request).json()["state"] == "approved"


def test_a_passkey_rule_refuses_a_plain_approval(served, agent, person):
    served.publish(rule("passkey = true"))
    assert code_of(approve(person, pending(agent, OPEN_PR))) == (403, "passkey_required")


def test_an_edit_voids_the_approvals_so_far(served, agent, person):
    served.publish(rule("approvals = 2"))
    request, grace = pending(agent, OPEN_PR), served.client("user", "grace")
    approve(person, request)
    edited = grace.post(f"/v1/requests/{request['id']}/edit", json={"command": "gh pr create --fill --draft"}).json()
    assert approve(grace, edited).json()["state"] == "pending"


def test_a_demand_made_after_the_approval_asks_again(served, agent, person):
    served.publish(rule('verdict = "ask"'))
    request = pending(agent, OPEN_PR)
    approve(person, request)
    served.publish(rule("approvals = 2"))
    refused = agent.post(f"/v1/requests/{request['id']}/start").json()["error"]
    assert (refused["code"], refused["request"]["state"]) == ("not_approved", "pending")


def test_one_person_cannot_grant_what_takes_two(served, agent, person):
    assert approve(person, pending(agent, OPEN_PR), always="forever").json()["state"] == "approved"
    assert agent.post("/v1/check", json=OPEN_PR).json()["verdict"] == "allow"
    served.publish(rule("approvals = 2"))
    request = pending(agent, OPEN_PR)
    assert code_of(approve(person, request, always="forever")) == (400, "invalid_input")
    assert person.get(f"/v1/requests/{request['id']}").json()["approvals"] == []


def test_one_person_cannot_have_it_run_a_second_time(served, agent, person):
    served.publish(rule("approvals = 2"))
    request = pending(agent, OPEN_PR)
    path = f"/v1/requests/{request['id']}"
    approve(person, request), approve(served.client("user", "grace"), request)
    agent.post(f"{path}/abandon", json={"attempt": agent.post(f"{path}/start").json()["attempt"]})
    assert person.post(f"{path}/resolve", json={"ran": False}).json()["state"] == "pending"


def test_the_machines_owner_is_no_named_person(served, agent):
    served.publish(rule("approvals = 2"))
    request = pending(agent, OPEN_PR)
    with pytest.raises(NotApproved, match="sign in to the console"):
        Desk(served.node.core("local")).approve(request["id"], request["digest"])


@pytest.mark.parametrize(
    ("demands", "cause"),
    [
        ('passkey = true\nverdict = "deny"', "nobody can approve"),
        ('approvers = ["a", "A"]\napprovals = 2', "more approvals"),
    ],
)
def test_a_demand_that_cannot_be_met_is_an_error(served, demands, cause):
    with pytest.raises(SaysoError, match=rf":5: .*{cause}"):
        served.publish(rule(demands))
