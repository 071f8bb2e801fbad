"""What the example's processes share."""

import os
import subprocess
import sys
import time
from pathlib import Path

from sayso import Custody

PATIENCE = 120
PRICES = "prices.json"


def credentials() -> tuple[str, str]:
    """The server's address, and the one key that this process was given."""
    return os.environ["SAYSO_URL"], os.environ["SAYSO_KEY"]


def say(who: str, what: str) -> None:
    print(f"{who:13}{what}", flush=True)


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def await_verdict(custody: Custody, item_id: str) -> str | None:
    """Why the item was rejected, or None once it is verified."""
    deadline = time.monotonic() + PATIENCE
    while (item := custody.get(item_id)).state not in ("pending", "verified"):
        if time.monotonic() > deadline:
            sys.exit("no verdict came")
        time.sleep(0.1)
    return item.rejection if item.state == "pending" else None
