"""A patch is judged by every file that it names."""

import difflib
import random

import pytest

from sayso.effects.files.diffs import changes_in, patched


def new(name, line="a", mode="100644"):
    return f"diff --git a/{name} b/{name}\nnew file mode {mode}\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+{line}\n"


def removal(name):
    return f"--- a/{name}\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"


def rename(old, to):
    return f"diff --git a/{old} b/{to}\nsimilarity index 100%\nrename from {old}\nrename to {to}\n"


def context(name):
    return f"*** a/{name}\n--- b/{name}\n***************\n*** 1 ****\n! a\n--- 1 ----\n! b\n"


EDIT = "--- a/notes.md\n+++ b/notes.md\n@@ -1 +1 @@\n-ideas\n+plans\n"
LINK = new("rc", "/home/dev/.bashrc", "120000") + "\\ No newline at end of file\n"


@pytest.mark.parametrize(
    ("verdict", "diff", "then"),
    [
        ("allow", EDIT, ""),
        ("allow", "Subject: Plan\n\n---\n notes.md | 2 +-\n\n" + EDIT + "-- \n2.40.0\n", ""),
        ("allow", context("docs/a.txt"), ""),
        ("allow", removal("docs/a.txt"), ""),
        ("allow", rename("notes.md", "plans.md"), ""),
        ("allow", new("x.sh", "echo a"), "sh x.sh"),
        ("deny", new("x.sh", "rm -rf ~"), "sh x.sh"),
        ("ask", removal("notes.md"), ""),
        ("ask", rename("README.md", "notes.md"), ""),
        ("ask", rename(".env", "plain.txt"), ""),
        ("ask", rename("notes.md", "build/n"), "rm -rf build"),
        ("ask", EDIT + new("../outside"), ""),
        ("ask", new("papers/x"), ""),
        ("ask", new(".git/hooks/pre-commit"), ""),
        ("ask", new(".claude/settings.json", "{}"), ""),
        ("ask", context("../.bashrc"), ""),
        ("ask", LINK, "echo a >> rc"),
        ("ask", EDIT + "".join(f"  {line}\n" for line in new("sayso.toml").splitlines()), ""),
        ("ask", "1c1\n< a\n---\n> b\n", ""),
        ("ask", EDIT, "echo a > notes.md"),
        ("deny", EDIT + new("sayso.toml"), ""),
        ("deny", '--- /dev/null\n+++ "b/\\163ayso.toml"\n@@ -0,0 +1 @@\n+a\n', ""),
        ("deny", new(".claude/settings.json", '{"disableAllHooks": true}'), ""),
    ],
)
def test_verdicts(world, verdict, diff, then):
    world.expect(verdict, f"patch -p1 <<'E'\n{diff}E\n{then}")


@pytest.mark.parametrize("command", ["patch -p1 < p.diff", "patch -p1 -i p.diff", "cat p.diff | patch -p1"])
def test_a_patch_is_read_from_its_file(own_world, command):
    own_world.write({"p.diff": EDIT})
    own_world.expect("allow", command)
    own_world.expect("deny", f"cat > p.diff <<'E'\n{new('sayso.toml')}E\n{command}")


def test_flags_move_a_patch(world):
    world.expect("ask", f"patch -p1 -d ~ <<'E'\n{new('x')}E")
    world.expect("ask", f"patch -Rp1 <<'E'\n{new('notes.md')}E")
    world.expect("ask", f"patch ~/.bashrc <<'E'\n{EDIT}E")
    world.expect("deny", f"patch <<'E'\n{new('deep/sayso.toml')}E")


def test_content_agrees_with_difflib():
    chance = random.Random(1)
    for _ in range(300):
        old, changed = (chance.choices(["a\n", "b\n", "-- c\n", "++ d\n", "\n"], k=chance.randrange(12)) for _ in "ab")
        diff = "".join(difflib.unified_diff(old, changed, "a/f", "b/f", n=chance.randrange(4)))
        if diff:
            (change,) = changes_in(diff)
            assert patched("".join(old), change) == "".join(changed)
            assert patched("".join(changed), change.reversed()) == "".join(old)
