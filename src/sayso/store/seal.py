"""Encrypts signing keys under a file that is kept outside the database."""

import functools
import hmac
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from sayso.model.errors import StoreError

_SHORTEST_FILE = 32
_LONGEST_FILE = 65536
_NONCE_BYTES = 12


def seal(path: str, seed: bytes, owner: bytes) -> bytes:
    """It opens only for the same `owner`, so that one tenant's seed cannot be put in another's row."""
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + _cipher(path).encrypt(nonce, seed, owner)


@functools.lru_cache(maxsize=1024)
def unseal(path: str, sealed: bytes, owner: bytes) -> bytes:
    """Remembered, so that appending reads no file."""
    try:
        return _cipher(path).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], owner)
    except (InvalidTag, ValueError):
        raise StoreError(
            f"the seal file {path} does not open the signing key; set SAYSO_SEAL_FILE to the file that sealed it"
        ) from None


def _cipher(path: str) -> AESGCM:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            secret = file.read(_LONGEST_FILE + 1)
    except OSError as error:
        raise StoreError(f"cannot read the seal file {path}: {error.strerror}; check SAYSO_SEAL_FILE") from error
    if not _SHORTEST_FILE <= len(secret) <= _LONGEST_FILE:
        raise StoreError(
            f"the seal file {path} must hold from {_SHORTEST_FILE} to {_LONGEST_FILE} random bytes;"
            " `head -c 32 /dev/urandom` makes them"
        )
    return AESGCM(hmac.digest(b"sayso/seal/v1", secret, "sha256"))
