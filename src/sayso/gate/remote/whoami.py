"""Asks a server whom a key stands for."""

from msgspec import Struct

from sayso.gate.remote.address import Address
from sayso.gate.remote.connection import Connection, Exchange
from sayso.identity.principals import Role, kind_of
from sayso.model.errors import InvalidInput


class Holder(Struct, frozen=True):
    """`identity` is what the ledger calls the caller, and `credential` is the id of its key."""

    tenant: str
    name: str
    role: Role
    identity: str
    credential: str


def holder_of(connection: Connection) -> Holder:
    return connection.call(Exchange("/v1/me", Holder))


def agent_at(address: Address) -> str:
    """The name of the agent whose key it is. Raises if it is a person's."""
    connection = Connection(address)
    try:
        holder = holder_of(connection)
    finally:
        connection.close()
    if kind_of(holder.role) != "agent":
        raise InvalidInput(
            f"that key belongs to a person ({holder.name}), and the agent could read it and approve with it; "
            "give it one of its own, from `sayso keys create --role agent --name NAME`"
        )
    return holder.name
