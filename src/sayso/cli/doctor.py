"""`sayso doctor`: what is wrong with this installation, and the cure."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack

import click
from msgspec.structs import asdict

from sayso.cli.checkup import judge, policy, store, tenant
from sayso.cli.checkup.findings import Check, Finding, Installation
from sayso.cli.log_evidence import json_option, tenant_option
from sayso.model.errors import PolicyError, SaysoError, StoreError
from sayso.model.text import visible

# To add a check, add a line. One that does not apply yields nothing, and one that raises is a fault.
CHECKS: dict[str, Check] = {
    "policy": policy.local,
    "store": store.can_record,
    "tenant": tenant.standing,
    "judge": judge.local,
    "server policy": policy.published,
    "server judge": judge.published,
    "guardian": judge.guardian,
}
_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}
_CURES = {
    PolicyError.code: "Correct the policy. Until then, nothing is allowed under it.",
    StoreError.code: "Mend the store that SAYSO_HOME or SAYSO_STORE names. Until then, nothing can be recorded.",
}


@click.command()
@tenant_option
@json_option
def doctor(tenant: str, as_json: bool) -> None:
    """Check the policy, the store, the tenant, the judge and the guardian endpoint. Exits 1 on a fault.

    It does not show that an agent's hook is active.

    \b
    Example:
      sayso doctor --json
    """
    with ExitStack() as closer:
        installation = Installation(tenant, closer)
        found = [(name, finding) for name, check in CHECKS.items() for finding in _run(check, installation)]
    is_sound = all(finding.level != "fault" for _, finding in found)
    if as_json:
        click.echo(json.dumps({"ok": is_sound, "checks": [{"check": name, **asdict(one)} for name, one in found]}))
    else:
        click.echo("\n".join(_lines(found)))
    if not is_sound:
        sys.exit(1)


def _run(check: Check, installation: Installation) -> Iterator[Finding]:
    try:
        yield from check(installation)
    except SaysoError as error:
        yield Finding("fault", str(error), _CURES.get(error.code))
    except Exception as error:
        yield Finding("fault", f"The check itself failed ({error!r}).", "Please report this.")


def _lines(found: list[tuple[str, Finding]]) -> Iterator[str]:
    width = max(len(name) for name, _ in found)
    for name, finding in found:
        level = click.style(f"{finding.level:<7}", fg=_COLOURS[finding.level], bold=True)
        first, *rest = visible(finding.message, keep="\n").split("\n")
        yield f"{level}  {name:<{width}}  {first}"
        rest += [f"Cure: {visible(finding.cure)}"] if finding.cure else []
        yield from (f"{'':<7}  {'':<{width}}  {line}" for line in rest)
    yield "\nThis does not show that an agent's hook is active. To see that, use the agent, then run `sayso log`."
