"""A real server on loopback, in a thread of the test's own process."""

import os
import re
import subprocess
import sys
import threading
import time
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

SAYSO = os.path.join(os.path.dirname(sys.executable), "sayso")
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

    def stored_state(self, request_id):
        """Unlike a route, this does not bring the request up to date."""
        with self.node.store.read() as tx:
            return tx.one("SELECT state FROM requests WHERE id = ?", (request_id,))[0]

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


def pending(client, line=FORCE_PUSH):
    request = client.post("/v1/requests", json=line).json()
    assert request.get("state") == "pending", request
    return request


def approved(agent, person, line=FORCE_PUSH):
    request = pending(agent, line)
    return person.post(f"/v1/requests/{request['id']}/approve", json={"digest": request["digest"]}).json()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Process:
    """`sayso serve`, as a process of its own."""

    def __init__(self, log, *arguments, store=None):
        self.log = log
        environment = os.environ | ({"SAYSO_STORE": str(store)} if store else {})
        with open(log, "ab") as errors:
            self.process = subprocess.Popen(
                [SAYSO, "serve", "--port", "0", *arguments], stdout=subprocess.PIPE, stderr=errors, env=environment
            )
        self.greeting = os.read(self.process.stdout.fileno(), 10_000).decode()
        found = re.search(r"http://localhost:\d+", self.greeting)
        self.url = found and found[0]

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False, verify=False)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.communicate()
