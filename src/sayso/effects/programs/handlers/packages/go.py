"""The go command."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from sayso.effects import scripts
from sayso.effects.call import Call
from sayso.effects.files import writing
from sayso.effects.packages import installing, manifests, tools
from sayso.effects.values import HOLE, LOCAL, NAME, Value
from sayso.effects.world.places import within

_IMPORTS = re.compile(r"\bimport\b\s*(\((?://.*|[^)])*\)|[^\n;]*)")
_QUOTED = re.compile(r'["`]([^"`\s]+)["`]')
_DIRECTIVE = re.compile(r"^//go:generate[ \t]+(.*)", re.MULTILINE)
_RUNS_A_PROGRAM = re.compile(r"extld|extar|-toolexec|plugin|-wrapper|(^|[\s=])(-o|-B|-tmpdir|-\w*profile|@)")
# A program that imports nothing else can only compute and print.
_PURE_PACKAGE = re.compile(
    r"(bufio|bytes|cmp|container|context|crypto|encoding|errors|fmt|hash|html|iter|log|maps|math|net/url|path|reflect"
    r"|regexp|runtime|slices|sort|strconv|strings|sync|time|unicode)(/(?!tls|syslog|filepath)\w+)*|io"
)
_FOLDERS = {"GOPATH": "~/go", "GOMODCACHE": "~/go/pkg/mod", "GOCACHE": "~/.cache/go-build", "GOROOT": "/usr/local/go"}
_WORDS = ("GOOS", "GOARCH", "GOHOSTOS", "GOHOSTARCH", "GOVERSION", "CGO_ENABLED")


def build(call: Call) -> None:
    installing.check_manifests(call, "go")
    for flags in call.values("-ldflags", "-gcflags", "-asmflags", "-gccgoflags"):
        # Stamping a version with `-X name=$(...)` is routine, and says nothing of flags.
        text = re.sub(rf"""-X[ =]*['"]?[\w./{NAME}-]+=\S*|-extldflags[ =]['"]?-static['"]?(?=\s|$)""", "", flags.text)
        if HOLE in text or _RUNS_A_PROGRAM.search(text):
            call.unknown("go is given tool flags that may run a program or write a file", at=flags)
    for wrapper in call.values("-exec", "-toolexec"):
        call.run_shell(wrapper.saying(wrapper.text + ' "$@"'), None)
    if any(mode.text not in ("readonly", "vendor") for mode in call.values("-mod")):
        _check_imports(call)


def tidy(call: Call) -> None:
    installing.install_declared(call, "go")
    _check_imports(call)


def get(call: Call) -> None:
    tidy(call)
    for value in call.operands:
        if not value.text.endswith("@none"):
            _request(call, value)


def download(call: Call) -> None:
    installing.install_declared(call, "go")
    for value in call.operands:
        _request(call, value)


def install(call: Call) -> None:
    build(call)
    for value in call.operands:
        _request(call, value)
    folder = call.variable("GOBIN") or Value(_folder(call, "GOPATH") + "/bin", call.span)
    scope = call.survey.places.scope(path) if (path := call.path(folder)) else "unknown"
    call.emit("write", "package.install", scope, target=path, detail=f"installs programs in {folder.shown}")


def run(call: Call) -> None:
    build(call)
    if not call.operands:
        return
    first = call.operands[0]
    files = []
    for value in call.operands:
        if not value.text.endswith(".go"):
            break
        files.append(value)
    arguments = call.operands[len(files) or 1 :]
    name = _program_of(first.text)
    if not first.known:
        call.unread_code(first, "a package")
    elif files or first.text[:1] in (".", "/"):
        for value in files or [first]:
            _check_sources(call, value)
        tools.run_own_program(call, name, arguments)
    else:
        _request(call, first)
        if _is_in(first.text, _own_modules(call)):
            tools.run_own_program(call, name, arguments)
        else:
            tools.run_tool(call, [first.saying(name), *arguments])


def tool(call: Call) -> None:
    """Tools that do not come with Go are those that go.mod lists."""
    build(call)
    if not call.operands:
        call.emit("read", "go.tool", "system", detail="lists Go's tools")
        return
    name = _program_of(call.operands[0].text)
    listed = any(re.search(rf"/{re.escape(name)}(/v\d+)?\s", text) for text in _module_texts(call))
    if call.operands[0].known and (listed or call.survey.catalogue.program(name)):
        tools.run_tool(call, [call.operands[0].saying(name), *call.operands[1:]])
    else:
        call.unknown(f"go tool {call.operands[0].shown[:80]} is not a tool that Sayso knows", at=call.operands[0])


def generate(call: Call) -> None:
    """The directives in files that the session wrote are its own commands."""
    build(call)
    for path, text in _written_sources(call):
        if HOLE in text:
            call.unread_code(Value(HOLE, call.span), f"directives in {call.survey.places.short(path)}")
        folder, _, name = path.rpartition("/")
        for directive in _DIRECTIVE.findall(text) if path not in call.survey.running else ():
            with call.survey.inside(call.span, name=call.survey.places.short(path), path=path, lenient=False):
                variables = {"GOFILE": Value(name), "GOPACKAGE": Value(NAME)}
                replace(call, cwd=folder).run_shell(Value(directive, call.span), variables=variables)


def edit(call: Call) -> None:
    for value in call.values("-require", "-tool", "-replace"):
        _request(call, value.saying(value.text.rpartition("=")[2]))
    for file in call.operands:
        writing.open_for_writing(call, file, "edit")


def environment(call: Call) -> None:
    """It prints Go's defaults. If a user has moved them, they are still folders outside the project."""
    if len(call.operands) != 1 or call.flags:
        return
    name = call.operands[0].text
    if name in _FOLDERS:
        call.output = Value(_folder(call, name) + "\n", None, frozenset({LOCAL}))
    elif name in _WORDS and name not in call.variables:
        call.output = Value(NAME + "\n")
    elif name == "GOMOD" and (path := next(_module_files(call), None)):
        call.output = Value(path + "\n", None, frozenset({LOCAL}))


def listing(call: Call) -> None:
    """Import paths and folders never start with a dash, though a template of one's own may."""
    build(call)
    if call.has("-u", "-versions") or any("@" in value.text for value in call.operands):
        installing.contact_registry(call)
    if not call.has("-json") and all(
        re.fullmatch(r"(\{\{[^\"`{}]*\}\}|[ /.])*", each.text) for each in call.values("-f")
    ):
        call.output = Value(HOLE, None, frozenset({LOCAL}))


def _folder(call: Call, name: str) -> str:
    given = call.variable(name)
    if given is None and name == "GOMODCACHE":
        return _folder(call, "GOPATH") + "/pkg/mod"
    return given.text if given and given.text else _FOLDERS[name].replace("~", call.survey.places.home)


def _program_of(package: str) -> str:
    path = re.sub(r"(/v\d+|(/|^)main\.go|\.go|/)$", "", package.partition("@")[0])
    return path.rpartition("/")[2].strip(".") or "the project's program"


def _module_files(call: Call) -> Iterator[str]:
    return (path for path in manifests.manifests_around(call, "go") if path.endswith("/go.mod"))


def _module_texts(call: Call) -> list[str]:
    return [version.text for path in _module_files(call) for version in call.survey.disk.versions(path)]


def _own_modules(call: Call) -> list[str]:
    return [name for text in _module_texts(call) for name in re.findall(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)]


def _is_in(package: str, modules: Iterable[str]) -> bool:
    return any(within(package, module) for module in modules)


def _is_known(call: Call, package: str) -> bool:
    """The standard library, the project's own packages, and those of the modules that it requires."""
    if "." not in package.partition("/")[0] or package[:1] == ".":
        return True
    return _is_in(package, [*_own_modules(call), *manifests.declared(call, "go")])


def _request(call: Call, value: Value) -> None:
    package = value.text.partition("@")[0]
    if HOLE in package or not _is_known(call, package):
        installing.request(call, [(package, value)], "go", keeps=call.command[0] in ("get", "mod"))


def _imports_in(text: str) -> list[str]:
    head = re.split(
        r"^(?:func|type|var|const)\b", re.sub(r"(?s)//[^\n]*|/\*.*?\*/", " ", text), maxsplit=1, flags=re.M
    )[0]
    return [package for block in _IMPORTS.findall(head) for package in _QUOTED.findall(block)]


def _written_sources(call: Call) -> list[tuple[str, str]]:
    survey = call.survey
    root = next(_module_files(call), call.cwd + "/").rpartition("/")[0]
    paths = [path for path in survey.memory.inside("written", root) if path.endswith(".go")]
    return [(path, version.text) for path in paths for version in survey.disk.versions(path)]


def _check_imports(call: Call) -> None:
    """Go adds a module for any import that has none, so an import that the session wrote is a request for one."""
    for path, text in _written_sources(call):
        inner = replace(call, cwd=path.rpartition("/")[0])
        for package in _imports_in(text):
            if not _is_known(inner, package):
                name = call.survey.places.short(path)
                installing.add(call, package, detail=f"adds {package}, which this session imported in {name}")
                for module in _module_files(inner):
                    manifests.note_installed(call, module, [package])


def _check_sources(call: Call, value: Value) -> None:
    """A program that the session made up is no part of the project, and Go is a language that is not read."""
    survey, path = call.survey, call.path(value)
    if path is None:
        return
    if (
        value.text.endswith(".go")
        or survey.places.scope(path) != "workspace"
        or survey.memory.recall_around("foreign", path)
    ):
        scripts.sources_of(call, value)
    written = [each for each in survey.memory.inside("written", path) if path in (each, each.rpartition("/")[0])]
    for file in written:
        if file.endswith(".go") and not file.endswith("_test.go") and survey.memory.recall_around("created", file):
            for version in survey.disk.versions(file):
                is_program = not version.known or re.search(r"\bfunc\s+(main|init)\b", version.text)
                if is_program and not (version.known and all(map(_PURE_PACKAGE.fullmatch, _imports_in(version.text)))):
                    with survey.inside(None, lenient=False):
                        call.unread_code(Value(HOLE, value.span, version.taint), survey.places.short(file))
