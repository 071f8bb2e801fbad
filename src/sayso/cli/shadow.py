"""`sayso shadow`: see what Sayso would do before it enforces anything."""

import click

from sayso.cli.shadow_import import import_history
from sayso.cli.shadow_report import report


@click.group()
def shadow() -> None:
    """See what Sayso would do before it enforces anything.

    \b
    Example:
      sayso shadow import
    """


shadow.add_command(import_history)
shadow.add_command(report)
