"""What someone outside the gate said of an action."""

from typing import Any

from msgspec import Struct


class Opinion(Struct, frozen=True, omit_defaults=True):
    """Kept in the receipt. `code` says what came of asking, and `details` are the source's own, with no secret."""

    source: str
    code: str
    milliseconds: int
    details: dict[str, Any] = {}
