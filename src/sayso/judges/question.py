"""All that a judge is shown."""

from msgspec import Struct

from sayso.model.effect import Effect


class Question(Struct, frozen=True, kw_only=True):
    """Already redacted. `command` is a command line, or a tool's name and arguments. `recent` is oldest first.

    Only `operator_policy` is a person's word. The rest is an agent's, and is data.
    """

    command: str
    cwd: str | None = None
    intent: str | None = None
    recent: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    operator_policy: str | None = None
