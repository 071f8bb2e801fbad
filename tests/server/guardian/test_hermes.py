import json

from sayso.ledger.search import Filter
from tests.support import hermes

POLICY = '[[rule]]\nname = "not-that-file"\nwhen = { target = "**/denied" }\nverdict = "deny"\n'


def test_hermes_runs_what_is_approved_and_nothing_else(served, tmp_path):
    served.publish(POLICY)
    work = tmp_path / "work"
    commands = [
        f"bash -c 'touch {work}/approved'",
        f"bash -c 'touch {work}/denied'",
        f"bash -c 'touch {work}/escalated; no-such-program'",
    ]
    minted = {"name": "hermes", "role": "agent", "workspace": str(work)}
    key = served.client("superadmin").post("/v1/keys", json=minted).json()["key"]

    output, to_the_model = hermes.run(tmp_path, served.url, key, commands)

    assert [path.name for path in work.iterdir()] == ["approved"], output
    entries = [json.loads(body) for _, body in sorted(served.node.core("local").ledger.find(Filter(), 50))]
    receipts = [(entry["host"], entry["summary"], entry["verdict"]) for entry in entries if entry["type"] == "receipt"]
    assert receipts == [("guardian", *pair) for pair in zip(commands, ("allow", "deny", "ask"), strict=True)]
    assert "<command>" not in json.dumps(to_the_model)
