"""Lists an archive on disk, with bounded effort."""

import json
import lzma
import stat
import tarfile
import zipfile
import zlib

from msgspec import Struct, convert
from msgspec.structs import astuple

from sayso.effects.world.budget import Budget, LookupFailed
from sayso.effects.world.probe import Probe

# One step through a compressed archive cannot be interrupted, so its size has to bound the time.
_MOST_BYTES = 30_000_000
_MOST_MEMBERS = 5_000
_MOST_HEADER_BYTES = 100_000


class Member(Struct, frozen=True):
    """`link` is where a link leads, from the archive's root."""

    name: str
    is_directory: bool
    link: str | None = None


class _BoundedHeader(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_BoundedHeader":
        header = super().frombuf(buf, encoding, errors)
        if header.size > (_MOST_BYTES if header.isreg() else _MOST_HEADER_BYTES):
            raise LookupFailed("the archive is too large to list")
        return header


def list_members(probe: Probe, path: str, form: str, budget: Budget) -> list[Member]:
    """`form` is `tar`, `zip`, or one that cannot be listed."""

    def look() -> tuple[str, ...]:
        return tuple(json.dumps(astuple(member)) for member in _list(path, form, budget))

    listed = probe.work_out(f"members of {form}", path, look) or ()
    return [Member(*convert(json.loads(member), tuple[str, bool, str | None])) for member in listed]


def _list(path: str, form: str, budget: Budget) -> list[Member]:
    try:
        with budget.lookup():
            if form == "tar":
                return _list_tar(path, budget)
            if form == "zip":
                return _list_zip(path)
    except (
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
    ):
        pass
    raise LookupFailed("the archive cannot be listed")


def _list_tar(path: str, budget: Budget) -> list[Member]:
    members: list[Member] = []
    # tar goes on after a damaged header, so the listing must too.
    with tarfile.open(path, tarinfo=_BoundedHeader, ignore_zeros=True) as archive:
        for entry in archive:
            budget.remaining()
            if len(members) == _MOST_MEMBERS or entry.offset_data + entry.size > _MOST_BYTES or entry.isdev():
                raise LookupFailed("the archive is too large to list, or holds a device")
            link = entry.linkname if entry.islnk() or entry.issym() else None
            members.append(Member(entry.name, entry.isdir(), _from_root(entry.name, link) if entry.issym() else link))
    if not members:
        raise LookupFailed("the archive cannot be listed")
    return members


def _list_zip(path: str) -> list[Member]:
    with open(path, "rb") as file:
        if file.seek(0, 2) > _MOST_BYTES:
            raise LookupFailed("the archive is too large to list")
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            if len(entries) > _MOST_MEMBERS:
                raise LookupFailed("the archive is too large to list")
            return [
                Member(entry.filename.replace("\\", "/"), entry.is_dir(), _zip_link(archive, entry))
                for entry in entries
            ]


def _zip_link(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> str | None:
    if not stat.S_ISLNK(entry.external_attr >> 16):
        return None
    with archive.open(entry) as content:
        return _from_root(entry.filename, content.read(4096).decode(errors="replace"))


def _from_root(name: str, link: str | None) -> str | None:
    folder = name.rpartition("/")[0]
    return f"{folder}/{link}" if folder and link and not link.startswith("/") else link
