"""Pulls its jobs with its own key, and looks at each commit in the repository of the current folder."""

import json
import sys
from pathlib import Path

from examples.custody.party import PATIENCE, PRICES, credentials, git, say
from sayso import Custody

ME = "verifier"


def fault_in(commit: str) -> str | None:
    prices = json.loads(git(Path.cwd(), "show", "--end-of-options", f"{commit}:{PRICES}"))
    due = prices["net"] * 120 // 100
    return None if prices["gross"] == due else f"gross is {prices['gross']}, not {due}"


def main() -> None:
    with Custody(*credentials()) as custody:
        while jobs := custody.jobs(wait=PATIENCE):
            item_id, commit = jobs[0].id, jobs[0].artifact
            assert commit is not None
            if fault := fault_in(commit):
                say(ME, f"rejects {commit[:7]}: {fault}")
                custody.reject(item_id, commit, fault)
                continue
            custody.report(item_id, commit)
            custody.review_complete(item_id, commit)
            say(ME, f"verifies {commit[:7]}")
            custody.verify(item_id, commit)
            return
    sys.exit("no work came")


if __name__ == "__main__":
    main()
