"""The client for dispatches and work items."""

import math
import re
import time
from collections.abc import Sequence
from types import NoneType
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct
from msgspec.structs import replace

from sayso.custody import claims
from sayso.custody.anchor import Tenant
from sayso.custody.bodies import (
    Capability,
    Dispatching,
    DispatchPage,
    Enrolling,
    History,
    NewDispatch,
    Ordering,
    Wanting,
    WorkPage,
)
from sayso.custody.dispatches import DEFAULT_SECONDS, Dispatch
from sayso.custody.items import Item, State
from sayso.custody.steps import TERMS, Deed, Step
from sayso.gate.remote.address import Address
from sayso.gate.remote.checkpoints import Checkpoints
from sayso.gate.remote.connection import Connection, Exchange
from sayso.gate.remote.whoami import Holder, holder_of
from sayso.identity.principals import Role
from sayso.model.errors import InvalidInput, NotFound, SaysoError, VerificationError

_PAGE = 200
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
# `Custody.list` hides the built-in inside the class.
_Items = list[Item]
_Dispatches = list[Dispatch]
_Answer = TypeVar("_Answer")


class Custody:
    """Takes work through its steps on a server, as whoever holds `key`.

    A refusal is raised with the server's `code`, and nothing that writes is sent twice. Around each write, the
    server's ledger has to continue the last checkpoint that this machine saw, or `VerificationError` is raised.

    With a `signing_key`, the dispatch enrols it for good at its first step, and signs every step.
    """

    def __init__(
        self, url: str, key: str, *, allow_http: bool = False, signing_key: Ed25519PrivateKey | None = None
    ) -> None:
        if not (signing_key is None or isinstance(signing_key, Ed25519PrivateKey)):
            raise InvalidInput("signing_key is an Ed25519PrivateKey, from the `cryptography` package")
        address = Address(url, key, allow_http)
        self._signing_key, self._enrolled = signing_key, False
        self._connection = Connection(address)
        self._checkpoints = Checkpoints(address, self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connection. Using the client again reopens it."""
        self._connection.close()

    def whoami(self) -> Holder:
        """Whom the key stands for. A dispatch's id is its `credential`."""
        return holder_of(self._connection)

    def tenant(self) -> Tenant:
        """The key's tenant: its `tier`, its settings, and whether it is `halted`."""
        return self._connection.call(Exchange("/v1/tenant", Tenant))

    def dispatch(
        self,
        role: Role,
        *,
        agent: str | None = None,
        scope: Sequence[str] | None = None,
        expires_in: float = DEFAULT_SECONDS,
    ) -> NewDispatch:
        """Make a child of this dispatch or, as a person, a new root. Its `key` is never shown again."""
        items = None if scope is None else _texts(scope)
        body = Dispatching(role=role, agent=agent, scope=items, expires_in=expires_in)
        return self._write("/v1/dispatches", NewDispatch, body)

    def dispatches(self, *, limit: int | None = None) -> _Dispatches:
        """Newest first. A dispatch sees its own subtree."""
        found: _Dispatches = []
        query: dict[str, Any] = {"limit": min(limit or _PAGE, _PAGE)}
        while True:
            page = self._connection.call(Exchange(f"/v1/dispatches?{urlencode(query)}", DispatchPage))
            found += page.dispatches
            if page.next is None or len(found) >= (limit or math.inf):
                return found[:limit]
            query["before"] = page.next

    def revoke(self, dispatch_id: str) -> None:
        """End a dispatch and its subtree. It only takes away, so a ledger in doubt does not stop it."""
        self._connection.call(Exchange(_path("dispatches", dispatch_id), NoneType, method="DELETE", repeatable=False))
        self._keep_checkpoint()

    def reinstate(self, dispatch_id: str) -> None:
        """As a person, lift the suspension of a dispatch and its subtree."""
        self._write(f"{_path('dispatches', dispatch_id)}/reinstate", NoneType, None)

    def create(self, title: str, criteria: Sequence[str]) -> Item:
        """Make a work item. `criteria` say what has to be true for it to be done."""
        return self._write("/v1/work", Item, Ordering(title=title, criteria=_texts(criteria)))

    def get(self, item_id: str) -> Item:
        """An item as it now stands."""
        return self._connection.call(Exchange(_path("work", item_id), Item))

    def list(self, *states: State, limit: int | None = None) -> _Items:
        """The items in any of these states, or all of them, newest first."""
        return self._items({"state": states}, limit)

    def history(self, item_id: str) -> History:
        """An item's `timeline`, refusals included, its `contributors`, and the `dispatches` in them."""
        return self._connection.call(Exchange(f"{_path('work', item_id)}/history", History))

    def jobs(self, *, wait: float | None = 0) -> _Items:
        """The items that this dispatch was drawn to verify. Waits up to `wait` seconds for one, or for ever if None."""
        if not (wait is None or (isinstance(wait, int | float) and wait >= 0)):
            raise InvalidInput(f"wait must be a number of seconds from 0 up, or None for no limit, not {wait!r}")
        deadline, pause = math.inf if wait is None else time.monotonic() + wait, _FIRST_PAUSE
        while not (found := self._items({"to_verify": "true"}, None)) and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, _LONGEST_PAUSE)
        return found

    def contract(self, item_id: str, title: str, criteria_count: int) -> Item:
        """Show that you have read the item, by its title and its number of criteria."""
        return self._take(item_id, "contract", Deed(title=title, criteria_count=criteria_count))

    def claim(self, item_id: str) -> Item:
        """Become the item's holder. Your lineage can then never vouch for it."""
        return self._take(item_id, "claim", Deed())

    def unclaim(self, item_id: str) -> Item:
        """Give the item up. You still count as having held it."""
        return self._take(item_id, "unclaim", Deed())

    def start(self, item_id: str) -> Item:
        """Begin the work on an item that you hold."""
        return self._take(item_id, "start", Deed())

    def request_review(self, item_id: str, artifact: str) -> Item:
        """Hand in a commit or a digest. A verifier is drawn, and any review of earlier work is void."""
        return self._take(item_id, "request-review", Deed(artifact=artifact))

    def report(self, item_id: str, artifact: str) -> Item:
        """Say, as someone independent of the work, that the artifact is there."""
        return self._take(item_id, "report", Deed(artifact=artifact))

    def review_complete(self, item_id: str, artifact: str, findings: Sequence[str] = ()) -> Item:
        """Record your independent review of the artifact, with any findings."""
        return self._take(item_id, "review-complete", Deed(artifact=artifact, findings=_texts(findings)))

    def verify(self, item_id: str, artifact: str) -> Item:
        """Declare, as the verifier that was drawn, that the artifact meets the criteria."""
        return self._take(item_id, "verify", Deed(artifact=artifact))

    def reject(self, item_id: str, artifact: str, reason: str) -> Item:
        """Send the artifact back, as someone independent of the work. The item is then pending again."""
        return self._take(item_id, "reject", Deed(artifact=artifact, reason=reason))

    def force_unclaim(self, item_id: str) -> Item:
        """Take the item from its holder."""
        return self._take(item_id, "force-unclaim", Deed())

    def _items(self, query: dict[str, Any], limit: int | None) -> _Items:
        found: _Items = []
        query = query | {"limit": min(limit or _PAGE, _PAGE)}
        while True:
            page = self._connection.call(Exchange(f"/v1/work?{urlencode(query, doseq=True)}", WorkPage))
            found += page.items
            if page.next is None or len(found) >= (limit or math.inf):
                return found[:limit]
            query["before"] = page.next

    def _take(self, item_id: str, step: Step, deed: Deed) -> Item:
        path = _path("work", item_id)
        origin = self._checkpoints.verify()
        if self._signing_key is not None and not self._enrolled:
            own = _path("dispatches", self.whoami().credential)
            self._send(f"{own}/public-key", Dispatch, Enrolling(claims.public_key_of(self._signing_key)))
            self._enrolled = True
        if TERMS[step].takes_capability:
            deed = replace(deed, capability=self._send(f"{path}/capabilities", Capability, Wanting(step)).capability)
        if self._signing_key is not None:
            deed = replace(deed, signature=claims.sign(self._signing_key, origin, self.get(item_id), step, deed))
        item = self._send(f"{path}/{step}", Item, deed)
        self._keep_checkpoint()
        return item

    def _write(self, path: str, shape: type[_Answer], body: Struct | None) -> _Answer:
        self._checkpoints.verify()
        answer = self._send(path, shape, body)
        self._keep_checkpoint()
        return answer

    def _send(self, path: str, shape: type[_Answer], body: Struct | None) -> _Answer:
        """Once only: the lost answer may have been a refusal, and three of those suspend the caller."""
        return self._connection.call(Exchange(path, shape, body, method="POST", repeatable=False))

    def _keep_checkpoint(self) -> None:
        """After a write. If the server has gone, or the key has ended, the write's answer still stands."""
        try:
            self._checkpoints.verify()
        except VerificationError as alarm:
            raise VerificationError(f"the server accepted the call, but {alarm}") from None
        except SaysoError:
            pass


def _path(kind: str, name: str) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"[0-9a-z]{1,24}", name)):
        # It is not quoted, since it may be a key that was given in the wrong place.
        raise NotFound(f"that is not an id; `sayso work {'list' if kind == 'work' else kind}` shows them")
    return f"/v1/{kind}/{name}"


def _texts(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
