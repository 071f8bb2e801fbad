"""The public face of the gate."""

from sayso.gate.core import GateCore
from sayso.model.action import Action, StrPath
from sayso.model.decision import Decision


class Gate:
    """Decides what agents may do.

    `policy` is a file or a preset's name, in place of the user's policy. `store` is the database file.
    """

    def __init__(self, policy: StrPath | None = None, store: StrPath | None = None) -> None:
        self._core = GateCore(policy, store)

    def check(self, action: Action) -> Decision:
        """Work out what `action` would do, and what the policy says to that. Nothing runs, and nothing is recorded."""
        return self._core.check(action)
