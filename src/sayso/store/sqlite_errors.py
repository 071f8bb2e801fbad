"""Says why SQLite failed, and what to do about it."""

import errno
import sqlite3

from sayso.model.errors import StoreError

_LOCKED = "is locked by another process or thread; try again, or end whatever holds it open"
_FULL = "cannot grow: its disk is full; free some space and try again"
_READ_ONLY = "is read-only; give your user write access to it and its folder, or point SAYSO_HOME elsewhere"
_CORRUPT = "is corrupt or not a Sayso store; restore a backup, or move it aside to start a new ledger"
_UNOPENED = "cannot be opened; check that it is a file in a folder that you may write, or point SAYSO_HOME elsewhere"

_BY_SQLITE_CODE = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_LOCKED: _LOCKED,
    sqlite3.SQLITE_PROTOCOL: _LOCKED,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: "hit a disk error; the disk may be full, over a quota or size limit, or failing: check it",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_PERM: _READ_ONLY,
    sqlite3.SQLITE_CORRUPT: _CORRUPT,
    sqlite3.SQLITE_NOTADB: _CORRUPT,
    sqlite3.SQLITE_CANTOPEN: _UNOPENED,
    sqlite3.SQLITE_CONSTRAINT: "refused a change",
}
_BY_ERRNO: dict[int | None, str] = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EROFS: _READ_ONLY,
    errno.EACCES: _READ_ONLY,
    errno.EPERM: _READ_ONLY,
}


def code_of(error: sqlite3.Error) -> int:
    """The primary result code. Errors raised by Python's driver itself have none."""
    code: int = vars(error).get("sqlite_errorcode", sqlite3.SQLITE_ERROR)
    return code & 0xFF


def explain(path: str, error: sqlite3.Error | OSError | UnicodeError | OverflowError) -> StoreError:
    """The error to raise in place of this one."""
    if isinstance(error, OSError):
        return StoreError(f"the store {path} {_BY_ERRNO.get(error.errno, _UNOPENED)} ({error.strerror})")
    if not isinstance(error, sqlite3.Error):
        return StoreError(f"the store {path} cannot hold a value that it was given ({error})")
    cause = _BY_SQLITE_CODE.get(code_of(error), "cannot run a statement; if it was edited by hand, restore a backup")
    return StoreError(f"the store {path} {cause} ({error})")
