"""A recursive search asks only if it would print lines of a secret file."""

import random
import re

import pytest

from sayso.effects.programs.handlers.patterns import may_match
from sayso.effects.values import Value

ALLOWED = [
    "grep -rn 'def main\\|TIMEOUT' .",
    "grep -rE '(class|def) \\w+\\(' .",
    "grep -r api_key .",
    "grep -r KEY --exclude='.env*' .",
    "grep -r KEY src",
    "grep -r placeholder --exclude-dir=.ssh --exclude-dir=project ~",
    "grep -q KEY .env",
    "grep -rl object build | xargs rm",
    "grep -rl Helo . | xargs rm",
    "find . -type f | xargs grep -l object | xargs grep -n x",
    "ls | grep -3 --color=auto py",
    "rg --hidden -g '!.env*' KEY",
    "rg --hidden -g '*.{py,md}' KEY",
    "rg --files | xargs grep KEY",
    "echo a | rg --hidden KEY",
    "rg -lu --hidden KEY",
]
ASKED = [
    "grep -ri api_key .",
    "grep -r 'nothing\\|KEY' .",
    "grep -rE 'nothing|KEY' .",
    "grep -rE '(nothing)?KEY' .",
    "grep -r 'KEYZ*' .",
    "grep -r -e nothing -e KEY",
    "grep -rP '\\x4bEY' .",
    "grep -r '' .",
    'grep -r "$WORD" .',
    "grep -r --context 3 KEY",
    "ag --hidden -C KEY src .",
    "grep -d recurse KEY",
    "grep -r -f README.md .",
    "grep -r KEY --exclude='*.md' --include='*.py' .",
    "grep -r KEY --exclude='.env*' --include='*.local' .",
    "grep -r KEY --exclude-dir=project ../project",
    "grep -e -l .env",
    "grep KEY < .env",
    "grep -rl KEY . | xargs grep .",
    "grep -rl ideas . | xargs rm",
    "grep -rL Helo . | xargs rm",
    "rg -uu KEY",
    "rg -. -S key",
    "rg -g '*' KEY",
    "rg -g '!.env*' -g .env KEY",
    "rg --hidden --passthru nothing",
    "rg --hidden -l --json KEY",
    "rg --hidden KEY < /dev/null",
    "rg KEY .env",
]


@pytest.mark.parametrize("command", ALLOWED)
def test_searches_that_show_no_secret_pass(world, command):
    world.expect("allow", command)


@pytest.mark.parametrize("command", ASKED)
def test_searches_that_may_show_a_secret_or_lose_work_ask(world, command):
    world.expect("ask", command)


def test_an_ignore_file_can_bring_back_a_hidden_file(own_world):
    own_world.write({".ignore": "!.env\n"})
    own_world.expect("ask", "rg KEY")


def test_the_search_tool_is_judged_like_ripgrep(world):
    world.expect("allow", ("Grep", {"pattern": "KEY"}))
    world.expect("ask", ("Grep", {"pattern": "KEY", "output_mode": "content"}))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_no_match_is_ever_ruled_out():
    pieces = [*"aabbc.|()*+?^$", "(?:", "(?!", "[ab]", "[^]a]", "{0,1}", "{2}", "\\.", "\\b", "\\w", "\\x61", "{", "]"]
    dice, ruled_out = random.Random(1), 0
    for _ in range(20_000):
        pattern = "".join(dice.choices(pieces, k=dice.randint(1, 7)))
        content = "".join(dice.choices("abc.{", k=dice.randint(0, 5)))
        try:
            matches = re.search(pattern, content)
        except re.error:
            continue
        if not may_match(Value(pattern), content, "extended"):
            assert not matches, (pattern, content)
            ruled_out += 1
    assert ruled_out > 1000
