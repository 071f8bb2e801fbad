"""`sayso hook`: answer one hook call of an agent host."""

import os

import click

from sayso.adapters.hook.command import client_arguments
from sayso.adapters.hook.relay import DEADLINE_SECONDS


@click.command()
@click.argument("host", type=click.Choice(["claude-code"]))
@click.option("--guard-only", is_flag=True, help="Never answer allow, so that the host's own prompts all remain.")
@click.option(
    "--deadline",
    type=click.FloatRange(0, min_open=True),
    default=DEADLINE_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="Block the call if there is no answer by then. Keep it below the host's timeout.",
)
def hook(host: str, guard_only: bool, deadline: float) -> None:
    """Read a host's payload on stdin, record the decision and print the host's answer.

    Any failure blocks the call, with exit status 2. `sayso install` sets up a faster way to run the same code.

    \b
    Example:
      sayso hook claude-code < payload.json
    """
    arguments = [*client_arguments(host, guard_only=guard_only), "--deadline", str(deadline)]
    os.execv(arguments[0], arguments)
