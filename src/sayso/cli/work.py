"""A command."""

import click


@click.command()
def work() -> None:
    """A command."""
