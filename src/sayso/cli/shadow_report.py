"""A command."""

import click


@click.command("report")
def report() -> None:
    """A command."""
