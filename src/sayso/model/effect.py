"""What an action would do, in the only terms that policy sees."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

Kind = Literal["read", "write", "delete", "execute", "send", "publish", "pay", "admin", "unknown"]
Scope = Literal["temp", "workspace", "home", "system", "remote", "production", "gate", "unknown"]
Reversibility = Literal["reversible", "recoverable", "irreversible", "unknown"]
Sensitivity = Literal["none", "low", "high"]
Trust = Literal["trusted", "untrusted"]
DataClass = Literal["public", "internal", "confidential", "pii", "financial", "credential", "secret", "regulated"]
Span = tuple[int, int]

# Tags of an unknown effect: it is code whose whole text is in the action, or it lies in text that is not.
INLINE = "inline"
INDIRECT = "indirect"


class Effect(Struct, frozen=True, omit_defaults=True, gc=False):
    """One thing that an action would do.

    `tags` are findings that cut across operations, such as `wipe` or `protected`. `span` is the part of a shell
    command that causes the effect, in characters. `detail` says it in words, for people; policy never reads it.

    `artifact` is the exact commit or digest that it ships, if that is known. Only the gate sets `verified`, from
    its own store.
    """

    kind: Kind
    operation: str
    scope: Scope
    reversibility: Reversibility
    sensitivity: Sensitivity
    target: str | None = None
    tool: str | None = None
    span: Span | None = None
    detail: str | None = None
    tags: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    trust: Trust | None = None
    amount: Decimal | None = None
    currency: str | None = None
    artifact: str | None = None
    verified: bool = False
