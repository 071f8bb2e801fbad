"""Programs that come with a project's dependencies, and that Sayso has no description for."""

import re
from collections.abc import Sequence

from sayso.effects import scripts
from sayso.effects.call import Call
from sayso.effects.files import reading
from sayso.effects.packages import manifests
from sayso.effects.recipes.names import sounds_harmful
from sayso.effects.values import COMPUTED, Value

# Set by npm and its kin for a script, whose PATH starts with the project's node_modules/.bin.
IN_SCRIPT = "npm_lifecycle_event"

_WORD = re.compile(r"(--)?[A-Za-z][\w:-]*")
_INLINE_FLAG = re.compile(r"-e|--(eval|exec|command|call|print)(=.*)?")
_DELETES = re.compile(r"(^|[-/])(rm|rimraf|del|delete|remove|trash|kill|fkill|shx)($|-)")
_PACKAGE_OF = {
    "tsc": "typescript", "tsserver": "typescript", "playwright": "@playwright/test", "biome": "@biomejs/biome",
    "ng": "@angular/cli", "nest": "@nestjs/cli", "babel": "@babel/cli", "swc": "@swc/cli",
    "svelte-kit": "@sveltejs/kit",
    "changeset": "@changesets/cli", "commitlint": "@commitlint/cli", "docusaurus": "@docusaurus/core", "cdk": "aws-cdk",
    "vue-cli-service": "@vue/cli-service", "run-s": "npm-run-all", "run-p": "npm-run-all", "nuxi": "nuxt",
}  # fmt: skip


def says_harm(name: str, arguments: Sequence[Value]) -> bool:
    """`cli deploy` does. `test deploy` and `build --release` do not."""
    words = [argument.text for argument in arguments if _WORD.fullmatch(argument.text)]
    return sounds_harmful(name) or (sounds_harmful(" ".join(words)) and sounds_harmful(" ".join([name, *words])))


def warn(call: Call, what: str, at: Value | None = None) -> None:
    """Committed code is no excuse here: the name is all that is known, and it is alarming."""
    with call.survey.inside(None, lenient=False):
        call.unknown(f"runs {what[:120]}, which by its name may deploy, publish or destroy", "task.unread", at)


def run_own_program(call: Call, name: str, arguments: Sequence[Value]) -> None:
    """It runs code of the project that cannot be read, so its name and arguments are all there is to judge."""
    scripts.run_project_code(call, "code.run", f"runs {name[:80]}")
    if says_harm(name, arguments):
        warn(call, " ".join([name, *(argument.shown for argument in arguments)]))
    for argument in arguments:
        file = argument.saying(argument.text.rpartition("=")[2])
        if (path := call.path(file)) and call.survey.is_secret(path) and call.survey.disk.exists(path):
            reading.read(call, file, whole=False)


def run_tool(call: Call, argv: Sequence[Value]) -> None:
    """It runs a program that a dependency provides."""
    name, survey = argv[0].text, call.survey
    if survey.catalogue.program(name):
        call.output = call.run_command(argv)
        return
    run_own_program(call, name, argv[1:])
    if _DELETES.search(name):
        call.unknown(f"runs {name[:80]}, which by its name deletes or kills", "program.unknown", argv[0])
    for argument in argv[1:]:
        if doubt := _doubt_about(call, argument):
            call.unknown(f"{name[:80]} is not a program that Sayso knows, and is given {doubt}", at=argument)


def has_node_tool(call: Call, name: str) -> bool:
    """Whether the project declares or has installed this package or program."""
    if is_installed(call, f"node_modules/.bin/{name}"):
        return True
    return not manifests.declared(call, "node").isdisjoint([name, _PACKAGE_OF.get(name, name)])


def is_installed(call: Call, relative: str) -> bool:
    if call.survey.probe.blind:
        return False
    paths = [f"{folder}/{relative}" for folder in manifests.folders_around(call)]
    return any(call.survey.disk.mode(path) and not manifests.is_changed(call, path) for path in paths)


def replaced_node_tool(call: Call, name: str) -> str | None:
    """The file that the session has put where a package's program is looked for."""
    paths = (f"{folder}/node_modules/.bin/{name}" for folder in manifests.folders_around(call))
    memory = call.survey.memory
    return next((path for path in paths if memory.recall("written", path) is not None or path in memory.links), None)


def run_script_command(call: Call) -> bool:
    """Follow a package script's command that has no description, if it is one of the project's tools."""
    if replaced_node_tool(call, call.name) or not (call.survey.lenient or has_node_tool(call, call.name)):
        return False
    run_tool(call, [call.program, *call.args])
    return True


def _doubt_about(call: Call, argument: Value) -> str | None:
    survey, text = call.survey, argument.text
    if not argument.known:
        return (
            "text that is not known in advance"
            if COMPUTED in argument.taint or "/" in text or text[:1] == "\0"
            else None
        )
    if _INLINE_FLAG.fullmatch(text) or re.search(r"[\s;]", text):
        return "what may be code"
    if "://" in text:
        return None if re.search(r"://(localhost|127\.0\.0\.1)(:\d+)?(/|$)", text) else "an address"
    path = call.path(argument.saying(text.rpartition("=")[2] or "."))
    if path is None or survey.places.scope(path) not in ("workspace", "temp") or "/.git/" in path + "/":
        return "a path beyond the project's files"
    if text in ("rm", "sh", "bash", "sudo", "git", "curl", "node", "python", "npm"):
        return "what may be a command"
    return None
