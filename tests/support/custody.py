"""Dispatches and work items on a test's server, or on a `Bench` with no server."""

from sayso.custody import dispatches, items
from sayso.custody.steps import TERMS, Deed
from sayso.custody.workshop import Workshop
from sayso.identity import credentials, keys
from sayso.identity.principals import OWNER
from sayso.ledger import entries, search
from sayso.ledger.log import Ledger
from sayso.store import tenant_states, tenants

ARTIFACT = "c0ffee" * 6 + "c0de"
ORDER = {"title": "Fix the totals", "criteria": ["VAT is included", "Tests pass"]}
TAKES_CAPABILITY = ("start", "report", "review-complete", "verify", "reject")


def dispatch(served, maker, role, **more):
    """A client that holds a new dispatch's key. It also has the dispatch's `id` and `key`."""
    made = maker.post("/v1/dispatches", json={"role": role, **more}).raise_for_status().json()
    client = served.client()
    client.headers["Authorization"] = f"Bearer {made['key']}"
    client.id, client.key = made["id"], made["key"]
    return client


def new_item(maker):
    return maker.post("/v1/work", json=ORDER).raise_for_status().json()["id"]


def take(client, item, step, **body):
    """The answer to the step, or the refusal of its capability."""
    if step in TAKES_CAPABILITY and "capability" not in body:
        granted = client.post(f"/v1/work/{item}/capabilities", json={"step": step})
        if granted.status_code != 200:
            return granted
        body["capability"] = granted.json()["capability"]
    usual = {"title": ORDER["title"], "criteria_count": 2, "artifact": ARTIFACT, "reason": "VAT is missing"}
    return client.post(f"/v1/work/{item}/{step}", json=usual | body)


def hand_in(builder, item, artifact=ARTIFACT):
    for step in ("contract", "claim", "start", "request-review"):
        answer = take(builder, item, step, artifact=artifact).raise_for_status()
    return answer.json()


def verify(checker, item, artifact=ARTIFACT):
    for step in ("report", "review-complete", "verify"):
        answer = take(checker, item, step, artifact=artifact).raise_for_status()
    return answer.json()


class Bench:
    """A tenant's `Workshop`. Its parties are principals, and a dispatch's id is its principal's `key`."""

    def __init__(self, store, tenant="local"):
        self.store, self.tenant, self.secrets = store, tenant, {}
        with store.write() as tx:
            if tx.one("SELECT 1 FROM tenants WHERE tenant = ?", (tenant,)) is None:
                tenants.create(tx, tenant)
        self.ledger = Ledger(store, tenant)
        self.shop = Workshop(self.ledger, anchor_enforced=False)
        self.ada = self.key("user", "ada")

    def key(self, role, name, **more):
        with self.store.write() as tx:
            return keys.create(tx, self.ledger, name, role, by=OWNER, **more)[0]

    def dispatch(self, role, maker=None, **more):
        with self.store.write() as tx:
            made, secret = dispatches.create(tx, self.ledger, maker or self.ada, role, **more)
            self.secrets[made.id] = secret
            return credentials.authenticate(tx, secret, "key").principal

    def described(self, party):
        with self.store.read() as tx:
            return dispatches.load(tx, self.tenant, party.key)

    def revoke(self, party):
        with self.store.write() as tx:
            dispatches.revoke(tx, self.ledger, self.ada, party.key)

    def settle(self, **settings):
        with self.store.write() as tx:
            tenant_states.save(tx, self.tenant, tenant_states.TenantState(**settings))

    def sql(self, statement, *params):
        with self.store.write() as tx:
            return tx.execute(statement, params)

    def new_item(self):
        return self.shop.create(self.ada, ORDER["title"], tuple(ORDER["criteria"])).id

    def item(self, item):
        with self.store.read() as tx:
            return items.load(tx, self.tenant, item)

    def capability(self, party, item, step):
        return self.shop.capability(party, item, step)[0]

    def deed(self, party, item, step, **body):
        if TERMS[step].takes_capability and "capability" not in body:
            body["capability"] = self.capability(party, item, step)
        usual = {"title": ORDER["title"], "criteria_count": 2, "artifact": ARTIFACT, "reason": "VAT is missing"}
        return Deed(**usual | body)

    def take(self, party, item, *steps, **body):
        for step in steps:
            after = self.shop.take(party, item, step, self.deed(party, item, step, **body))
        return after

    def hand_in(self, builder, item=None, **body):
        return self.take(builder, item or self.new_item(), "contract", "claim", "start", "request-review", **body)

    def verify(self, checker, item, **body):
        return self.take(checker, item, "report", "review-complete", "verify", **body)

    def timeline(self, item):
        return [entries.decode(body) for _, body in reversed(self.ledger.find(search.Filter(item=item), 1000))]
