"""Notifications that are still to be sent. They commit with the request that they are about."""

from sayso.store.seam import Transaction


def enqueue(tx: Transaction, tenant: str, request_id: str, digest: str) -> None:
    """The request has become pending with this digest."""
