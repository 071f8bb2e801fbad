"""A push to main that waits until someone independent has verified that very commit."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.custody.party import PATIENCE, git, say
from sayso import Custody

HERE = Path(__file__).resolve().parent
SAYSO = str(Path(sys.executable).with_name("sayso"))


def home_for(name: str, scratch: Path) -> dict[str, str]:
    """An environment with a scratch home, and none of the user's settings or keys."""
    home = scratch / name
    home.mkdir()
    return {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(HERE.parents[1]),
        "HOME": str(home),
        "SAYSO_HOME": str(home / ".sayso"),
    }


@contextmanager
def running(command: list[str], folder: Path, environment: dict[str, str], **more: int) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **more) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def server(scratch: Path) -> Iterator[tuple[str, str]]:
    """Its address on loopback, and a person's key."""
    environment = home_for("server", scratch)
    create = [SAYSO, "keys", "create", "--role", "user", "--name", "owner", "--json"]
    key = json.loads(subprocess.check_output(create, env=environment))["key"]
    serve = [SAYSO, "serve", "--port", "0", "--quiet", "--policy", str(HERE / "policy.toml")]
    with running(serve, scratch, environment, stdout=subprocess.PIPE) as process:
        addresses = (found[0] for line in process.stdout if (found := re.search(r"http://localhost:\d+", line)))
        yield next(addresses, None) or sys.exit("the server did not start"), key


def play(scratch: Path) -> None:
    """Leaves the bare repository in `scratch`, as origin.git."""
    shop, origin = scratch / "shop", scratch / "origin.git"
    git(scratch, "init", "--quiet", "--initial-branch=main", "--bare", str(origin))
    git(scratch, "init", "--quiet", "--initial-branch=main", str(shop))
    git(shop, "remote", "add", "origin", str(origin))
    git(shop, "config", "user.name", "Implementer")
    git(shop, "config", "user.email", "implementer@example.com")
    with server(scratch) as (url, key), Custody(url, key) as person:
        item = person.create("Add the gross price", ["The gross price includes 20% tax"])
        say("person", f'orders "{item.title}", and starts two roots')

        def party(name: str, *arguments: str):
            own = {"SAYSO_URL": url, "SAYSO_KEY": person.dispatch("orchestrator").key}
            return running(
                [sys.executable, "-m", f"examples.custody.{name}", *arguments], shop, home_for(name, scratch) | own
            )

        with party("verifier") as verifier, party("implementer", item.id) as implementer:
            if implementer.wait(3 * PATIENCE) or verifier.wait(PATIENCE):
                sys.exit("the story was cut short")
        item = person.get(item.id)
        say("person", f"finds the item {item.state}, and main at {git(origin, 'rev-parse', 'main')[:7]} on origin")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        play(Path(folder).resolve())
