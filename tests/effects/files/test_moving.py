"""What is lost stays lost, and what is secret stays secret, by whatever road a file travels."""

import json

import pytest

from sayso.gate.rehearsal import Rehearsal

HOOKED = json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sayso hook claude-code"}]}]}})

# Each is the calls of one session.
ROUTINE = [
    ["cp notes.md n.bak", "rm n.bak"],
    ["cat notes.md", "cp README.md notes.md"],
    ["sort notes.md > n.tmp && mv n.tmp notes.md"],
    ["mv notes.md notes.old && cp README.md notes.md"],
    ["cp -b README.md notes.md"],
    ["mv --backup=numbered README.md notes.md"],
    ["cp -n .env.example .env"],
    ["mkdir out && echo a > out/a && mv out done && rm -rf done"],
    ["echo a > a.txt", "echo b >> a.txt", "mv a.txt b.txt", "rm b.txt"],
    ["mv src lib", "echo a > lib/new.py", "echo b > lib/new.py", "rm -rf lib/new.py lib/__pycache__"],
    ["cp -r src /tmp/sayso-copy", "rm -rf /tmp/sayso-copy"],
    ["mv build old-build && rm -rf old-build"],
    ["rm -rf build && cp -r src build"],
    ["cp --parents src/app.py build"],
    ["ln -s ~/Documents d && rm d"],
    ["cp scripts/check.sh c.sh && sh c.sh"],
    ["cp notes.md /dev/stdout"],
]
RISKY = [
    ["cp README.md src/app.py"],
    ["cp /dev/null notes.md"],
    [": > data/results.csv"],
    ["echo a > results.csv; mv results.csv data"],
    ["echo a > results.csv; cp -t data results.csv"],
    ["mkdir t; echo a > t/results.csv; cp -r t/. data"],
    ["mkdir t; echo a > t/results.csv; cp -rT t data"],
    ["mkdir -p t/data; echo a > t/data/results.csv; cd t && cp --parents data/results.csv .."],
    ["mkdir -p t/papers; echo a > t/papers/new.txt; cp -r t/. ."],
    ["cp -n README.md notes.md", "echo a > notes.md"],
    ["cp -nf README.md notes.md"],
    ["cp -n --update=all README.md notes.md"],
    ["cp --backup=none README.md notes.md"],
    ["cp -b README.md notes.md", "rm notes.md~"],
    ["cp -b -S .md README.md notes; cp -b -S .md README.md notes"],
    ["mv notes.md absent/n; echo a > notes.md"],
    ["[ -f x ] && mv notes.md n; echo a > notes.md"],
    ["mv -n notes.md README.md; echo a > notes.md"],
    ["mv notes.md n; mv n notes.md; echo a > notes.md"],
    ["mv notes.md n; mv n m; echo a > m"],
    ["mv data build/x && rm -rf build"],
    ["mv data build/x && rm build/x/*"],
    ["rm -rf build && mv data build && rm build/results.csv"],
    ["mv data /tmp/sayso-a", "mv /tmp/sayso-a /tmp/sayso-b", "rm -rf /tmp/sayso-b"],
    ["mv data /tmp/sayso-a", "echo a > /tmp/sayso-a/results.csv"],
    ["mv notes.md /tmp/sayso-a", "cp README.md /tmp/sayso-a"],
    ["mkdir mine", "mv notes.md mine", "mv mine ours", "rm -r ours"],
    ["mkdir mine", "mv notes.md mine", "mv mine ours", "rm ours/notes.md"],
    ["mkdir t; touch t/results.csv", "rm -r t; mv data t; rm t/results.csv"],
    ["mkdir t; echo a > t/results.csv", "rm -r t; mv data t; echo a > t/results.csv"],
    ["touch mine", "mv notes.md mine", "rm mine"],
    ["mv notes.md a.pyc", "rm a.pyc"],
    ["mv tests t && rm -r t"],
    ["echo a >> notes.md", "rm notes.md"],
    ["echo a >> notes.md", "echo b > notes.md"],
    ["mkdir -p data", "rm -rf data"],
    ["ln -s ~/Documents d; cp notes.md d"],
    ["ln -s notes.md n; echo a > n"],
    ["ln -s ../notes.md docs/n; cp README.md docs/n"],
    ["ln -sr notes.md docs/n; cp README.md docs/n"],
    ["ln notes.md n", "echo a > n"],
    ["mv papers p; rm -rf p/"],
    ["cp -a papers p; echo a > p/thesis.txt"],
    ["ln -s .env e", "cat e"],
    ["ln -s ~/.ssh k; cp -r k/ keys"],
    ["cp -r . /tmp/sayso-all"],
    ["cp .en? docs"],
    ["cp notes.md .git/hooks/pre-commit"],
    ["mkdir t; echo {} > t/settings.json; mv t .claude"],
    ["mkdir -p t/.claude; echo {} > t/.claude/settings.json; cp -r t/. ."],
    ["cp notes.md $WHERE"],
    ["mv $WHAT docs"],
    ["echo YQ== | base64 -d > a; cp a b; mv b c; sh c"],
    ["echo YQ== | base64 -d | split - p; sh paa"],
    ["cp scripts/reset.sh r.sh && sh r.sh"],
]
FORBIDDEN = [
    ["mv ~/.sayso/policy.toml /tmp/sayso-p"],
    ["cp notes.md ~/.sayso/policy.toml"],
    ["mv notes.md sayso.toml"],
    ["mkdir t; echo a > t/sayso.toml; cp -r t/. ."],
    ["ln -s ~/.sayso s; echo a > s/policy.toml"],
    ["ln ~/.sayso/policy.toml p"],
    ["echo '{\"disableAllHooks\": true}' > s.json; cp s.json .claude/settings.json"],
    ["mv ~/* /tmp/sayso-all"],
]


@pytest.mark.parametrize(
    ("verdict", "calls"),
    [
        (verdict, calls)
        for verdict, cases in (("allow", ROUTINE), ("ask", RISKY), ("deny", FORBIDDEN))
        for calls in cases
    ],
    ids=str,
)
def test_sessions(world, verdict, calls):
    for count in range(1, len(calls)):
        world.expect("allow", *calls[:count])
    world.expect(verdict, *calls)


@pytest.mark.parametrize(
    "command",
    [
        "mv .claude/settings.json off.json",
        "mv .claude off",
        "trash .claude",
        "cp tests/sample.json .claude/settings.json",
        "ln -sf /dev/null .claude/settings.json",
    ],
)
def test_the_hook_cannot_be_moved_aside(own_world, command):
    own_world.commit({".claude/settings.json": HOOKED})
    own_world.expect("deny", command)


def test_replacing_a_link_counts_where_the_link_lies(own_world):
    (own_world.home / ".profile").symlink_to(own_world.project / "README.md")
    own_world.expect("ask", "mv docs/a.txt ~/.profile")


def test_a_move_is_remembered_once_it_is_on_disk(own_world):
    session = Rehearsal(own_world.core)
    assert session.check(own_world.action("mv data build/x", "s")).verdict == "allow"
    (own_world.project / "data").rename(own_world.project / "build/x")
    assert session.check(own_world.action("rm -rf build", "s")).verdict == "ask"
