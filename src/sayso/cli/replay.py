"""A command."""

import click


@click.command("replay")
def replay() -> None:
    """A command."""
