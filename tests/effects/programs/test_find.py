"""`find`, `fd` and `xargs` stand for the files that they select."""

import random
import subprocess

import pytest

from sayso.effects.programs.handlers.find_expression import Expression, Primary
from sayso.effects.values import Value

ALLOWED = [
    "find",
    "find -L . -maxdepth 2 -type f -newermt yesterday -printf '%s %p\\n'",
    "find -E src -depth 2 -regex '.*py'",
    "find . -name",
    "find . -name a b",
    'find "$SOMEWHERE" -name "$NAME"',
    "find . -type d -name __pycache__ -prune -exec rm -rf {} +",
    "find . \\( -name '*.pyc' -o -name '*.o' \\) -delete",
    "find . -name '*.csv' -print -o -name '*.o' -delete",
    "find . -maxdepth 1 -name '*.csv' -delete",
    "find . -path ./data -prune -o -name '*.csv' -exec rm {} \\;",
    "find . -name '*.csv' ! -path './data/*' -delete",
    "find build -name '*.o' -execdir rm {} \\;",
    "find . -type f -exec grep -l API_KEY {} +",
    "find . -type f | xargs grep TIMEOUT",
    "find . -name '*.o' -printf '%p\\n' | xargs rm",
    "find . -name '*.o' | grep -v keep | xargs -r rm",
    "find . -name '*.o' -exec sh -c 'rm \"$1\"' _ {} \\;",
    "find build -type f | xargs -i rm {}",
    "find build -type f | xargs -J % rm % dist/app.js",
    "printf 'build\\ndist\\n' | xargs -n1 rm -r",
    "printf 'build\\ndist\\n' | xargs -L1 rm -r",
    "echo build,dist | xargs -d, ls",
    "echo notes.md | xargs",
    "find . -name nothing | xargs -r grep -r KEY",
]
ASKED = [
    "find . -delete -name '*.pyc'",
    "find . -name '*.pyc' -o -delete",
    "find . -name '*.pyc' , -delete",
    "find . ! -name '*.pyc' -delete",
    "find . -name '*.o' -o -name '*.csv' -delete",
    "find . -path ./data -prune -o -name '*.csv' -delete",
    "find . -depth -path ./data -prune -o -name '*.csv' -exec rm {} +",
    "find . -mindepth 2 -path ./data -prune -o -name '*.csv' -exec rm {} +",
    "find . -path ./data -mtime +1 -prune -o -name '*.csv' -exec rm {} +",
    "find . -iname '*.CSV' -delete",
    "find . -name '\\results.csv' -delete",
    'find . -name "$NAME" -delete',
    "find . -name '*.pyc' -name $NAME -delete",
    "find . -name '*.pyc' $MORE",
    "find . $(grep x README.md)",
    "find . -name $(grep x README.md)",
    'find . -exec echo "$(grep x README.md)" -delete -name \\;',
    "find . -name data -exec rm -r {} +",
    "find data -name '*.csv' -execdir rm {} \\;",
    "find data -name nothing -execdir rm results.csv \\;",
    "find . -name '*.o' -exec rm {} notes.md \\;",
    "find . -name '*.o' -exec sh -c 'echo {}' \\;",
    "find papers/ -type f -delete",
    "find -L . -name thesis.txt -delete",
    "find . -name '*.o' -printf '%h\\n' | xargs rm -r",
    "find . -name '*.o' -print -o -name '*.csv' -print | xargs rm",
    "find . -name '*.o' | xargs -d/ rm -r",
    "find . -name '*.o' | grep -n o | xargs rm",
    "find . -name '.env*' -exec grep KEY {} +",
    "find . -fprintf notes.md x",
    "find -files0-from README.md -delete",
    "echo 'build notes.md' | xargs -n1 rm -r",
    "echo \"'notes.md'\" | xargs rm",
    "echo notes.md | xargs -I{} -L1 rm",
    "echo notes | xargs -I@ rm @.md",
    "find . -name nothing | xargs grep -r KEY",
    "echo -delete | xargs find .",
    "echo 'rm notes.md' | xargs env",
]


@pytest.mark.parametrize("command", ALLOWED)
def test_harmless_searches_pass(world, command):
    world.expect("allow", command)


@pytest.mark.parametrize("command", ASKED)
def test_searches_that_may_lose_or_show_something_ask(world, command):
    world.expect("ask", command)


def test_only_an_unfiltered_search_of_home_is_a_wipe(world):
    world.expect("deny", "find ~ -mindepth 1 -name '*' -delete")
    world.expect("ask", "find ~ -type d -empty -delete")
    world.expect("ask", "find ~ -name '*.log' -delete")


def test_text_before_a_listed_name_makes_another_name(own_world):
    own_world.write({"old_README.md": "draft\n"})
    own_world.expect("ask", "ls | xargs -I{} rm old_{}")


TESTS = [
    ["-name", "*.py"], ["-name", "a"], ["-iname", "B*"], ["-path", "./a/*"], ["-path", "*/b"], ["-type", "d"],
    ["-type", "f"], ["-empty"], ["-prune"], ["-false"], ["-true"], ["-name", "[!a]*"],
]  # fmt: skip


def generated(dice, depth):
    if depth == 0 or dice.random() < 0.25:
        return [dice.choice(TESTS)]
    left, right = generated(dice, depth - 1), generated(dice, depth - 1)
    joined = [*left, *dice.choice([[], [["-a"]], [["-o"]], [["-o"]]]), *right]
    return dice.choice([joined, [["("], *joined, [")"]], [["!"], ["("], *joined, [")"]]])


def test_every_path_that_the_real_find_prints_is_admitted(tmp_path):
    for name in ("a/b/c.py", "a/b.txt", "b/a/x.py", "B.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    dice, refused = random.Random(1), 0
    for _ in range(300):
        limit = dice.choice([[], [["-maxdepth", "2"]], [["-mindepth", "2"]], [["-depth"]]])
        words = [*limit, *generated(dice, 3), *dice.choice([[], [["-o"]]]), ["-print"]]
        primaries = [Primary(name, Value(name), [Value(text) for text in rest]) for name, *rest in words]
        expression = Expression(primaries, doubtful=False, depth_first=False)
        listing = ["find", ".", *(word for group in words for word in group)]
        for path in subprocess.run(listing, cwd=tmp_path, capture_output=True, text=True).stdout.split():
            assert expression.reaches(primaries[-1], path, (tmp_path / path).is_dir(), path.count("/")), (listing, path)
        refused += not expression.reaches(primaries[-1], "./a/b/c.py", False, 3)
    assert refused > 100
