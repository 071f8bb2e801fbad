"""One tenant tries every route with another's names and ids, and neither learns nor changes anything."""

import json

import pytest

from sayso.identity.principals import kind_of
from sayso.server.access import TABLE
from tests.support.custody import ORDER, dispatch, hand_in, new_item
from tests.support.passkeys import Authenticator, browser, enrol
from tests.support.server import pending, serving

MARK = "acme-only"
ATTEMPT = "a" * 16
LINE = {"command": f"gh pr create --title {MARK}", "cwd": f"/srv/{MARK}", "session": "s"}
POLICY = f'[[rule]]\nname = "{MARK}"\nwhen = {{ kind = "publish" }}\nverdict = "ask"\n'
# A sound body for these takes a secret, an authenticator or a model.
NEEDS_MORE = (
    "POST /v1/session",
    "POST /v1/passkeys",
    "POST /v1/playground/generate",
    "POST /v1/tenant/challenge",
    "POST /v1/tenant/lift",
)
# These would stop the intruder itself.
LAST = {"POST /v1/tenant/halt": 1, "DELETE /v1/session": 2}
TABLES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'",
    "postgres": "SELECT table_name FROM information_schema.columns"
    " WHERE table_schema = current_schema() AND column_name = 'tenant'",
}


class Acme:
    """A tenant with some of everything. Its principals have the same names as the intruder's."""

    def __init__(self, served):
        agent, admin = served.client("agent", "bot", "acme"), browser(served, "ada", "superadmin", tenant="acme")
        served.publish(POLICY, "acme")
        self.waiting = agent.post("/v1/requests", json=LINE, headers={"Idempotency-Key": "k"}).json()
        self.running = pending(agent, LINE)
        path = f"/v1/requests/{self.running['id']}"
        admin.post(f"{path}/approve", json={"digest": self.running["digest"], "always": "forever"}).raise_for_status()
        agent.post(f"{path}/start", json={"attempt": ATTEMPT, "lease": 3600}).raise_for_status()
        self.grant = admin.get("/v1/grants").json()["grants"][0]["name"]
        self.key = admin.post("/v1/keys", json={"name": MARK, "role": "agent"}).json()["id"]
        self.passkey = enrol(admin, Authenticator(served.url)).json()["id"]
        checkpoint = admin.get("/v1/ledger/checkpoint").json()
        self.secrets = [MARK, self.waiting["id"], self.running["id"], self.key, self.passkey, checkpoint["root"]]
        agent.post("/v1/shadow", json=LINE).raise_for_status()
        admin.put("/v1/shadow/candidate", json={"text": POLICY}).raise_for_status()
        builder = dispatch(served, admin, "agent", agent=MARK)
        self.dispatch, self.item = builder.id, new_item(admin)
        dispatch(served, admin, "orchestrator")
        hand_in(builder, self.item)
        self.secrets += [self.dispatch, self.item]
        self.agent = agent

    def paths(self, template):
        for prefix, names in {
            "/v1/keys/{id}": [self.key],
            "/v1/passkeys/{id}": [self.passkey],
            "/v1/grants/{name}": [self.grant],
            "/v1/ledger/entries/{index}": range(30),
            "/v1/shadow/{index}": range(30),
            "/v1/dispatches/{id}": [self.dispatch],
            "/v1/work/{id}": [self.item],
            "/work/{id}": [self.item],
            "/static/{file}": ["base.css"],
            "/v1/requests/{id}": [self.waiting["id"], self.running["id"]],
            "/requests/{id}": [self.waiting["id"]],
        }.items():
            if template.startswith(prefix):
                return [f"{prefix.partition('{')[0]}{name}{template.removeprefix(prefix)}" for name in names]
        assert "{" not in template, f"say which of the tenant's ids belong in {template}"
        return [template]

    def body(self, template, role):
        line, digest = {"command": "gh pr create", "session": "s"}, {"digest": self.waiting["digest"]}
        if template.startswith("/v1/tenant/"):
            return {"reason": "a drill"} if template.endswith("halt") else {}
        return {
            "dispatches": {"role": "agent"},
            "public-key": {"public_key": "ab" * 32},
            "work": ORDER,
            "capabilities": {"step": "review-complete" if role == "user" else "report"},
            "check": line,
            "requests": line | {"key": "k"},
            "calls": line | {"host": "claude-code", "call": "c", "attempt": ATTEMPT, "wait": 60},
            "ran": line | {"host": "claude-code", "call": "c", "succeeded": True},
            "shadow": line,
            "observed": {"event": "approved"},
            "candidate": {"text": "threshold = 100"},
            "history": {"policy": ""},
            "validate": {
                "tsc_version": "2.0",
                "subject": {"kind": "agent"},
                "action": {"kind": "data_read"},
                "provenance": {"source": "client_asserted"},
            },
            "completions": {"messages": [{"role": "user", "content": "<command>\nls\n</command>"}]},
            "approve": digest,
            "challenge": digest,
            "edit": {"command": "ls"},
            "resolve": {"ran": False},
            "heartbeat": {"attempt": ATTEMPT},
            "finish": {"attempt": ATTEMPT},
            "abandon": {"attempt": ATTEMPT},
            "policy": {"text": "threshold = 100"},
            "keys": {"name": "ada", "role": "user"},
            "score": {"policy": "", "calls": [{"command": "ls"}]},
        }.get(template.rpartition("/")[2], {})


def rows_of(store, location):
    with store.read() as tx:
        names = [name for (name,) in tx.all(TABLES["postgres" if "://" in str(location) else "sqlite"])]
        return {name: sorted(map(repr, tx.all(f"SELECT * FROM {name} WHERE tenant = 'acme'"))) for name in names}


@pytest.mark.parametrize("role", ["agent", "orchestrator", "user", "superadmin"])
def test_no_route_crosses_tenants(store_location, role):
    with serving(store_location) as served:
        acme = Acme(served)
        intruder = (
            browser(served, "ada", role) if kind_of(role) == "person" else dispatch(served, served.client("user"), role)
        )
        before = rows_of(served.node.store, store_location)
        for route in sorted(TABLE.keys() - {"GET /v1/events"}, key=lambda route: (LAST.get(route, 0), route)):
            method, template = route.split()
            allowed = TABLE[route].roles is None or role in TABLE[route].roles
            for path in acme.paths(template):
                body = None if method in ("GET", "DELETE") else acme.body(template, role)
                query = {"from": 0} if template.endswith("consistency") else {}
                response = intruder.request(method, path, json=body, params=query)
                told = [secret for secret in acme.secrets if secret in response.text and secret not in path]
                assert not told, route
                if allowed and template.startswith("/v1/") and ("{id}" in template or "{name}" in template):
                    assert response.status_code == 404, (route, response.text)
                elif allowed and route not in NEEDS_MORE:
                    assert response.status_code in (200, 204, 403, 404), (route, response.text)
        assert rows_of(served.node.store, store_location) == before


def test_a_grant_a_policy_and_a_cursor_stay_in_their_tenant(served, agent, person):
    acme = Acme(served)
    assert [client.post("/v1/check", json=LINE).json()["verdict"] for client in (acme.agent, agent)] == ["allow", "ask"]
    assert MARK not in json.dumps(agent.post("/v1/check", json=LINE).json()["reasons"])
    assert person.get("/v1/requests", params={"after": acme.waiting["id"]}).status_code == 404


def test_events_stay_in_their_tenant(served, agent, person):
    with person.stream("GET", "/v1/events") as stream:
        data = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        next(data)
        Acme(served)
        own = pending(agent)["id"]
        assert [next(data)["request"], next(data)["request"]] == [None, own]
