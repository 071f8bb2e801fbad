"""An agent's gate and a person's, over one local store or one server."""

import time

import pytest

from sayso import Gate, NotApproved
from sayso.gate.remote import link, run
from tests.support import hooks

POLICY = """
[[rule]]
name = "no-gifts"
when = { target = "gift" }
verdict = "deny"
why = "Gifts are not for agents"
"""


class Local:
    def __init__(self, home):
        self._home, self.opened = home, []

    def agent(self, **options):
        self.opened.append(Gate(**options))
        return self.opened[-1]

    person = agent

    def publish(self, policy):
        hooks.write_policy(self._home, policy)

    def source(self):
        """Python that makes the agent's gate in another process."""
        return "Gate()"


class Connected:
    def __init__(self, served):
        self.served, self.opened = served, []
        self.key, self.persons_key = served.key("agent"), served.key("user", "ada")

    def agent(self, url=None, **options):
        self.opened.append(Gate.connect(url or self.served.url, self.key, **options))
        return self.opened[-1]

    def person(self, url=None):
        self.opened.append(Gate.connect(url or self.served.url, self.persons_key))
        return self.opened[-1]

    def publish(self, policy):
        self.served.publish(policy)

    def source(self):
        return f"Gate.connect({self.served.url!r}, {self.key!r})"


def hurry(monkeypatch):
    monkeypatch.setattr(link, "POLICY_SECONDS", 0)
    monkeypatch.setattr(run, "LEASE_SECONDS", 2)


def approve(person, request):
    return person.approve(request.id, digest=request.digest)


def held(call, *args, **kwargs):
    with pytest.raises(NotApproved) as refusal:
        call(*args, **kwargs)
    assert refusal.value.request.state == "pending"
    return refusal.value.request


def reaches(gate, request, state):
    give_up = time.monotonic() + 60
    while (now := gate.get(request.id).state) != state:
        assert time.monotonic() < give_up, f"it stayed {now}"
        time.sleep(0.05)
