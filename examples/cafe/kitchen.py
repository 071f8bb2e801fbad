"""The side effect, and a stand-in for the service behind it."""

from dataclasses import dataclass, field

from sayso import OutcomeUnknown

from .console import say
from .menu import Ticket


@dataclass
class Kitchen:
    """Like a payment API, it makes one order for each key, however often that key arrives."""

    lose_reply: bool = False
    received: list[tuple[str, Ticket]] = field(default_factory=list)
    orders: dict[str, Ticket] = field(default_factory=dict)

    def send(self, ticket: Ticket, key: str) -> str:
        self.received.append((key, ticket))
        if key in self.orders:
            say("kitchen", "has seen this key before, and makes no second order")
        else:
            self.orders[key] = ticket
            say("kitchen", f"makes {ticket}")
            if self.lose_reply:
                raise TimeoutError
        return f"The kitchen is making {self.orders[key]}."

    def place_order(self, items: list[str], total_cents: int, idempotency_key: str) -> str:
        """The tool. The gate supplies `idempotency_key`, and it is the same on every retry."""
        try:
            return self.send(Ticket(tuple(items), total_cents), idempotency_key)
        except TimeoutError as error:
            # Any other exception would be stored as a failure, though the order may well have been made.
            raise OutcomeUnknown("the kitchen's reply was lost") from error
