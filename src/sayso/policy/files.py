"""Reads the files that a policy is made of, and tells when they have changed."""

import os
import stat
import time

from msgspec import Struct

from sayso.model.errors import PolicyError

MAX_BYTES = 2_000_000

_Stamp = tuple[int, int, int, int]


class Snapshot(Struct, frozen=True):
    """A file as it was read. `content` and `stamp` are None if it was absent.

    It is not `settled` if it was written so lately that another write could leave the same timestamps.
    """

    path: str
    content: bytes | None = None
    stamp: _Stamp | None = None
    settled: bool = True

    def is_current(self) -> bool:
        """True only if the file is certainly unchanged. One system call."""
        if self.stamp is None:
            return not os.access(self.path, os.F_OK, follow_symlinks=False)
        try:
            return self.settled and _stamp(os.stat(self.path)) == self.stamp
        except OSError:
            return False


def read(path: str) -> Snapshot:
    """Only a file that is really absent counts as absent: skipping one that cannot be read would loosen the policy."""
    now = time.time_ns()
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK | os.O_NOCTTY)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise PolicyError(f"{path}: this is a pipe or a device; a policy must be a regular file")
            content = file.read(min(status.st_size, MAX_BYTES) + 1)
    except (FileNotFoundError, NotADirectoryError) as error:
        if os.path.islink(path):
            raise PolicyError(f"{path}: this is a link to a missing file; mend or remove the link") from error
        return Snapshot(path)
    except IsADirectoryError as error:
        raise PolicyError(f"{path}: this is a directory; a policy must be a regular file") from error
    except OSError as error:
        raise PolicyError(f"{path}: cannot be read ({error.strerror}); make it a file that you can read") from error
    if len(content) > MAX_BYTES:
        raise PolicyError(f"{path}: a policy file may hold at most {MAX_BYTES:,} bytes; shorten it")
    if len(content) > status.st_size:
        raise PolicyError(f"{path}: it grew while it was being read; try again")
    keeps_fractions = status.st_ctime_ns % 1_000_000_000 != 0
    tick = 50_000_000 if keeps_fractions else 2_000_000_000
    return Snapshot(path, content, _stamp(status), settled=now - status.st_ctime_ns > tick)


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
