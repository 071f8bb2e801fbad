"""Reads the dependencies out of a manifest's text.

An entry is a package's name if it comes from the usual registry, in any version. Any other source is spelled out in
the entry, so that changing where a package comes from makes it a new one. Folders of the project are left out.
"""

import ast
import hashlib
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from sayso.effects.packages.names import family_of, normalised

_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*([<>=!~(;][^@/]*|\d[\w.*]*)?")
_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tar(\.\w+)?|gem|conda)$")
_INCLUDE = re.compile(r"(?:-[rc]|--requirement|--constraint)[ =]*(\S+)")
_PLAIN_OPTION = re.compile(
    r"--(pre|prefer-binary|require-hashes|no-index|(no|only)-binary\b.*)|(-e\s*)?\.(/?\w[\w/-]*|/)?(\[.*\])?"
)
_NODE_VERSION = re.compile(r"[\w\s.*^~<>=|+-]*|(workspace|catalog):[^/@]*|\$[\w@/-]+")
_NODE_FOLDER = re.compile(r"((file|link|portal):|\.\.?/)[\w./-]*")
_NODE_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_HOST = re.compile(r"\b[a-z+]+://(?:[^/@\s\"']*@)?([\w.-]+)")
_LOCKED = re.compile(r'^name = "([^"]+)"|node_modules/([^"]+)": \{|://[^/\s]+/(\S+)/-/', re.MULTILINE)
_SOURCE_KEYS = ("git", "url", "file", "index", "source", "registry", "registry-index", "package", "channel")
_PYTHON_LISTS = re.compile(r"(.*-)?(dependencies|requires|packages)|dependency-groups|features")
_PYTHON_SOURCES = re.compile(r"sources?|(extra-)?index(-url|-urls)?|find-links|channels|repositories")
_XML_ELEMENT = re.compile(
    r"<(?:groupId|artifactId|url)>\s*([^<]*?)\s*<|<(?:\w*PackageReference|PackageVersion|Sdk|add)\b[^>]*?"
    r"\b(?:Include|Update|Name|value)\s*=\s*[\"']([^\"']+)|\bSdk\s*=\s*[\"']([^\"'/]+)|<RestoreSources>([^<]*)"
)
# In manifests that are programs, the lines that bring something in.
_CODE_LINE = re.compile(
    r"\b(gem|source|git|github|git_source|plugin|eval_gemfile|add_\w*dependency|id|kotlin|url|uri|maven|from|module|group"
    r"|classpath|\w*[iI]mplementation|\w*[aA]pi|\w*Only|kapt|ksp|annotationProcessor|resolvers|addSbtPlugin)\b"
    r"[\s(:=+{]*\w*\(?[\"']|\.package\(|\{\s*:\w+\s*,|\"\s*%+\s*\"|[\"'][\w.-]+:[\w.-]+(:[^\"']*)?[\"']|://"
)
_QUOTED_VERSION = re.compile(
    r",?\s*(from:|exact:|version|%)?\s*[\"'][\s~><=^!]*\d[\w.+-]*[\"']|:[\d$][\w.+${}-]*(?=[\"'])"
)


def entries_in(path: str, text: str) -> frozenset[str] | None:
    """None if the text cannot be read. A file with no manifest's name is a list of requirements."""
    name = path.rpartition("/")[2]
    reader = next((reader for pattern, reader in _READERS if re.fullmatch(pattern, name)), _requirements)
    try:
        return frozenset((reader if family_of(path) else _requirements)(text))
    except (ValueError, SyntaxError, RecursionError):
        return None


def scripts_in(text: str) -> dict[str, list[str]]:
    """The commands of each script in a package.json or composer.json."""
    try:
        scripts = _table(_table(json.loads(text.lstrip("\ufeff"))).get("scripts"))
    except (ValueError, RecursionError):
        return {}
    return {name: list(_strings(body)) for name, body in scripts.items()}


def includes_in(text: str) -> list[str]:
    """The other files that a list of requirements takes in."""
    return [found[1] for line in _logical_lines(text) if (found := _INCLUDE.fullmatch(line))]


def python_entry(requirement: str) -> str:
    found = _REQUIREMENT.fullmatch(requirement.strip())
    return normalised(found[1]) if found and not _ARCHIVE.search(found[1]) else _without_login(requirement.strip())


def node_entry(name: str, version: str) -> str:
    plain = _NODE_VERSION.fullmatch(version) and not _ARCHIVE.search(version)
    return name if plain else f"{name}@{_without_login(version)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]*@", "", text)


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _logical_lines(text: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip() for line in text.replace("\\\n", "").splitlines())
    return [line for line in lines if line]


def _requirements(text: str) -> Iterator[str]:
    for line in _logical_lines(text):
        if not _PLAIN_OPTION.fullmatch(line) and ("://" in line or not _INCLUDE.fullmatch(line)):
            yield python_entry(line)


def _sourced(name: str, details: object) -> Iterator[str]:
    """The entries for `name = "1.0"` or `name = { git = ... }`."""
    for detail in details if isinstance(details, list) else [details]:
        table = _table(detail)
        sources = [str(table[key]) for key in _SOURCE_KEYS if key in table]
        sources += [detail] if isinstance(detail, str) and "/" in detail else []
        if sources:
            yield f"{name} from {_without_login(' '.join(sources))}"
        elif not table.get("workspace") and not str(table.get("path", "/")).strip(".").lstrip("/")[:1].isalnum():
            yield name


def _python_tables(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if key == "sources" and isinstance(value, dict):
            yield from (entry for name, details in value.items() for entry in _sourced(normalised(name), details))
        elif _PYTHON_SOURCES.fullmatch(key):
            yield from (f"the index {_without_login(text)}" for text in _strings(value))
        elif _PYTHON_LISTS.fullmatch(key):
            grouped = key in ("optional-dependencies", "dependency-groups", "dev-dependencies")
            for name, details in value.items() if isinstance(value, dict) else [("", value)]:
                if not name or (grouped and isinstance(details, list)):
                    listed = details if isinstance(details, list) else []
                    yield from (python_entry(text) for text in listed if isinstance(text, str))
                elif not name.startswith("python_") and name != "python":
                    yield from _sourced(normalised(name), details)
        elif isinstance(value, dict):
            yield from _python_tables(value)


def _python_toml(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    tools = _table(document.get("tool"))
    # These name the project's own packages, which are no dependencies.
    document["tool"] = {name: tools[name] for name in ("uv", "poetry", "pdm", "pixi") if name in tools}
    _table(tools.get("poetry")).pop("packages", None)
    document["tool"]["hatch"] = _table(tools.get("hatch")).get("envs")
    return _python_tables(document)


def _setup_script(text: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword) and re.search(r"requires?$|^dependency_links", node.arg or ""):
            try:
                yield from map(python_entry, _strings(ast.literal_eval(node.value)))
            except (ValueError, TypeError):
                yield f"whatever setup.py computes ({digest(text)})"


def _setup_settings(text: str) -> Iterator[str]:
    lists = re.findall(
        r"^\w+_requires?\s*=(.*(?:\n[ \t].*)*)|^\[options\.extras_require\]((?:\n(?!\[).*)*)", text, re.M
    )
    for required, extras in lists:
        yield from _requirements(required or re.sub(r"(?m)^[\w-]+\s*=", "", extras))


def _conda_environment(text: str) -> Iterator[str]:
    for line in _logical_lines(text):
        if not re.fullmatch(r"(name|prefix):.*|(- )?\w+:", line):
            yield python_entry(line.removeprefix("-").strip(" \"'"))


def _package_json(text: str) -> Iterator[str]:
    document = _table(json.loads(text.lstrip("\ufeff")))
    for table in _NODE_TABLES:
        for name, version in _table(document.get(table)).items():
            if _ARCHIVE.search(str(version)) or not _NODE_FOLDER.fullmatch(str(version)):
                yield node_entry(name, str(version))
    replacements = [
        document.get("overrides"),
        document.get("resolutions"),
        _table(document.get("pnpm")).get("overrides"),
    ]
    yield from (f"the override {_without_login(text)}" for text in _strings(replacements) if node_entry("", text))
    if "://" in (manager := str(document.get("packageManager"))):
        yield _without_login(manager)


def _composer_json(text: str) -> Iterator[str]:
    document = _table(json.loads(text))
    yield from (name.lower() for key in ("require", "require-dev") for name in _table(document.get(key)) if "/" in name)
    yield from (f"the repository {_without_login(text)}" for text in _strings(document.get("repositories")))


def _go_module(text: str) -> Iterator[str]:
    block = ""
    for line in text.splitlines():
        words = [word.strip('"`') for word in re.sub(r"([()]|=>)", r" \1 ", line.partition("//")[0]).split()]
        if words[-1:] in (["("], [")"]) and len(words) <= 2:
            block = words[0] if words[-1] == "(" else ""
        elif words:
            verb, *rest = [block, *words] if block else words
            if verb == "require" and rest:
                yield rest[0]
            elif verb == "replace" and "=>" in rest[:-1] and (new := rest[rest.index("=>") + 1])[:1] != ".":
                yield new


def _cargo_tables(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if key.endswith("dependencies") or key == "replace":
            yield from (entry for name, details in _table(value).items() for entry in _sourced(name, details))
        elif key == "patch":
            for patches in _table(value).values():
                yield from _cargo_tables({"replace": patches})
        elif isinstance(value, dict):
            yield from _cargo_tables(value)


def _pubspec(text: str) -> Iterator[str]:
    for section in re.findall(r"^\w*dependenc\w+:(.*(?:\n(?:[ \t#].*)?)*)", text, re.MULTILINE):
        for line in _logical_lines(section):
            name, _, rest = line.partition(":")
            yield _without_login(line) if "/" in rest or "{" in line else name


def _lock(text: str) -> Iterator[str]:
    yield from (f"the registry {host}" for host in _HOST.findall(text))
    yield from ("the locked " + "".join(groups) for groups in _LOCKED.findall(text))


def _settings(text: str) -> Iterator[str]:
    """Any setting may name a registry or a program. It may hold a token too, so only its digest is kept."""
    return (f"a setting ({digest(line)})" for line in _logical_lines(text))


def _code(text: str) -> Iterator[str]:
    for line in _logical_lines(text):
        if not line.startswith(("//", "*")) and _CODE_LINE.search(line):
            gem = re.fullmatch(
                r"(?:gem|\w+\.add_\w*dependency)[ (]*[\"']([\w.-]+)[\"'](?!.*(git|source|path|;)).*", line
            )
            yield gem[1] if gem else _without_login(_QUOTED_VERSION.sub("", line))


_READERS: list[tuple[str, Callable[[str], Iterator[str]]]] = [
    (r".*\.(txt|in)", _requirements),
    (r".*[.-]lock(\.\w+)?", _lock),
    (r"pyproject\.toml|Pipfile|(pixi|hatch)\.toml", _python_toml),
    (r"setup\.py", _setup_script),
    (r"setup\.cfg", _setup_settings),
    (r"(environment|conda).*", _conda_environment),
    (r"package\.json", _package_json),
    (r"composer\.json", _composer_json),
    (r"go\.(mod|work)", _go_module),
    (r"Cargo\.toml", lambda text: _cargo_tables(tomllib.loads(text))),
    (r"pubspec.*", _pubspec),
    (
        r".*(\.xml|proj|\.props|\.[cC]onfig)",
        lambda text: (_without_login("".join(each)) for each in _XML_ELEMENT.findall(text)),
    ),
    (r"Gemfile|.*\.(rb|gemspec|gradle|kts|sbt|exs|swift|versions\.toml)", _code),
    (r".*", _settings),
]
