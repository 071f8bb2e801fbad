"""A command."""

import click


@click.command("what-if")
def what_if() -> None:
    """A command."""
