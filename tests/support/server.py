"""A real server on loopback, in a thread of the test's own process."""

import threading
from contextlib import ExitStack, contextmanager

import httpx

from sayso.gate import publishing
from sayso.gate.core import GateCore
from sayso.identity import keys
from sayso.identity.principals import OWNER
from sayso.server.node import Node
from sayso.server.serving import Server, listen
from sayso.server.settings import Settings
from sayso.store import tenants

FORCE_PUSH = {"command": "git push --force origin main"}


class Served:
    def __init__(self, node, server, clients):
        self.node, self.server, self._clients = node, server, clients
        self.url = f"http://localhost:{node.settings.port}"

    def key(self, role, name=None, tenant="local"):
        """A new key. The principal is named after its role unless the test says otherwise."""
        with self.node.store.write() as tx:
            if tx.one("SELECT 1 FROM tenants WHERE tenant = ?", (tenant,)) is None:
                tenants.create(tx, tenant)
            return keys.create(tx, self.node.core(tenant).ledger, name or role, role, by=OWNER)[1]

    def client(self, role=None, name=None, tenant="local"):
        """With no role, a stranger."""
        headers = {"Authorization": f"Bearer {self.key(role, name, tenant)}"} if role else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False, verify=False)
        return self._clients.enter_context(client)

    def publish(self, policy, tenant="local"):
        publishing.publish(self.node.core(tenant), policy, by=OWNER)


@contextmanager
def serving(store=None, **settings):
    core, ready = GateCore(None, store), threading.Event()
    with listen("127.0.0.1", settings.pop("port", 0)) as listener, ExitStack() as clients:
        node = Node(core, Settings(port=listener.getsockname()[1], **settings))
        server = Server(node, ready.set)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            assert ready.wait(60), "the server did not start"
            yield Served(node, server, clients)
        finally:
            server.should_exit = True
            thread.join()
            core.close()


def code_of(response):
    """The status and error code of a refusal."""
    return response.status_code, response.json()["error"]["code"]
