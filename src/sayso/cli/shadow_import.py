"""A command."""

import click


@click.command("import")
def import_history() -> None:
    """A command."""
