"""`gh api` and `glab api`, by method, endpoint and GraphQL operation."""

import json
import re
from urllib.parse import unquote

from msgspec.structs import replace

from sayso.effects.call import Call
from sayso.effects.files import reading
from sayso.effects.programs.handlers.forges import output
from sayso.effects.programs.handlers.forges.commands import attach_field
from sayso.effects.programs.handlers.forges.destination import destination_of, emit
from sayso.effects.programs.handlers.forges.graphql import only_queries
from sayso.effects.values import HOLE, Value, secret, shown
from sayso.model.effect import Kind

_GRAPHQL = re.compile(r"(https://[^/?#]+)?/?(api/)?graphql")
_REPOSITORY = re.compile(r"/?(?:repos/([^/{:]+/[^/?]+)|projects/([^/:?]+))")
_HOLDS_CREDENTIALS = {
    "github": re.compile(r"/secret-scanning/alerts"),
    "gitlab": re.compile(r"/(variables|triggers|secure_files/.*/download|terraform/state)\b|\bciVariables\b"),
}
_METHOD_OVERRIDE = re.compile(r"(?i)method-override|x-http-method|(^|[?&])_method=")
# These answer with a file's own JSON, in which any field can hold anything.
_RAW_CONTENT = re.compile(r"://|/(contents|readme|assets|blobs|logs)\b|\0")


def api(call: Call) -> None:
    endpoint = call.operands[0] if call.operands else Value("")
    place = destination_of(call)
    if endpoint.text[:1] == HOLE:
        place = replace(place, host=HOLE, stranger=True)
    elif named := _REPOSITORY.match(endpoint.text):
        place = replace(place, repository=shown(unquote(named[1] or named[2]))[:200])
    output.check_filters(call)
    documents = _documents(call)
    method, path = _method(call, endpoint), endpoint.shown.partition("?")[0][:200]
    is_graphql = _GRAPHQL.fullmatch(endpoint.text) is not None
    if is_graphql and not (all(map(only_queries, documents)) and method in ("GET", "POST")):
        emit(call, place, "write", "api.graphql.mutation", "sends a GraphQL mutation, or a text that may be one")
    elif is_graphql or method in ("GET", "HEAD"):
        asked = unquote(" ".join(["/" + endpoint.text, *documents]))
        reveals = _HOLDS_CREDENTIALS[place.forge].search(asked) is not None
        emit(call, place, "read", "api.graphql.query" if is_graphql else "api.get", f"reads {path}", secret=reveals)
        if reveals:
            call.consumed |= {secret(path)}
        elif not (is_graphql or _RAW_CONTENT.search(endpoint.text)):
            output.narrow(call, place.host)
    elif method == "DELETE":
        emit(call, place, "delete", "api.delete", f"deletes {path}", "irreversible")
    elif method == "POST":
        emit(call, place, "publish", "api.post", f"posts to {path}", public=_is_gist(path))
    elif method in ("PUT", "PATCH"):
        kind: Kind = "publish" if _is_gist(path) else "write"
        emit(call, place, kind, f"api.{method.lower()}", f"changes {path}", public=_is_gist(path))
    else:
        emit(call, place, "unknown", "api.request", f"calls {path} with a method that is not known", "unknown")


def _method(call: Call, endpoint: Value) -> str:
    headers, fields = call.values("-H", "--header"), call.values("-f", "--raw-field", "-F", "--field", "--form")
    if any(_METHOD_OVERRIDE.search(value.text) for value in (endpoint, *headers, *fields)):
        return HOLE
    if any(HOLE in header.text.partition(":")[0] for header in headers):
        return HOLE
    method = call.value("-X", "--method")
    return method.text.upper() if method else "POST" if fields or call.has("--input") else "GET"


def _documents(call: Call) -> list[str]:
    """Read the files that it sends, and return every text that may be its GraphQL query."""
    documents = []
    typed = call.values("-F", "--field", "--form")
    for field in (*typed, *call.values("-f", "--raw-field")):
        file = attach_field(call, field) if field in typed else None
        name, _, text = field.text.partition("=")
        if name == "query":
            documents += _contents(call, file) if file else [text]
        elif not field.saying(name).known or name.startswith("query["):
            documents.append(HOLE)
    for body in call.values("--input"):
        reading.read(call, body, whole=False)
        documents += map(_query_in, _contents(call, body))
    return documents


def _contents(call: Call, file: Value) -> list[str]:
    if file.text == "-":
        return [call.stdin.text]
    path = call.path(file)
    return [version.text for version in (call.survey.disk.versions(path) if path else ())] or [HOLE]


def _query_in(body: str) -> str:
    try:
        pairs = json.loads(body, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return HOLE
    queries = [value for key, value in pairs if key == "query"] if isinstance(pairs, tuple) else []
    return queries[0] if len(queries) == 1 and isinstance(queries[0], str) else HOLE


def _is_gist(path: str) -> bool:
    return re.search(r"(^|/)(gists|snippets)(/|$)", path) is not None
