"""The last checkpoint that this machine saw of a server's ledger, and the check that the ledger still continues it."""

import base64
import fcntl
import hashlib
import logging
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from sayso.gate.remote.address import Address
from sayso.gate.remote.connection import Connection, Exchange
from sayso.gate.remote.whoami import holder_of
from sayso.ledger.handover import open_handover
from sayso.ledger.merkle import check_consistency
from sayso.ledger.notes import Checkpoint, VerifierKey, open_checkpoint
from sayso.model.errors import InvalidInput, VerificationError
from sayso.model.locations import sayso_home

_MOST_KEYS = 200
_MOST_ROUNDS = 3
_QUIET_SECONDS = 60
_log = logging.getLogger("sayso")


class _Pin(Struct, frozen=True):
    key: str
    checkpoint: str

    def opened(self) -> tuple[VerifierKey, Checkpoint]:
        key = VerifierKey.parse(self.key)
        return key, open_checkpoint(self.checkpoint, key)


class _Handover(Struct, frozen=True):
    index: int
    details: dict[str, object]


class _Shown(_Pin, frozen=True):
    proof: list[str] = []
    handovers: list[_Handover] = []

    def check_continues(self, size: int, root: bytes) -> None:
        _, head = self.opened()
        try:
            check_consistency(size, root, head.size, head.root, [base64.b64decode(one) for one in self.proof])
        except (ValueError, VerificationError):
            raise VerificationError(f"it has forked, and no longer starts with the same {size} entries") from None


class _Memory(Struct, frozen=True):
    """`logs` is by tenant. `tenants` is by a key's digest, so that a server cannot move a key to a log with no pin."""

    url: str
    logs: dict[str, _Pin] = {}
    tenants: dict[str, str] = {}


class Checkpoints:
    """Safe across threads and processes. The first checkpoint is taken on trust."""

    def __init__(self, address: Address, connection: Connection) -> None:
        self._connection = connection
        self._url = address.url.rstrip("/").lower()
        self._key_digest = _digest(address.key)
        self._path = os.path.join(sayso_home(), "checkpoints", f"{_digest(self._url)}.json")
        self._lock = threading.Lock()
        self._unsaved: _Memory | None = None
        self._verified = -math.inf

    def verify(self) -> str:
        """Raise unless the ledger continues the last checkpoint. Then keep the new one, and return the log's name."""
        with self._lock:
            self._verified = -math.inf
            # Another process may keep one meanwhile. Ours then has to continue that, and must not replace it unseen.
            for _ in range(_MOST_ROUNDS):
                memory = self._unsaved or self._load()
                tenant = memory.tenants.get(self._key_digest) or holder_of(self._connection).tenant
                pin = self._continuation(memory.logs.get(tenant))
                tenants = [*(memory.tenants | {self._key_digest: tenant}).items()][-_MOST_KEYS:]
                latest = _Memory(self._url, memory.logs | {tenant: pin}, dict(tenants))
                if latest == memory or self._replace(memory, latest):
                    break
            self._verified = time.monotonic()
        return VerifierKey.parse(pin.key).name

    def verify_now_and_then(self) -> None:
        """`verify`, unless that succeeded within the last minute."""
        if time.monotonic() - self._verified >= _QUIET_SECONDS:
            self.verify()

    def _continuation(self, pin: _Pin | None) -> _Pin:
        shown = None
        if pin is not None:
            # A ledger that is too short has no proof to give, and its checkpoint will show that.
            with suppress(InvalidInput):
                shown = self._proof_from(pin.opened()[1].size)
        shown = shown or self._connection.call(Exchange("/v1/ledger/checkpoint", _Shown))
        try:
            shown.opened()
            if pin is not None:
                self._check(pin, shown)
        except (VerificationError, InvalidInput) as fault:
            raise self._alarm(f"the ledger at {self._url} cannot be trusted: {fault}") from None
        return _Pin(shown.key, shown.checkpoint)

    def _check(self, pin: _Pin, shown: _Shown) -> None:
        (pinned, old), (key, new) = pin.opened(), shown.opened()
        if new.origin != old.origin:
            raise VerificationError(f"it is now the log {new.origin}, and was {old.origin}")
        if new.size < old.size:
            raise VerificationError(f"it was rolled back from {old.size} entries to {new.size}")
        shown.check_continues(old.size, old.root)
        if key != pinned and key not in self._successors(pinned, old.size):
            raise VerificationError("it is signed by a new key, to which the old one never handed over")

    def _successors(self, key: VerifierKey, size: int) -> Iterator[VerifierKey]:
        """The keys that followed the one that signed for `size` entries, each named by the one before."""
        for handover in self._proof_from(size, "&handovers=true").handovers:
            root = _root_in(str(handover.details.get("handover")))
            try:
                old, new = open_handover(handover.details, handover.index, root)
            except VerificationError:
                return
            if old != key or handover.index < size:
                return
            self._proof_from(handover.index).check_continues(handover.index, root)
            key, size = new, handover.index + 1
            yield key

    def _proof_from(self, size: int, more: str = "") -> _Shown:
        return self._connection.call(Exchange(f"/v1/ledger/consistency?from={size}{more}", _Shown))

    def _load(self) -> _Memory:
        try:
            with open(self._path, "rb") as file:
                memory = msgspec.json.decode(file.read(), type=_Memory)
            for pin in memory.logs.values():
                pin.opened()
        except OSError as fault:
            if not os.path.lexists(self._path):
                return _Memory(self._url)
            raise self._alarm(f"the last checkpoint of {self._url} cannot be read ({fault.strerror})") from None
        except (ValueError, msgspec.DecodeError, VerificationError, InvalidInput):
            raise self._alarm(f"the last checkpoint of {self._url} is damaged") from None
        return memory

    def _replace(self, before: _Memory, after: _Memory) -> bool:
        """False if the file is no longer `before`."""
        if self._unsaved is None:
            try:
                return self._write(before, after)
            except OSError as fault:
                _log.warning(
                    "Sayso cannot write %s (%s), so only this process will notice a rollback of the server's ledger; "
                    "set SAYSO_HOME to a writable folder",
                    self._path,
                    fault.strerror,
                )
        self._unsaved = after
        return True

    def _write(self, before: _Memory, after: _Memory) -> bool:
        folder = os.path.dirname(self._path)
        for each in (os.path.dirname(folder), folder):
            os.makedirs(each, mode=0o700, exist_ok=True)
        with open(f"{self._path}.lock", "wb", opener=_private) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self._load() != before:
                return False
            with open(f"{self._path}.new", "wb", opener=_private) as file:
                file.write(msgspec.json.encode(after))
                file.flush()
                os.fsync(file.fileno())
            os.replace(file.name, self._path)
        return True

    def _alarm(self, cause: str) -> VerificationError:
        return VerificationError(
            f"{cause}. Stop, and tell whoever runs the server. If they restored or replaced it on purpose, a person "
            f"deletes {self._path}, and the next checkpoint is taken on trust"
        )


def _root_in(handover: str) -> bytes:
    """The root that the note states, before its signature is checked."""
    try:
        return base64.b64decode(handover.split("\n")[3])
    except (IndexError, ValueError):
        return b""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)
