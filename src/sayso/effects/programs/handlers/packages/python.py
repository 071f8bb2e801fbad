"""pip, uv and their kin."""

import re
import tomllib
from collections.abc import Iterator, Sequence

from sayso.effects import scripts
from sayso.effects.call import Call
from sayso.effects.packages import formats, installing, manifests, tools
from sayso.effects.programs.handlers.packages import common
from sayso.effects.values import Value

# Every environment has these, and keeping them current adds nothing.
_INSTALLERS = ("pip", "setuptools", "wheel")
_UNKNOWN_COMMAND = '"$task"'
_INLINE_METADATA = re.compile(r"^# /// script\s*\n((?:#.*\n)+?)# ///", re.MULTILINE)


def install(call: Call) -> None:
    installing.contact_registry(call)
    scripts.run_project_code(call, "package.install", "installs the project's dependencies")
    wanted = [*call.operands, *call.values("-e", "--editable")]
    common.request(call, [value for value in wanted if formats.python_entry(value.text) not in _INSTALLERS])
    if any(value.text[:1] in (".", "/") for value in wanted) or call.has("--group"):
        _check_setup_script(call)
        common.build(call)


def uninstall(call: Call) -> None:
    """pip may be working on the system's Python, where only the project's own dependencies are easy to put back."""
    known = manifests.declared_python(call) | set(_own_names(call))
    scripts.run_project_code(call, "package.remove", "removes packages")
    for value in call.operands:
        if formats.python_entry(value.text) not in known:
            detail = f"removes {value.shown[:80]}, which the project does not declare"
            call.emit("delete", "package.remove", "system", "recoverable", target=value.shown, detail=detail, at=value)


def from_lists(call: Call) -> None:
    """The operands are lists of requirements."""
    common.sync(call)
    for file in call.operands or [Value("requirements.in"), Value("requirements.txt")]:
        installing.check_requirements(call, file)


def build_package(call: Call) -> None:
    common.build(call)
    _check_setup_script(call)


def uv_run(call: Call) -> None:
    _request_extras(call)
    if not call.has("--no-sync", "--no-project"):
        common.build(call)
    argv = call.operands
    if argv and call.has("-m", "--module"):
        argv = [Value("python"), Value("-m"), *argv]
    elif argv and "://" in argv[0].text:
        installing.add(call, argv[0].shown, argv[0])
    elif argv and (call.has("-s", "--script") or argv[0].text.endswith((".py", ".pyw")) or argv[0].text == "-"):
        _check_inline_metadata(call, argv[0])
        argv = [Value("python"), *argv]
    _run(call, argv)


def run(call: Call) -> None:
    common.build(call)
    argv = call.operands
    _run(call, [Value("python"), *argv] if argv and argv[0].text.endswith(".py") else argv)


def run_once(call: Call) -> None:
    """It fetches a tool into an environment of its own, and runs it."""
    installing.contact_registry(call)
    _request_extras(call)
    if call.operands:
        tool, *arguments = call.operands
        name = common.entry_of("python", tool.text)
        if name != "python" or call.has("--from", "--spec"):
            common.request(call, call.values("--from", "--spec") or [tool], keeps=False)
        tools.run_tool(call, [tool.saying(name), *arguments])


def _run(call: Call, argv: Sequence[Value]) -> None:
    name = argv[0].text if argv else ""
    tasks = [task for document in _projects(call) for task in _tasks(document, call.name, name)]
    for task in tasks:
        if f"task#{name}" not in call.survey.running:
            with call.survey.inside(call.span, name=f"the script {name}", path=f"task#{name}", lenient=False):
                call.run_shell(Value(re.sub(r"\{args(:[^}]*)?\}", "", task) + ' "$@"', call.span), argv[1:])
    if tasks:
        scripts.run_project_code(call, "task.run", f"runs the script {name}")
    elif not call.survey.catalogue.program(name) and any(
        name in _at(document, *keys)
        for document in _projects(call)
        for keys in (("project", "scripts"), ("tool", "poetry", "scripts"))
    ):
        _run_entry_point(call, argv)
    else:
        common.run_among_dependencies(call, argv)


def _run_entry_point(call: Call, argv: Sequence[Value]) -> None:
    if any(manifests.is_changed(call, f"{folder}/pyproject.toml") for folder in manifests.folders_around(call)):
        call.unknown(f"runs {argv[0].text}, an entry point of a manifest that this session changed", at=argv[0])
    tools.run_own_program(call, argv[0].text, argv[1:])


def _tasks(document: dict[str, object], program: str, name: str) -> list[str]:
    """The commands of a script that this program's part of the manifest defines."""
    environment, _, script = name.rpartition(":")
    tables: dict[str, list[tuple[str, ...]]] = {
        "pdm": [("tool", "pdm", "scripts")],
        "hatch": [("tool", "hatch", "envs", environment or "default", "scripts")],
        "pipenv": [("scripts",)],
        "pixi": [("tasks",), ("tool", "pixi", "tasks")],
    }
    commands = []
    for keys in tables.get(program, ()):
        table = _at(document, *keys)
        for task in (table[key] for key in (f"pre_{script}", script, f"post_{script}") if key in table):
            # A task with more than a command, such as dependencies or a function to call, is left unknown.
            if isinstance(task, dict) and set(task).difference(("help", "description")) in ({"cmd"}, {"shell"}):
                task = task.get("cmd") or task.get("shell")
                task = task if isinstance(task, str) else None
            steps: list[object] = task if isinstance(task, list) else [task]
            commands += [step if isinstance(step, str) else _UNKNOWN_COMMAND for step in steps]
    return commands


def _projects(call: Call) -> Iterator[dict[str, object]]:
    for folder in manifests.folders_around(call):
        for name in ("pyproject.toml", "Pipfile", "pixi.toml"):
            for version in call.survey.disk.versions(f"{folder}/{name}"):
                try:
                    yield tomllib.loads(version.text)
                except ValueError:
                    continue


def _at(document: dict[str, object], *keys: str) -> dict[str, object]:
    for key in keys:
        inner = document.get(key)
        document = inner if isinstance(inner, dict) else {}
    return document


def _own_names(call: Call) -> Iterator[str]:
    names = (_at(document, "project").get("name") for document in _projects(call))
    return (formats.python_entry(name) for name in names if isinstance(name, str))


def _request_extras(call: Call) -> None:
    for interpreter in call.values("-p", "--python"):
        if (path := call.path(interpreter)) and manifests.is_changed(call, path):
            scripts.run_file(call, interpreter, None, ())
    listed = call.values("--with", "-w", "--with-editable")
    extras = [value.saying(text) for value in listed for text in re.split(r",(?=\s*[A-Za-z])(?![^\[]*\])", value.text)]
    common.request(call, extras, keeps=False)


def _check_setup_script(call: Call) -> None:
    for path in manifests.changed_manifests(call, "python"):
        if path.endswith("/setup.py"):
            scripts.run_file(call, Value(path, call.span), "python", ())


def _check_inline_metadata(call: Call, script: Value) -> None:
    """A script may list its own dependencies in a comment."""
    path = None if script.text == "-" else call.path(script)
    for version in call.survey.disk.versions(path) if path else [call.stdin]:
        block = _INLINE_METADATA.search(version.text)
        if block and not (path and scripts.is_committed(call, path)):
            entries = formats.entries_in("/pyproject.toml", re.sub(r"(?m)^# ?", "", block[1]))
            for entry in sorted((entries if entries is not None else {script.shown}) - manifests.declared_python(call)):
                installing.add(call, entry, script)
