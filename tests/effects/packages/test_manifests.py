"""What a session adds to a manifest is a new package, by whichever route it gets there."""

import json

import pytest

from sayso.effects.packages.formats import entries_in
from sayso.gate.core import GateCore
from tests.support.world import PACKAGE

PYPROJECT = '[project]\nname = "shop"\ndependencies = ["requests"]\n'
GO_MOD = "module shop.example/app\n\nrequire (\n\tlib.example/a v1.0.0\n)\n"
CARGO = '[package]\nname = "shop"\n[dependencies]\nserde = "1"\n'
GRADLE = "dependencies {\n  implementation 'a.b:c:1.0'\n}\n"
POM = "<project><dependency><artifactId>a</artifactId><version>1.0</version></dependency></project>"


def write(name, content):
    return ("Write", {"file_path": name, "content": content})


def edit(name, old, new):
    return ("Edit", {"file_path": name, "old_string": old, "new_string": new})


@pytest.mark.parametrize(
    ("name", "text", "old", "routine", "addition", "command"),
    [
        ("pyproject.toml", PYPROJECT, '"requests"', '"requests>=2"', '"requests", "left"', "uv run pytest"),
        (
            "pyproject.toml",
            PYPROJECT,
            '"requests"',
            '"Requests"',
            '"requests @ https://x.example/r"',
            "pip install -e .",
        ),
        ("go.mod", GO_MOD, "v1.0.0", "v1.2.0", "v1.0.0\n\tlib.example/b v1.0.0", "go test ./..."),
        ("go.mod", GO_MOD, ")", ")\nreplace a => ./a", ")\nreplace lib.example/a => x.example/a v1.0.0", "go build"),
        ("Cargo.toml", CARGO, '"1"', '"2"', '{ git = "https://git.example/s" }', "cargo build"),
        ("Gemfile", "gem 'rails', '7'\n", "'7'", "'8'", "'7'\ngem 'left'", "bundle install"),
        ("build.gradle", GRADLE, "1.0'", "2.0'", "1.0'\n  api 'x.y:z:1'", "gradle build"),
        ("pom.xml", POM, "1.0<", "2.0<", "1.0</version><artifactId>b</artifactId><version>1<", "mvn test"),
        ("composer.json", '{"require": {"a/b": "1"}}', '"1"', '"2"', '"1", "c/d": "1"', "composer install"),
        ("package.json", json.dumps(PACKAGE), '"9"', '"10"', '"npm:other@1"', "pnpm install"),
    ],
)
def test_an_edit_asks_only_if_it_brings_something_in(own_world, name, text, old, routine, addition, command):
    own_world.commit({name: text + "\n"})
    own_world.expect("allow", edit(name, old, routine), command)
    decision = own_world.expect("ask", edit(name, old, addition), command)
    assert "package.add" in [effect.operation for effect in decision.effects]


@pytest.mark.parametrize(
    "calls",
    [
        ["echo left >> requirements.txt && pip install -r requirements.txt"],
        ["echo left >> requirements.txt", "git commit -qm More requirements.txt", "pip install -r requirements.txt"],
        ["echo left >> requirements.txt", "pip install left"],
        ["sed -i s/requests/left/ requirements.txt", "uv pip sync requirements.txt"],
        ["echo left > deps", "echo '-r deps' >> requirements.txt", "pip install -r requirements.txt"],
        ["echo '-i https://registry.example' >> requirements.txt", "pip install -r requirements.txt"],
        ["pip freeze > requirements.txt; pip install -r requirements.txt"],
        ["echo left > /tmp/sayso-list; cp /tmp/sayso-list requirements.txt; pip install -r requirements.txt"],
        ["echo left | pip install -r /dev/stdin"],
        ["echo registry=https://registry.example > .npmrc", "npm ci"],
        [edit("package.json", '"eslint"', '"left": "1", "eslint"'), "npx left"],
        [write("x.py", '# /// script\n# dependencies = ["left"]\n# ///\n'), "uv run x.py"],
        [write("a.go", 'package a\nimport (\n"fmt"\n"lib.example/new"\n)\n'), "go mod tidy"],
    ],
)
def test_new_packages_ask(world, calls):
    decision = world.expect("ask", *calls)
    assert "package.add" in [effect.operation for effect in decision.effects]


def test_a_new_list_of_declared_packages_is_routine(world):
    world.expect("allow", "echo requests==2 > requirements-dev.txt", "pip install -r requirements-dev.txt")


def test_an_approved_addition_is_not_asked_about_again(own_world):
    core = GateCore()
    line = own_world.action("echo left >> requirements.txt")
    memory = core.assessor.assess(line).memory
    install = own_world.action("pip install -r requirements.txt")
    first = core.assessor.assess(install, memory)
    assert core.decide(first).verdict == "ask"
    memory.absorb(first.memory)
    assert core.decide(core.assessor.assess(install, memory)).verdict == "allow"


def test_go_knows_the_modules_that_are_required(own_world):
    own_world.commit({"go.mod": GO_MOD + "tool lib.example/a/cmd/gen\n"})
    for command in ("go get lib.example/a/sub@latest", "go run lib.example/a/cmd/gen", "go tool gen -type X"):
        own_world.expect("allow", command)
    own_world.expect("ask", "go get lib.example/ab")
    own_world.expect("allow", write("a.go", 'package a\nimport "shop.example/app/b"\n'), "go mod tidy")


def test_entries_keep_no_credentials():
    assert "hunter2" not in str(entries_in("/p/.npmrc", "//registry.example/:_authToken=hunter2"))
    assert "hunter2" not in str(entries_in("/p/requirements.txt", "-i https://me:hunter2@registry.example"))


@pytest.mark.parametrize("name", ["package.json", "pyproject.toml", "Cargo.toml", "setup.py"])
def test_a_broken_manifest_is_unreadable(name):
    assert entries_in(f"/p/{name}", "{[(") is None
