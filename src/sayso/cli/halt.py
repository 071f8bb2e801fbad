"""A command."""

import click


@click.command()
def halt() -> None:
    """A command."""
