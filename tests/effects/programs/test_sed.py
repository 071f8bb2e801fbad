"""sed's scripts are read as GNU sed reads them."""

import random
import shutil
import subprocess

import pytest

from sayso.effects.programs.handlers.sed_preview import preview
from sayso.effects.programs.handlers.sed_script import read_script
from tests.support.outside import missing

PIECES = [
    *("s/a/b/", "s/[/]/x/", "s|a|b|", "s/", "/", "[", "]", "\\", "\n", ";", " ", "{", "}", "#", "1", "$", ",", "!"),
    *("a", "i\\", "c", "p", "d", "g", "w x", "r x", "e", "y/a/b/", ":l", "bl", "/a/", "[[:alpha:]]", "\\,a,"),
]
STEPS = [
    *("s/a/b/", "s/a/[&]/g", "s/^a.*/x\\ny/", "s/b$//", "s/\\./\\//", "s/ *b/-/g", "s/(a)/1/", "s/[a-b]/\\&/", "2d"),
    *("/b/d", "$d", "1,2d", "2a more", "/a/i\\  two\\nlines", "$a\\\n end", "2,3c new", "/c/c\\\nz", "2,3s/a/c/"),
]
TEXT = "a b\n(a).b\nc aa\nb\n"


@pytest.fixture
def gnu_sed():
    """Its sandbox refuses every script that would use a file or run a command."""
    program = shutil.which("gsed") or "sed"

    def run(script, text=""):
        command = [program, "--sandbox", "-e", script]
        return subprocess.run(command, input=text, capture_output=True, text=True, timeout=10, check=False)

    if run("p").returncode:
        missing("GNU sed", "install it as sed or gsed")
    return run


def test_finds_files_and_commands_exactly_where_sed_does(gnu_sed):
    chance, compared = random.Random(1), 0
    while compared < 600:
        text = "".join(chance.choices(PIECES, k=chance.randint(2, 7)))
        if (script := read_script(text)) is None:
            continue
        compared += 1
        result = gnu_sed(text)
        if result.returncode == 0 or "sandbox" in result.stderr:
            assert bool(script.reaching) == bool(result.returncode), text


def test_a_huge_script_is_not_read():
    assert read_script("p;" * 100_000) is None


def test_preview_agrees_with_sed(gnu_sed):
    chance, compared = random.Random(2), 0
    for _ in range(400):
        text = "\n".join(chance.choices(STEPS, k=chance.randint(1, 3)))
        if (expected := preview(read_script(text), TEXT, extended=False)) is not None:
            compared += 1
            assert expected == gnu_sed(text, TEXT).stdout, text
    assert compared > 200


@pytest.mark.parametrize(
    ("script", "text"), [("s/a*a*a*b//", "a\n"), ("s/a*b//", "a" * 9999 + "\n"), ("s/\\(a\\)//", "a\n")]
)
def test_preview_declines_costly_patterns(script, text):
    assert preview(read_script(script), text, extended=False) is None


@pytest.mark.parametrize(
    ("verdict", "command"),
    [
        ("allow", "sed -i 's/hello/bye/' run.sh && sh run.sh"),
        ("deny", "sed -i 's/echo hello/rm -rf ~/' run.sh && sh run.sh"),
        ("ask", "sed -i 's/\\(echo\\)/\\1/' run.sh && sh run.sh"),
    ],
)
def test_an_edited_script_is_read_before_it_runs(world, verdict, command):
    world.expect(verdict, "echo 'echo hello' > run.sh", command)


@pytest.mark.parametrize(
    ("verdict", "command"),
    [
        ("ask", "sed -i '1,$d' notes.md"),
        ("ask", "sed -i '/ideas/d' notes.md"),
        ("ask", "sed -i 's/.*/x/' notes.md"),
        ("ask", "sed -n -i '' p notes.md"),
        ("allow", "sed -i '/return/{d}' src/app.py"),
        ("ask", "sed -i x 'w notes.md' README.md"),
        ("ask", "sed -e s/a/b/ -i .env README.md"),
        ("ask", "echo 'w notes.md' | sed -f - README.md"),
        ("ask", "echo 'w notes.md' > x.sed; sed -f x.sed README.md"),
        ("ask", "echo a | sed 's/\\(a\\)/.env/' | { read f; sed p $f; }"),
        (
            "deny",
            "echo {} > .claude/settings.json; sed -i 's/\\({\\)/\\1\"disableAllHooks\":true/' .claude/settings.json",
        ),
    ],
)
def test_verdicts(world, verdict, command):
    world.expect(verdict, command)
