"""A check on the gate that takes nothing from the gate: the kitchen's records against the customer's."""

import collections

from .customer import Customer
from .kitchen import Kitchen
from .menu import Ticket


def unapproved(kitchen: Kitchen, customer: Customer) -> list[Ticket]:
    """Tickets that the kitchen received without consent. One approval covers one ticket under one key."""
    received = collections.Counter(ticket for _key, ticket in set(kitchen.received))
    return list((received - collections.Counter(customer.approved)).elements())
