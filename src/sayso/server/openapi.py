"""The OpenAPI document, from the types that the handlers really decode and encode, and from the access table."""

import inspect
from collections.abc import Mapping
from typing import Any, get_args, get_origin

import msgspec
from litestar import Response
from litestar.handlers import HTTPRouteHandler
from litestar.params import ParameterKwarg
from litestar.typing import FieldDefinition
from litestar.utils.sync import AsyncCallable

from sayso.gate.wire import Failure
from sayso.identity.principals import ROLES
from sayso.model.version import VERSION
from sayso.server.access import TABLE

_NOT_PARAMETERS = ("data", "node", "request", "visit")
_OF_THE_CONSOLE = ("GET /sign-in", "GET /static/{file}")
_SCHEMES = {
    "key": {"type": "http", "scheme": "bearer"},
    "key_header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}


def document(handlers: Mapping[str, HTTPRouteHandler]) -> dict[str, Any]:
    schemas = _Schemas()
    paths: dict[str, dict[str, Any]] = {}
    for route, handler in sorted(handlers.items()):
        if not TABLE[route].page and route not in _OF_THE_CONSOLE:
            method, path = route.split()
            paths.setdefault(path, {})[method.lower()] = _operation(route, handler, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sayso", "version": VERSION, "description": "An approval gate for AI agents."},
        "paths": paths,
        "components": {"schemas": schemas.fill(), "securitySchemes": _SCHEMES},
    }


class _Schemas:
    """Hands out empty schemas and fills them in together, so that each type is described once."""

    def __init__(self) -> None:
        self._wanted: list[tuple[Any, dict[str, Any]]] = []

    def of(self, kind: Any, **more: Any) -> dict[str, Any]:
        self._wanted.append((kind, more))
        return more

    def fill(self) -> dict[str, Any]:
        kinds = [kind for kind, _ in self._wanted]
        made, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
        for (_, schema), content in zip(self._wanted, made, strict=True):
            schema |= content
        return components


def _operation(route: str, handler: HTTPRouteHandler, schemas: _Schemas) -> dict[str, Any]:
    summary, _, more = inspect.cleandoc(_function_of(handler).__doc__ or "").partition("\n\n")
    roles, fields = TABLE[route].roles, handler.parsed_fn_signature.parameters
    who = "No key is needed." if roles is None else f"Roles: {', '.join(role for role in ROLES if role in roles)}."
    failure = {"description": "An error.", "content": {"application/json": {"schema": schemas.of(Failure)}}}
    ways: list[dict[str, list[str]]] = [] if roles is None else [{"key": []}]
    ways += [{"key_header": []}] if TABLE[route].api_key_header else []
    ways += [{}] if ways and TABLE[route].open_if_private else []
    operation = {
        "operationId": handler.handler_name,
        "summary": summary,
        "description": f"{more}\n\n{who}".strip(),
        "security": ways,
        "parameters": [_parameter(field, schemas) for name, field in fields.items() if name not in _NOT_PARAMETERS],
        "responses": {str(handler.status_code): _success(handler, schemas), "4XX": failure, "503": failure},
    }
    if "data" in fields:
        shape = fields["data"].annotation
        needed = any(field.required for field in msgspec.structs.fields(shape))
        operation["requestBody"] = {"required": needed, "content": {"application/json": {"schema": schemas.of(shape)}}}
    elif schema := handler.opt.get("body_schema"):
        operation["requestBody"] = {"required": True, "content": {"application/json": {"schema": schema}}}
    return operation


def _function_of(handler: HTTPRouteHandler) -> object:
    return handler.fn.func if isinstance(handler.fn, AsyncCallable) else handler.fn


def _success(handler: HTTPRouteHandler, schemas: _Schemas) -> dict[str, Any]:
    kind = handler.parsed_fn_signature.return_type.annotation
    if get_origin(kind) is Response:
        [kind] = get_args(kind)
    if handler.status_code == 204:
        return {"description": "Done."}
    media = handler.media_type if handler.media_type not in ("", "application/json") else None
    content = {media.partition(";")[0]: {}} if media else {"application/json": {"schema": schemas.of(kind)}}
    if handler.opt.get("may_stream"):
        content["text/event-stream"] = {}
    return {"description": "Done.", "content": content}


def _parameter(field: FieldDefinition, schemas: _Schemas) -> dict[str, Any]:
    given = field.kwarg_definition
    assert isinstance(given, ParameterKwarg), f"say where {field.name} comes from"
    bounds = {"minimum": given.ge, "maximum": given.le, "minLength": given.min_length, "maxLength": given.max_length}
    # Absent is all that a null can mean here.
    kind = next(kind for kind in field.args if kind is not type(None)) if field.is_optional else field.annotation
    return {
        "name": given.name or field.name,
        "in": given.param_type.value,
        "required": not field.has_default,
        "schema": schemas.of(kind, **{name: bound for name, bound in bounds.items() if bound is not None}),
    }
