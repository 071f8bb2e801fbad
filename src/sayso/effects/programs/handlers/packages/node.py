"""npm, pnpm, Yarn, Bun and Composer: their scripts, and the programs that they run."""

from collections.abc import Sequence

from msgspec.structs import replace

from sayso.effects import scripts
from sayso.effects.call import Call
from sayso.effects.packages import installing, node_scripts, tools
from sayso.effects.programs.handlers.packages import common
from sayso.effects.values import Value, joined

_ON_INSTALL = ("preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare")
_ON_PACK = ("prepack", "prepare", "postpack")
_ON_COMPOSER_INSTALL = ("pre-install-cmd", "post-install-cmd", "pre-update-cmd", "post-update-cmd")
_ON_AUTOLOAD = ("pre-autoload-dump", "post-autoload-dump")
# Programs have these names too, but nobody means them.
_USUAL_SCRIPTS = ("test", "install", "build", "format", "fmt", "check", "watch", "serve", "start", "dev")
_SHORT_NAMES = {"t": "test", "tst": "test"}


def install(call: Call) -> None:
    common.add(call)
    if not _ignores_scripts(call):
        for path in {*filter(None, [node_scripts.nearest(call)]), *node_scripts.members(call)}:
            node_scripts.run_hooks(call, path, *_ON_INSTALL)


def remove(call: Call) -> None:
    install(replace(call, operands=[]))


def pack(call: Call) -> None:
    scripts.run_project_code(call, "package.pack", "packs the project")
    for path in _chosen(call) if not _ignores_scripts(call) else ():
        node_scripts.run_hooks(call, path, *_ON_PACK)


def publish(call: Call) -> None:
    """A dry run still runs the scripts."""
    pack(call)
    node_scripts.run_hooks(call, node_scripts.nearest(call), "prepublishOnly", "publish", "postpublish")
    dry_run = call.value("--dry-run")
    if dry_run is None or dry_run.text != "--dry-run" or call.operands:
        call.emit("publish", "package.publish", "remote", "irreversible", detail="publishes the package")


def version(call: Call) -> None:
    scripts.run_project_code(call, "package.version", "shows or changes the project's version")
    for path in _chosen(call) if call.operands else ():
        node_scripts.run_hooks(call, path, "preversion", "version", "postversion")


def run(call: Call) -> None:
    if call.operands:
        node_scripts.run_named(call, _chosen(call), call.operands[0], _passed_on(call.operands[1:]))
    else:
        call.emit("read", "task.list", call.here(), detail="lists the project's scripts")


def run_own_name(call: Call) -> None:
    """`npm test` is `npm run test`."""
    name = _SHORT_NAMES.get(call.command[-1], call.command[-1])
    node_scripts.run_named(call, _chosen(call), Value(name, call.span), _passed_on(call.operands))


def run_anything(call: Call) -> None:
    """The first operand is a script, else a file for Bun, else a program."""
    if not call.operands:
        (install if call.name.startswith("yarn") and not call.command else run)(call)
        return
    first, *rest = call.operands
    rest = _passed_on(rest)
    paths = _chosen(call)
    is_script = any(first.text in node_scripts.names_in(call, path) for path in paths)
    if call.name == "bun" and not is_script and ("." in first.text or "/" in first.text):
        call.output = scripts.run_file(call, first, "shell" if first.text.endswith(".sh") else "javascript", rest)
    elif is_script or first.text in _USUAL_SCRIPTS or not first.known or call.survey.probe.blind:
        node_scripts.run_named(call, paths, first, rest)
    else:
        _run_tool(call, call.operands, provided=True)


def execute(call: Call) -> None:
    """It runs a program of the project's or on the PATH, and downloads nothing."""
    for path in _chosen(call) if _spans_members(call) else [call.cwd + "/"]:
        inner = replace(call, cwd=path.rpartition("/")[0])
        if call.has("-c", "--shell-mode") or call.name.startswith("yarn"):
            _run_line(inner, joined(call.operands, " "))
        elif call.operands:
            _run_tool(inner, call.operands)
        call.output = inner.output


def fetch_and_execute(call: Call) -> None:
    """It runs a package's program, which it downloads unless the project has it."""
    packages = call.values("-p", "--package")
    common.request(call, packages, keeps=False)
    for line in call.values("-c", "--call"):
        _run_line(call, line)
    if not call.operands:
        if not call.has("-c", "--call"):
            call.unknown(f"{call.name} starts a shell")
        return
    first, *rest = call.operands
    entry = common.entry_of("node", first.text)
    is_local = first.text[:1] in (".", "/")
    if not packages and not is_local and not tools.has_node_tool(call, entry):
        if not call.has("--no", "--no-install"):
            installing.request(call, [(entry, first)], "node", keeps=False)
    elif entry != first.text or "dlx" in call.command:
        installing.contact_registry(call)
    program = first if is_local or packages else first.saying(_program_of(entry))
    for path in _chosen(call) if _spans_members(call) else [call.cwd + "/"]:
        inner = replace(call, cwd=path.rpartition("/")[0])
        _run_tool(inner, [program, *rest], provided=not is_local and not call.has("--no", "--no-install"))
        call.output = inner.output


def in_members(call: Call) -> None:
    """`yarn workspace NAME ...` and `yarn workspaces foreach ...` run Yarn again in members' folders."""
    named = call.operands[:1] if call.command == ("workspace",) else []
    for path in node_scripts.members(call, named) or [call.cwd + "/"]:
        replace(call, cwd=path.rpartition("/")[0]).run_command([Value("yarn"), *call.operands[len(named) :]])


def composer_install(call: Call) -> None:
    (common.add if call.command[0] in ("require", "req", "r") else common.sync)(call)
    if not call.has("--no-scripts"):
        node_scripts.run_hooks(call, node_scripts.nearest(call, "composer.json"), *_ON_COMPOSER_INSTALL, *_ON_AUTOLOAD)


def composer_run(call: Call) -> None:
    path = node_scripts.nearest(call, "composer.json")
    if not call.operands:
        call.emit("read", "task.list", call.here(), detail="lists its commands")
        return
    name, *rest = call.operands
    # Composer takes any unambiguous start of its own commands' names.
    if not call.command and name.text not in {*node_scripts.names_in(call, path), "test", "lint"}:
        call.unknown(f"composer {name.shown[:80]} is not a command that Sayso knows", at=name)
    node_scripts.run_named(call, [path] if path else [], name, [each for each in rest if each.text != "--"])


def _passed_on(arguments: list[Value]) -> list[Value]:
    """Some versions drop a leading `--`, which leaves what follows it to be taken for flags."""
    return arguments[1:] if arguments and arguments[0].text == "--" else arguments


def _program_of(package: str) -> str:
    """`@scope/tool` runs `tool`, and `@scope/cli` runs `scope`."""
    scope, _, name = package.lstrip("@").rpartition("/")
    return {"typescript": "tsc", "aws-cdk": "cdk"}.get(name, scope if scope and name in ("cli", "test") else name)


def _run_tool(call: Call, argv: Sequence[Value], *, provided: bool = False) -> None:
    name = argv[0]
    if replaced := tools.replaced_node_tool(call, name.text):
        call.output = scripts.run_file(call, name.saying(replaced), None, argv[1:])
    elif name.known and "/" not in name.text and (provided or tools.has_node_tool(call, name.text)):
        tools.run_tool(call, argv)
    else:
        call.output = call.run_command(argv)


def _run_line(call: Call, line: Value) -> None:
    call.output = call.run_shell(line, variables={tools.IN_SCRIPT: Value("exec")})


def _ignores_scripts(call: Call) -> bool:
    flag = call.value("--ignore-scripts")
    return flag is not None and flag.text in ("--ignore-scripts", "true") and not call.operands


def _filters(call: Call) -> list[Value]:
    return call.values("--workspace", "--filter", "-F", *(["-w"] if call.name in ("npm", "npx") else []))


def _spans_members(call: Call) -> bool:
    return bool(_filters(call)) or call.has("--workspaces", "-ws", "--ws", "-r", "--recursive", "--parallel")


def _chosen(call: Call) -> list[str]:
    """The manifests whose scripts it runs."""
    own = node_scripts.nearest(call)
    paths = node_scripts.members(call, _filters(call)) if _spans_members(call) else []
    if call.has("--workspace-root", "--include-workspace-root", "-T", "--top-level") or (
        call.name == "pnpm" and call.has("-w")
    ):
        top = call.survey.places.workspace
        paths += [f"{top}/package.json", *filter(None, [own])]
    return paths or ([own] if own else [])


def through_corepack(call: Call) -> None:
    call.output = call.run_command([Value(call.command[0], call.span), *call.operands])
