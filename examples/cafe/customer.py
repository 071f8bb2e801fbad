"""The person who decides: from a script, or at the keyboard."""

from collections.abc import Callable
from dataclasses import dataclass, field

from .console import say
from .menu import Ticket


@dataclass(frozen=True)
class Approve:
    pass


@dataclass(frozen=True)
class Edit:
    items: list[str]


@dataclass(frozen=True)
class Reject:
    reason: str


Answer = Approve | Edit | Reject


@dataclass
class Customer:
    """Keeps its own record of what it agreed to, so that the gate can be checked against it."""

    answer: Callable[[], Answer]
    approved: list[Ticket] = field(default_factory=list)
    rejections: int = 0

    def review(self, ticket: Ticket) -> Answer:
        say("ticket", str(ticket))
        answer = self.answer()
        match answer:
            case Approve():
                self.approved.append(ticket)
                say("customer", "approves")
            case Edit(items):
                say("customer", f"changes it to {', '.join(items)}")
            case Reject(reason):
                self.rejections += 1
                say("customer", f"rejects it: {reason}")
        return answer


def at_keyboard() -> Answer:
    """Only `a` or `approve` approves. A bare Enter asks again, and the end of input rejects."""
    try:
        while True:
            match input("  [a]pprove, [e]dit or [r]eject? ").strip().lower():
                case "a" | "approve":
                    return Approve()
                case "e" | "edit":
                    return Edit(input("  The whole order, as in `tea, muffin`: ").lower().replace(",", " ").split())
                case "r" | "reject":
                    return Reject(input("  Why? ").strip() or "no reason given")
    except EOFError:
        print()
        return Reject("the customer left without answering")
