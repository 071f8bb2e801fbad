"""A command."""

import click


@click.command("import")
def import_rules() -> None:
    """A command."""
