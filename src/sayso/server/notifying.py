"""Sends what the outbox holds."""

from sayso.server.node import Node


async def run(node: Node) -> None:
    """Until it is cancelled."""
