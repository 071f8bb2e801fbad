"""A command."""

import click


@click.command()
def tenant() -> None:
    """A command."""
