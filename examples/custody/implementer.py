"""Does the work, in the current folder. It is given one root's key, and cannot get its work passed with it."""

import json
import shlex
import sys
from pathlib import Path

from examples.custody.party import PRICES, await_verdict, credentials, git, say
from sayso import Action, Custody, Gate, SaysoError

ME = "implementer"
# The first draft forgets the tax.
DRAFTS = ({"net": 100, "gross": 100}, {"net": 100, "gross": 120})


def push(gate: Gate, folder: Path) -> None:
    request = gate.submit(Action.shell("git push --quiet origin main", cwd=folder))
    if request.state == "approved":
        gate.execute(request.id, lambda command: git(folder, *shlex.split(command)[1:]))
        outcome = "the gate passes the push"
    else:
        gate.cancel(request.id)
        why = next(reason.message for reason in request.decision.reasons if reason.rule == "not-verified")
        outcome = f"the gate holds the push. {why}"
    say(ME, f"{outcome}; origin has {git(folder, 'ls-remote', 'origin', 'main')[:7] or 'nothing'}")


def pass_own_work(lead: Custody, item_id: str, commit: str) -> None:
    try:
        lead.verify(item_id, commit)
    except SaysoError as refusal:
        say(ME, f"tries to verify its own work: {refusal.code}")
    else:
        sys.exit("it verified its own work")


def main(item_id: str) -> None:
    (url, key), folder = credentials(), Path.cwd()
    with Custody(url, key) as lead:
        # Only an agent may hold an item, so the work is done under a child dispatch: another key, the same lineage.
        child = lead.dispatch("agent").key
        with Custody(url, child) as custody, Gate.connect(url, child) as gate:
            for draft in DRAFTS:
                item = custody.get(item_id)
                custody.contract(item_id, item.title, len(item.criteria))
                custody.claim(item_id)
                custody.start(item_id)
                (folder / PRICES).write_text(json.dumps(draft))
                git(folder, "add", PRICES)
                git(folder, "commit", "--quiet", "--message", f"{item.title}, attempt {item.attempt}")
                commit = git(folder, "rev-parse", "HEAD")
                say(ME, f"commits {commit[:7]} as attempt {item.attempt}")
                if item.attempt == 1:
                    pass_own_work(lead, item_id, commit)
                push(gate, folder)
                custody.request_review(item_id, commit)
                if await_verdict(custody, item_id) is None:
                    break
            push(gate, folder)


if __name__ == "__main__":
    main(sys.argv[1])
