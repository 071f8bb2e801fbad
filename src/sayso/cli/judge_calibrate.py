"""A command."""

import click


@click.command()
def calibrate() -> None:
    """A command."""
