import secrets

import pytest

from sayso import Action
from sayso.gate import publishing
from sayso.identity.principals import OWNER
from tests.support import gates
from tests.support.server import serving


class _Tenant:
    """A test's own part of the server that they all share."""

    def __init__(self, served):
        self._served, self._name, self.url = served, f"t{secrets.token_hex(4)}", served.url

    def key(self, role, name=None):
        return self._served.key(role, name, self._name)

    def publish(self, policy):
        publishing.publish(self._served.node.core(self._name), policy, by=OWNER)


@pytest.fixture(scope="package")
def _served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server") / "sayso.db") as served:
        yield served


@pytest.fixture(params=["local", "connected"])
def site(request, sayso_home, monkeypatch, tmp_path):
    """Makes gates that share their requests."""
    monkeypatch.chdir(tmp_path)
    gates.hurry(monkeypatch)
    local = request.param == "local"
    site = gates.Local(sayso_home) if local else gates.Connected(_Tenant(request.getfixturevalue("_served")))
    site.publish(gates.POLICY)
    yield site
    for gate in site.opened:
        gate.close()


@pytest.fixture
def gate(site):
    return site.agent()


@pytest.fixture
def person(site):
    return site.person()


@pytest.fixture
def shipped():
    return []


@pytest.fixture
def ship(gate, shipped):
    def ship(order: str, boxes: int = 1) -> str:
        shipped.append((order, boxes))
        return f"shipped {boxes}"

    gate.register("ship", ship, kind="send", target="order")
    return ship


@pytest.fixture
def nine():
    return Action.tool("ship", {"order": "A1", "boxes": 9})


@pytest.fixture
def approved(gate, person, ship, nine):
    return gates.approve(person, gate.submit(nine))
