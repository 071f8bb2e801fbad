"""Calls that put files into an archive, or take them out."""

from msgspec.structs import replace

from sayso.effects.files import reading
from sayso.effects.python import folding
from sayso.effects.python.actions import files, plain
from sayso.effects.python.state import Invocation
from sayso.effects.python.things import Options, as_text, text


def open_archive(invocation: Invocation) -> Options:
    """The open file is given a name, by which its methods are found."""
    return tuple(replace(thing, name="tarfile.TarFile()") for thing in files.open_file(invocation))


def add(invocation: Invocation) -> Options | None:
    invocation.process.save_drafts()
    reading.search(invocation.call, as_text(invocation.needed(0)))
    return plain.method(invocation)


def extract(invocation: Invocation) -> Options:
    return files.unpack(invocation)


def make(invocation: Invocation) -> Options | None:
    """Its words are the archive, the folder to start in, and the folder within that to pack."""
    folders = [invocation.optional(number) or text(".") for number in (1, 2)]
    reading.search(invocation.call, folding.join(folders).value)
    return files.save(invocation)
