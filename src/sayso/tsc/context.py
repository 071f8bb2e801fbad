"""Reads a context: its fields, their one spelling, and the hash of that spelling."""

import hashlib
import json
import re
import unicodedata
from typing import Any, get_args

from msgspec import Struct

from sayso.model.effect import DataClass
from sayso.model.envelope import Provenance
from sayso.model.errors import InvalidInput
from sayso.model.text import without_repeats

Context = dict[str, Any]

VERSION = "2.0"
CLASSES: tuple[str, ...] = (*get_args(DataClass), "unknown")
_SURROGATE = re.compile("[\ud800-\udfff]")


class InvalidContext(InvalidInput):
    """`code` is the contract's, and `pointer` names the field. The value is never quoted: it may be content."""

    def __init__(self, code: str, pointer: str, complaint: str) -> None:
        self.code, self.pointer = code, pointer or "/"
        super().__init__(f"the context is not valid at {self.pointer}: {complaint}")

    @property
    def status(self) -> int:
        return 400 if self.code in ("malformed", "unsupported_version") else 422


class _Text(Struct, frozen=True):
    longest: int
    lower: bool = False


class _Choice(Struct, frozen=True):
    values: tuple[str, ...]


class _Set(Struct, frozen=True):
    item: _Text | _Choice
    most: int


class _Object(Struct, frozen=True):
    """Faults are found in the order of `fields`. Only the reference fills in a default for a `needed` one."""

    fields: dict[str, "_Shape"]
    defaults: dict[str, Any] = {}
    needed: str | None = None


# An `int` is a count, a `float` is a ratio, and a `dict` is any object.
_Shape = _Text | _Choice | _Set | _Object | type


def _one_of(values: str) -> _Choice:
    return _Choice(tuple(values.split()))


_TIER = _one_of("trusted verified unverified unknown")
_LABEL = _Text(128, lower=True)
_SCOPES = _Set(_LABEL, 64)
_REQUIRED = ("subject", "action", "provenance")
_VERSION = _Text(16)
_FIELDS: dict[str, _Shape] = {
    "tsc_version": _VERSION,
    "subject": _Object(
        {
            "kind": _one_of("agent human service unknown"),
            "id": _Text(256),
            "framework": _one_of("langchain crewai autogen ag2 mcp openai_assistants raw other unknown"),
            "trust_tier": _TIER,
        },
        {"kind": "unknown", "trust_tier": "unknown"},
        "kind",
    ),
    "action": _Object(
        {
            "kind": _one_of(
                "tool_call http_request data_read data_write data_egress message_post payment code_exec file_access"
                " other"
            ),
            "operation": _Text(128),
            "intent": _Text(2000),
        },
        {"kind": "other"},
        "kind",
    ),
    "provenance": _Object(
        {
            "source": _Choice(get_args(Provenance)),
            "as_of": _Text(40),
            "attestation": _Object(
                {"method": _one_of("none signed oauth_introspection mtls"), "verified": bool},
                {"method": "none", "verified": False},
            ),
            "evidence_refs": _Set(_LABEL, 32),
        },
        {"source": "client_asserted"},
        "source",
    ),
    "policy": _Object({"id": _Text(128), "version": _Text(32)}),
    "target": _Object(
        {
            "kind": _one_of("endpoint domain contract account file dataset recipient tool service other unknown"),
            "identifier": _Text(512),
            "domain": _Text(253, lower=True),
            "trust_tier": _TIER,
        },
        {"trust_tier": "unknown"},
    ),
    "tool": _Object(
        {
            "id": _Text(256),
            "capability_class": _one_of("read write network exec financial admin comms filesystem other"),
            "requested_scopes": _SCOPES,
            "granted_scopes": _SCOPES,
        }
    ),
    "permissions": _Object({"requested": _SCOPES, "granted": _SCOPES, "policy_required": _SCOPES}),
    "data": _Object(
        {
            "classes": _Set(_Choice(CLASSES), 16),
            "egress": _Object({"to": _Text(512), "destination_trust": _TIER}, {"destination_trust": "unknown"}),
        }
    ),
    "signals": _Object(
        {
            "prompt_injection": _Object({"suspected": bool, "patterns": _Set(_LABEL, 32), "sample_ref": _Text(128)}),
            "domain_age_days": int,
            "engagement_ratio": float,
            "scam_keyword_count": int,
            "onchain": dict,
        }
    ),
    "client_request_id": _Text(128),
}
_JSON_TYPES: dict[type, str] = {bool: "boolean", int: "integer", float: "number", dict: "object"}


def parse(body: bytes) -> Any:
    """NaN gets through, so that the fault can name its field."""
    try:
        return json.loads(body.decode("utf-8-sig"), object_pairs_hook=without_repeats)
    except (ValueError, RecursionError):
        raise InvalidContext("malformed", "/", "send one JSON object in UTF-8, with no key twice") from None


def normalised(given: Any, *, strict: bool = False) -> Context:
    """Raises the first fault. `strict` adds what the contract's documents demand and its reference lets by."""
    if not isinstance(given, dict):
        raise InvalidContext("malformed", "/", "send one JSON object")
    _check_known(given, _FIELDS, "")
    version = "" if given.get("tsc_version") is None else _read(_VERSION, given["tsc_version"], "/tsc_version", strict)
    if not (re.fullmatch(r"2\.[0-9]+", version) if strict else version.startswith("2.")):
        raise InvalidContext("unsupported_version", "/tsc_version", f'send "{VERSION}"')
    context: Context = {}
    for name, shape in _FIELDS.items():
        if name in given:
            context[name] = _read(shape, given[name], f"/{name}", strict)
        elif name in _REQUIRED:
            raise InvalidContext("missing_required", f"/{name}", "this object is required")
    if "domain" in context.get("target", {}):
        context["target"]["domain"] = context["target"]["domain"].rstrip(".")
    _check_encodable(_hashed(context), "")
    return context


def hash_of(context: Context) -> str:
    """The `input_snapshot_hash` of a normalised context."""
    return hashlib.sha256(_serialised(_hashed(context)).encode()).hexdigest()


def at(context: Context, path: str, default: Any = None) -> Any:
    """The field with this dotted name."""
    *parents, name = path.split(".")
    for parent in parents:
        context = context.get(parent, {})
    return context.get(name, default)


def json_schema() -> dict[str, Any]:
    """Of a context as it may be sent. Values and lengths are only described, since they hold after normalising."""
    example = {
        "tsc_version": VERSION,
        "subject": {"kind": "agent"},
        "action": {"kind": "data_read"},
        "data": {"classes": ["public"]},
        "provenance": {"source": "client_asserted"},
    }
    return _schema(_Object(_FIELDS)) | {"required": ["tsc_version", *_REQUIRED], "examples": [example]}


def _read(shape: _Shape, value: Any, pointer: str, strict: bool) -> Any:
    wanted = _json_type(shape)
    types = {"string": (str,), "array": (list,), "object": (dict,), "boolean": (bool,), "integer": (int,)}
    if type(value) not in types.get(wanted, (int, float)):
        raise InvalidContext("invalid_type", pointer, f"it must be a JSON {wanted}")
    match shape:
        case _Text(longest, lower):
            text = _tidied(value)
            if len(text) > longest:
                raise InvalidContext("oversized", pointer, f"it may have at most {longest} characters")
            return text.lower() if lower else text
        case _Choice(values):
            if (text := _tidied(value).lower()) not in values:
                raise InvalidContext("invalid_enum", pointer, f"it must be one of {', '.join(values)}")
            return text
        case _Set(item, most):
            if strict and len(value) > most:
                raise InvalidContext("oversized", pointer, f"it may have at most {most} items")
            return sorted({_read(item, one, f"{pointer}[{index}]", strict) for index, one in enumerate(value)})
        case _Object(fields, defaults, needed):
            _check_known(value, fields, pointer)
            if strict and needed and needed not in value:
                raise InvalidContext("missing_required", f"{pointer}/{needed}", "this field is required")
            present = (name for name in fields if name in value)
            return defaults | {name: _read(fields[name], value[name], f"{pointer}/{name}", strict) for name in present}
    if shape is int and value < 0:
        raise InvalidContext("out_of_range", pointer, "it cannot be negative")
    if shape is float and not 0 <= value <= 1:
        raise InvalidContext("out_of_range", pointer, "it must be from 0 to 1")
    return float(value) if shape is float else value


def _json_type(shape: _Shape) -> str:
    if isinstance(shape, type):
        return _JSON_TYPES[shape]
    return "object" if isinstance(shape, _Object) else "array" if isinstance(shape, _Set) else "string"


def _schema(shape: _Shape) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _json_type(shape)}
    match shape:
        case _Text(longest):
            schema["description"] = f"At most {longest} characters."
        case _Choice(values):
            schema["description"] = f"One of {', '.join(values)}."
        case _Set(item):
            schema["items"] = _schema(item)
        case _Object(fields):
            schema["properties"] = {name: _schema(field) for name, field in fields.items()}
            schema["additionalProperties"] = False
    return schema


def _check_known(given: dict[str, Any], fields: dict[str, _Shape], pointer: str) -> None:
    if given.keys() - fields.keys():
        raise InvalidContext("unknown_field", pointer, f"its only fields are {', '.join(fields)}")


def _check_encodable(fields: dict[str, Any], pointer: str) -> None:
    """Last of all, because the reference meets these faults only when it comes to hash."""
    for name, value in fields.items():
        where = f"{pointer}/{name}"
        if isinstance(value, dict) and name != "onchain":
            _check_encodable(value, where)
            continue
        try:
            # Nested as deep as it will be when it is hashed, and a little more.
            text = _serialised([[[[value]]]])
        except RecursionError:
            raise InvalidContext("oversized", where, "it is nested too deeply") from None
        except ValueError:
            raise InvalidContext("out_of_range", where, "its numbers must be finite") from None
        if _SURROGATE.search(text):
            raise InvalidContext("invalid_type", where, "it holds half a surrogate pair, which is not text")


def _hashed(context: Context) -> Context:
    return {name: value for name, value in context.items() if name != "client_request_id"}


def _serialised(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()
