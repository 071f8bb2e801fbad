"""A command."""

import click


@click.command()
def criteria() -> None:
    """A command."""
