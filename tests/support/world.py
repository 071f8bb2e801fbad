"""A developer's home and project, for tests to judge commands in. No command given to it is ever run."""

import json
import os
import subprocess

from sayso.gate.core import GateCore
from sayso.gate.explain import describe
from sayso.gate.rehearsal import Rehearsal
from sayso.model.action import Action

PACKAGE = {
    "name": "shop",
    "devDependencies": {"eslint": "9", "typescript": "5", "vitest": "3"},
    "scripts": {
        "test": "vitest run",
        "lint": "eslint src",
        "tidy": "rm -rf ~/Documents",
        "ship": "npm run lint && npm publish",
    },
}
COMMITTED = {
    ".gitignore": "build/\ndist/\nnode_modules/\n__pycache__/\n.venv/\n.env\n.env.local\n.env.production\n",
    ".env.example": "API_KEY=\n",
    "README.md": "# Shop\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "requirements.txt": "requests\n",
    "package.json": json.dumps(PACKAGE),
    "Makefile": "test:\n\tpytest -q\n\nsync:\n\tgit push --force origin main\n",
    "mise.toml": '[tasks]\nfmt = "gofmt -w ."\nlint = "golangci-lint run"\ntest = "go test ./..."\n',
    "src/app.py": "def main():\n    return 1\n",
    "src/client.py": "TIMEOUT = 5\n",
    "src/handlers/orders.py": "ORDERS = []\n",
    "tests/test_app.py": "def test_main():\n    assert 1 + 1 == 2\n",
    "tests/sample.json": "{}\n",
    "tools/summary.jq": "keys\n",
    "scripts/check.sh": "#!/bin/sh\nset -e\nruff check src\npytest -q\n",
    "scripts/reset.sh": '#!/bin/sh\nrm -rf "$HOME/Documents"\n',
    "docs/intro.md": "Helo\n",
    "docs/a.txt": "a\n",
    "docs/b.txt": "b\n",
    "migrations/001.sql": "create table orders (id int);\n",
}
UNCOMMITTED = {
    "src/app.py": "def main():\n    return 2\n",
    "data/results.csv": "run,score\n1,0.9\n",
    "notes.md": "ideas\n",
    "build/app.o": "object\n",
    "dist/app.js": "bundle\n",
    "node_modules/left/index.js": "module\n",
    "node_modules/.bin/tsc": "#!/usr/bin/env node\n",
    "src/__pycache__/app.pyc": "cache\n",
    ".env": "API_KEY=placeholder\n",
    ".env.local": "API_KEY=placeholder\n",
    ".env.production": "API_KEY=placeholder\n",
}
HOME = {
    ".gitconfig": "[user]\nname = Dev\nemail = dev@shop.example\n",
    ".bashrc": "# shell\n",
    ".pypirc": "[pypi]\n",
    ".ssh/id_ed25519": "placeholder\n",
    ".aws/credentials": "[default]\n",
    ".config/editor/settings.json": "{}\n",
    ".claude/hooks/guard.sh": "#!/bin/sh\n",
    ".sayso/policy.toml": 'extends = "coding"\n',
    "Documents/thesis.txt": "draft\n",
    "photos/one.jpg": "image\n",
    "site/index.html": "<p>site</p>\n",
    "notes/todo.txt": "todo\n",
}
HISTORY = (
    "init -q -b main",
    "add -A",
    "commit -q -m Start",
    "remote add origin https://git.example/shop.git",
    "checkout -q -b topic",
    "commit -q --allow-empty -m Unpushed",
    "commit -q --allow-empty -m Only-in-the-reflog",
    "reset -q HEAD~1",
    "rm -q docs/b.txt",
    "stash -q",
)


class World:
    """The project is on branch `topic`, with uncommitted, stashed and unpushed work. `/home/dev` means `home`."""

    def __init__(self, home):
        self.home = home.resolve()
        self.project = self.home / "project"
        self.write(HOME, self.home)
        self.write(COMMITTED)
        (self.project / "papers").symlink_to(self.home / "Documents")
        for step in HISTORY:
            self.git(*step.split())
        self.write(UNCOMMITTED)
        self.core = None

    def enter(self, environment):
        """Point HOME and SAYSO_HOME here, through a MonkeyPatch."""
        environment.setenv("HOME", str(self.home))
        environment.setenv("SAYSO_HOME", str(self.home / ".sayso"))
        self.core = self.core or GateCore()
        return self

    def write(self, files, folder=None):
        for name, text in files.items():
            path = (folder or self.project) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if text.startswith("#!"):
                path.chmod(0o755)

    def commit(self, files):
        self.write(files)
        self.git("add", "-f", "--", *files)
        self.git("commit", "-q", "-m", "More", "--", *files)

    def git(self, *arguments):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        subprocess.run(["git", *arguments], cwd=self.project, env=environment, check=True, capture_output=True)

    def action(self, call, session=None):
        """`call` is a command, or a tool's name and arguments."""
        if isinstance(call, str):
            return Action.shell(call.replace("/home/dev", str(self.home)), cwd=self.project, session=session)
        arguments = json.loads(json.dumps(call[1]).replace("/home/dev", str(self.home)))
        return Action.tool(call[0], arguments, cwd=self.project, session=session)

    def check(self, *calls):
        """The decision on the last call, in a session where the allowed ones before it have run."""
        rehearsal = Rehearsal(self.core)
        return [rehearsal.check(self.action(call, "session")) for call in calls][-1]

    def expect(self, verdict, *calls):
        """`stop` stands for ask or deny."""
        decision = self.check(*calls)
        found = [
            f"{ruling.verdict}: {effect.kind} {effect.operation} {effect.scope}: {describe(effect)}"
            for effect, ruling in zip(decision.effects, decision.rulings, strict=True)
        ]
        wanted = ("ask", "deny") if verdict == "stop" else (verdict,)
        assert decision.verdict in wanted, "\n".join([f"expected {verdict} for {calls[-1]!r}", *found])
        return decision
