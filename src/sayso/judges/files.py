"""Reads the files that people keep for their judges."""

import os
import stat

from sayso.model.errors import InvalidInput
from sayso.model.text import decode
from sayso.outbound.faults import Misconfigured

_LARGEST = 256 * 1024


def text_of(path: str) -> str:
    try:
        # Opening a pipe would wait past any deadline.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Misconfigured(f"{path} is not a file")
        with open(path, "rb") as file:
            raw = file.read(_LARGEST + 1)
        if len(raw) > _LARGEST:
            raise Misconfigured(f"{path} is over {_LARGEST // 1024} KiB; shorten it")
        return decode(raw, path)
    except OSError as error:
        raise Misconfigured(f"{path} cannot be read: {error.strerror}") from None
    except InvalidInput as error:
        raise Misconfigured(str(error)) from None
