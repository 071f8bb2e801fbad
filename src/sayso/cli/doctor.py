"""A command."""

import click


@click.command()
def doctor() -> None:
    """A command."""
