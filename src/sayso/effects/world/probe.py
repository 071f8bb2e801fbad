"""The one way to look at the agent's machine. This form looks at the local one; `sighted.py` has the others."""

from collections.abc import Callable
from typing import Generic, TypeVar

from sayso.model.sighting import Answer

A = TypeVar("A", bound=Answer)
Words = tuple[str, ...] | None


class Question(Generic[A]):
    """A quick look-up. `unseen` is the cautious answer for a machine out of sight, and `shapes` an answer's types."""

    __slots__ = ("look", "name", "shapes", "unseen")

    def __init__(self, name: str, look: Callable[[str], A], unseen: Callable[[str], A], *shapes: type) -> None:
        self.name = name
        self.look = look
        self.unseen = unseen
        self.shapes = shapes


class Probe:
    """Whatever is given as `look` may touch the machine. Nothing else in this layer may."""

    # There is no machine to look at, so anything may be at any path.
    blind = False

    def ask(self, question: Question[A], subject: str) -> A:
        return question.look(subject)

    def work_out(
        self, question: str, subject: str, look: Callable[[], Words], veil: Callable[[Words], Words] | None = None
    ) -> Words:
        """A longer look-up, which may raise LookupFailed. `veil` takes out what must not leave the machine."""
        return look()


LOCAL_PROBE = Probe()
