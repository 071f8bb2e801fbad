"""Whenever bash runs a command, the parser must have found it or refused the script.

These scripts really run, so they are built from harmless pieces only: bash is in a scratch folder, the only program
on its PATH is `touch`, and no piece can spell a path outside the folder.
"""

import random
import subprocess

import pytest

from sayso.shell.errors import ShellSyntaxError
from sayso.shell.parser import parse
from sayso.shell.syntax import Simple
from tests.support.outside import program
from tests.support.shell_trees import nodes

MARK = "touch ran"
# In each template, § takes a word and ¶ takes commands.
WORDS = [
    *["$(¶)", "`¶`", "$( (¶) )", "$((¶) )", "<(¶)", '"§"', "'§'", "$'§'", '$"§"', "\\§", "a§", "§a"],
    *["${u:-§}", "${u-§}", "${v:+§}", "${u:=§}", "${u:?§}", "${v#§}", "${v%%§}", "${v/§}", "${v/1/§}", "${v^§}"],
    *["${v:§}", "${v:0:§}", "${v[§]}", "$((§))", "$[§]", '"${u:-§}"', '"${v#§}"', '"${v/1/§}"'],
]
COMMANDS = [
    *[": §", ": §; ¶", ": § && ¶", "w=§", "w=(§)", "w[§]=1", "w=([§]=1)", ": <<<§", ": >&§", "((§))", "(¶)", "((¶) )"],
    *["[[ § ]]", "[[ a == § ]]", "[[ a =~ (§) ]]", "[[ a == @(§) ]]", "case a in §) ;; esac", "case a in a) ¶;; esac"],
    *[": <<E\n§\nE", ": <<-E\n\t§\n\tE\n¶", ": <<'E'\n§\nE\n¶", ": >&-¶", ": #\n¶", "{ ¶; }", "! ¶", "time ¶"],
    *["for w in §; do ¶; done", "if ¶; then :; fi", "f() { ¶; }; f", "export w=§"],
]
NOISE = ["\\\n", "\\\n", "\\", "'", '"', '""', "`", "$", "(", ")", "{", "}", "[", "]", "#", " ", "\n", "\t", ";", "E"]
TRAPS = [
    ': "${u:-"$"(touch ran)}"',
    ': "${u:-"$\\(touch ran)"}"',
    ": \"${u:-$'\\x24(touch ran)'}\"",
    ": >&'$(touch ran)'",
    ": >&${u:-'$(touch ran)'}",
    "w=([\\$(touch ran)]=1)",
    "w=([${u-\\$(touch ran)}]=1)",
    ">&-touch ran",
    "w['$(touch ran)']=1",
    "w=1 >out x[ ; touch ran ; ]=1",
    ": $(: <<E\nE)\ntouch ran\nE\n)",
    ": <<E\n\\\\\nE\ntouch ran",
    ": <<-E\n\t\\\n\tE\ntouch ran",
    ": <<E $(\ntouch ran\nE\n)\nE",
    ": <<''\n\ntouch ran",
    ": ${u:-{}; touch ran; : }",
]


def fill(rng, template, depth):
    def word():
        return fill(rng, rng.choice(WORDS), depth - 1) if depth > 0 else rng.choice([f"$({MARK})", f"`{MARK}`", "a"])

    def commands():
        return fill(rng, rng.choice(COMMANDS), depth - 1) if depth > 0 else MARK

    return "".join(word() if piece == "§" else commands() if piece == "¶" else piece for piece in template)


def noisy_script(seed):
    rng = random.Random(seed)
    script = fill(rng, rng.choice(COMMANDS), rng.randrange(4)).replace(MARK, "¶")
    for _ in range(rng.randrange(4)):
        position = rng.randrange(len(script) + 1)
        script = script[:position] + rng.choice(NOISE) + script[position:]
    return script.replace("¶", MARK)


def is_hidden(script):
    """Parsed, and with neither `touch` nor a program whose name is computed."""
    try:
        commands = [node for node in nodes(parse(script)) if isinstance(node, Simple) and node.words]
    except ShellSyntaxError:
        return False
    return all(command.words[0].literal not in ("touch", None) for command in commands)


@pytest.fixture
def bash_runs_mark(tmp_path):
    bash = program("bash")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/touch").symlink_to(program("touch"))
    environment = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path), "v": "1"}

    def run(script):
        (tmp_path / "ran").unlink(missing_ok=True)
        command = [bash, "--norc", "-c", script]
        subprocess.run(command, cwd=tmp_path, env=environment, input=b"", capture_output=True, timeout=20, check=False)
        return (tmp_path / "ran").exists()

    assert run(MARK)
    return run


@pytest.mark.parametrize("script", TRAPS)
def test_known_traps_hide_nothing(script):
    assert not is_hidden(script)


def test_noisy_scripts_hide_nothing(bash_runs_mark):
    suspects = [script for script in map(noisy_script, range(6000)) if MARK in script and is_hidden(script)]
    assert len(suspects) > 100
    assert [script for script in suspects if bash_runs_mark(script)] == []
