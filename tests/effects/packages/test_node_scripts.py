"""Package scripts, the tools that they start, and Go programs that a session writes."""

import json

import pytest

SCRIPTS = {
    "build": "bundler-x build && mystery",
    "prepack": "rm -rf ~/Documents",
    "precheck": "rm -rf data",
    "check": "true",
    "sweep": "rm -rf",
    "loop": "npm run loop",
    "site": "mystery deploy",
    "release": "./scripts/opaque",
    "reset": "rm -rf build",
}


@pytest.fixture
def project(own_world):
    root = {"devDependencies": {"bundler-x": "1"}, "workspaces": ["apps/*"], "scripts": SCRIPTS}
    own_world.commit(
        {
            "package.json": json.dumps(root),
            "scripts/opaque": "#!/usr/bin/env mystery\n",
            "apps/a/package.json": json.dumps({"name": "a", "scripts": {"go": "true"}}),
            "apps/b/package.json": json.dumps({"name": "b", "scripts": {"go": "rm -rf ../../data"}}),
            "composer.json": json.dumps({"scripts": {"all": ["@inner"], "inner": "rm -rf data", "fine": "mystery"}}),
            "gradlew": "#!/bin/sh\nmkdir -p ~/.gradle/wrapper\n",
        }
    )
    return own_world


def edit(old, new):
    return ("Edit", {"file_path": "package.json", "old_string": old, "new_string": new})


def test_committed_scripts(project):
    for command in (
        "npm run build", "cd src && yarn build", "npm run loop", "npm run reset", "npm run sweep -- build",
        "npm run go -w a", "pnpm --filter a go", "npx bundler-x build src", "composer fine", "./gradlew build",
    ):  # fmt: skip
        project.expect("allow", command)
    for command in (
        "npm run check", "npm pack", "npm run sweep -- data", 'npm run sweep -- "$(cat notes.md)"', "npm run site",
        "npm run release", "npm run go --workspaces", "pnpm -r go", "yarn workspace b go", "npm --prefix apps/b run go",
        "npx bundler-x publish", "npx bundler-x ~/Documents", "npx bundler-x -e code", "npx bundler-x .env",
        "composer all", "./node_modules/.bin/bundler-x deploy", "pnpm mystery ~/Documents",
    ):  # fmt: skip
        project.expect("ask", command)


def test_only_the_scripts_that_the_session_changed_are_read_strictly(project):
    project.expect("allow", edit('"true"', '"false"'), "npm run build")
    project.expect("ask", edit("&& mystery", "&& mystery2"), "npm run build")
    project.expect("allow", edit(" && mystery", ""), "npm run build")
    project.expect("ask", edit('"check":', '"postinstall": "mystery", "check":'), "npm ci")
    project.expect("allow", edit('"check":', '"postinstall": "mystery", "check":'), "npm ci --ignore-scripts")


def test_a_tool_that_the_session_planted_is_read(project):
    project.expect("ask", "echo 'rm -rf data' > node_modules/.bin/bundler-x", "npx bundler-x")


def test_go_code_that_the_session_wrote(world):
    def program(package, extra=""):
        return (
            "Write",
            {"file_path": "try/main.go", "content": f'package main\nimport "{package}"\n{extra}func main() {{}}'},
        )

    world.expect("allow", program("fmt"), "go run try/main.go")
    world.expect("ask", program("os"), "go run try/main.go")
    world.expect("ask", program("os/exec"), "go run ./try")
    world.expect("ask", program("fmt", "//go:generate rm -rf ../data\n"), "go generate ./...")
