"""Pins that say which content of a project's policy file the user has trusted.

Each project has a file of its own, so that trusting two projects at once cannot lose either pin.
"""

import hashlib
import os
from contextlib import suppress

from sayso.model.errors import PolicyError


def pin_path(home: str, workspace: str) -> str:
    return os.path.join(home, "trusted", hashlib.sha256(os.fsencode(os.path.realpath(workspace))).hexdigest())


def pin_for(content: bytes) -> bytes:
    """What the pin holds when this content is trusted."""
    return f"sha256:{hashlib.sha256(content).hexdigest()}\n".encode()


def write_pin(home: str, workspace: str, content: bytes) -> None:
    import tempfile  # Slow to import, and the hook never writes a pin.

    path = pin_path(home, workspace)
    try:
        for folder in (home, os.path.dirname(path)):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path))
        try:
            with open(descriptor, "wb") as file:
                file.write(pin_for(content))
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, path)
        except OSError:
            os.unlink(draft)
            raise
    except OSError as error:
        raise PolicyError(f"cannot record the trust in {home} ({error.strerror}); make it writable") from error


def remove_pin(home: str, workspace: str) -> None:
    try:
        with suppress(FileNotFoundError):
            os.unlink(pin_path(home, workspace))
    except OSError as error:
        raise PolicyError(f"cannot withdraw the trust in {home} ({error.strerror}); make it writable") from error
