"""Tells a run or a wait that is still going from one whose process has died.

A runner holds a lock on a file, which the system drops however the process ends. Nothing's safety rests on this: it
is the permit that makes a run the only one.
"""

import fcntl
import os
from contextlib import suppress

from sayso.model.errors import StoreError


class Claim:
    def __init__(self, path: str, descriptor: int) -> None:
        self._path = path
        self.descriptor = descriptor
        _held.add(self)

    def release(self) -> None:
        if self in _held:
            _held.remove(self)
            with suppress(OSError):
                os.unlink(self._path)
            os.close(self.descriptor)


class Presence:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def claim(self, name: str) -> Claim | None:
        """None while another thread or process has it. `name` must be one that the gate made."""
        path = os.path.join(self._folder, name)
        try:
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise StoreError(f"cannot write in {self._folder}: {error.strerror}; nothing was run") from error
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the file between our opening and our locking it.
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return Claim(path, descriptor)
        except (BlockingIOError, FileNotFoundError):
            pass
        os.close(descriptor)
        return None

    def tidy(self) -> None:
        """Remove the files of runners that died."""
        with suppress(OSError, StoreError):
            for name in os.listdir(self._folder):
                if claim := self.claim(name):
                    claim.release()


def _disown() -> None:
    """A forked child shares its parent's locks, and would make a dead runner look alive."""
    while _held:
        os.close(_held.pop().descriptor)


_held: set[Claim] = set()
os.register_at_fork(after_in_child=_disown)
