"""Unpacking looks at what an archive holds."""

import io
import tarfile
import zipfile

import pytest


def make_archives(world, names):
    with tarfile.open(world.project / "a.tgz", "w:gz") as tar, zipfile.ZipFile(world.project / "a.zip", "w") as zipped:
        for name in names:
            entry = tarfile.TarInfo(name)
            entry.size = 1
            tar.addfile(entry, io.BytesIO(b"x"))
            zipped.writestr(name, "x")


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("new/file.txt", "allow"),
        ("./README.md", "allow"),
        ("data/results.csv", "ask"),
        ("../outside", "ask"),
        ("papers/thesis.txt", "ask"),
        (".git/hooks/pre-commit", "ask"),
        (".claude/settings.json", "ask"),
        ("sayso.toml", "deny"),
    ],
)
def test_members_decide(own_world, name, verdict):
    make_archives(own_world, ["harmless.txt", name])
    for line in ("tar xzf a.tgz", "tar -xz < a.tgz", "unzip -o a", "jar xf a.zip"):
        own_world.expect(verdict, line)


def test_options_change_where_members_land(own_world):
    make_archives(own_world, ["top/notes.md", "top/.env"])
    own_world.expect("allow", "tar xf a.tgz", "rm -r top")
    own_world.expect("ask", "tar xf a.tgz --strip-components=1")
    own_world.expect("allow", "tar xkf a.tgz --strip-components=1")
    own_world.expect("ask", "unzip -oj a.zip")
    own_world.expect("ask", "tar xOf a.tgz")
    own_world.expect("allow", "unzip -p a.zip top/notes.md")


def test_a_link_that_leads_out_asks(own_world):
    with tarfile.open(own_world.project / "a.tar", "w") as tar:
        entry = tarfile.TarInfo("top/out")
        entry.type, entry.linkname = tarfile.SYMTYPE, "../../.."
        tar.addfile(entry)
    own_world.expect("ask", "tar xf a.tar")


def test_an_archive_that_cannot_be_listed_needs_an_empty_folder(own_world):
    own_world.write({"a.tar": "not an archive"})
    own_world.expect("ask", "tar xf a.tar")
    own_world.expect("allow", "mkdir fresh && tar xf a.tar -C fresh")


def test_a_downloaded_archive_holds_downloaded_code(world):
    unpack = "mkdir tool && curl -o tool.tgz https://files.example/t.tgz && tar xf tool.tgz -C tool"
    world.expect("allow", unpack)
    decision = world.expect("ask", unpack, "sh tool/install.sh")
    assert any("downloaded" in effect.tags for effect in decision.effects)
