"""A command."""

import click


@click.command()
def battery() -> None:
    """A command."""
