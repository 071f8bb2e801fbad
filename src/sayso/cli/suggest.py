"""A command."""

import click


@click.command("suggest")
def suggest() -> None:
    """A command."""
