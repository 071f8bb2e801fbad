"""Dispatches and work items on a test's server."""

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
