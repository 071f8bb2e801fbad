"""The file that `sayso policy init` writes."""

import os

from sayso.model.errors import PolicyError
from sayso.policy.document import Preset

_EXAMPLES = """
# A rule adds weight, or forces "ask" or "deny". An effect asks once its weights reach the threshold.
# [[rule]]
# name = "no-prod-drops"
# when = { operation = "sql.drop.*", scope = "production" }
# verdict = "deny"
# why = "Production tables are dropped by hand"

# An allow is your standing permission. `sayso check COMMAND` suggests one for what it asks about.
# [[allow]]
# name = "open-pull-requests"
# when = { operation = "github.pr.create" }
# accepts = ["posts-to-others"]
# limit = { count = 10, per = "day" }

# `sayso policy test` checks these verdicts. It runs none of the commands.
[[test]]
command = "git push --force origin main"
expect = "ask"
"""


def write_starter(path: str, preset: Preset | None) -> None:
    """Never replaces a file. Without a preset, the file keeps the one that it inherits."""
    extends = f'extends = "{preset}"' if preset else '# extends = "strict"'
    text = f"# A Sayso policy. `sayso policy check` validates it.\n{extends}  # coding, strict or service\n{_EXAMPLES}"
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise PolicyError(f"cannot create {path} ({error.strerror}); make its folder writable") from error
