"""The JSON that a server and its clients exchange about dispatches and work."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from sayso.custody.claims import PUBLIC_KEY_PATTERN
from sayso.custody.dispatches import DEFAULT_SECONDS, Dispatch
from sayso.custody.items import ID_PATTERN, Item
from sayso.custody.steps import Step
from sayso.identity.principals import Role
from sayso.ledger.entries import Custody

_Text = Annotated[str, Meta(min_length=1, max_length=2000)]
_ItemId = Annotated[str, Meta(pattern=f"^{ID_PATTERN}$")]


class Dispatching(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """`scope` lists the work items that it may reach. It ends after `expires_in` seconds, or with its parent."""

    role: Role
    agent: str | None = None
    scope: Annotated[tuple[_ItemId, ...], Meta(max_length=200)] | None = None
    expires_in: Annotated[float, Meta(gt=0)] = DEFAULT_SECONDS


class NewDispatch(Dispatch, frozen=True, kw_only=True):
    """This is the only time that `key` is shown."""

    key: str

    def __repr__(self) -> str:
        return f"NewDispatch(id={self.id!r}, role={self.role!r}, lineage={self.lineage!r}, key=...)"


class DispatchPage(Struct, frozen=True):
    """Pass `next` as `before` for the following page."""

    dispatches: list[Dispatch]
    next: str | None


class Enrolling(Struct, frozen=True, forbid_unknown_fields=True):
    """The 32 bytes of an Ed25519 public key, in hexadecimal."""

    public_key: Annotated[str, Meta(pattern=f"^{PUBLIC_KEY_PATTERN}$")]


class Ordering(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A piece of work, and what has to be true for it to be done."""

    title: _Text
    criteria: Annotated[tuple[_Text, ...], Meta(min_length=1, max_length=100)]


class WorkPage(Struct, frozen=True):
    """Pass `next` as `before` for the following page."""

    items: list[Item]
    next: str | None


class Moment(Struct, frozen=True):
    """An entry of the ledger, and its index."""

    index: int
    entry: Custody


class History(Struct, frozen=True):
    """An item's latest entries, oldest first, and the dispatches in them with their ancestors."""

    timeline: list[Moment]
    contributors: list[str]
    dispatches: list[Dispatch]


class Wanting(Struct, frozen=True, forbid_unknown_fields=True):
    step: Step


class Capability(Struct, frozen=True):
    """Good once, for the party that asked, on this attempt of this item."""

    capability: str
    expires: datetime
