"""The tools of `sayso work mcp`. None takes a key or makes one."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from sayso.custody.items import State
from sayso.custody.steps import TERMS, Step
from sayso.gate.remote.custody import Custody
from sayso.identity.principals import Role
from sayso.model.errors import InvalidPayload

# Below the minute after which clients commonly give a call up.
_LONGEST_WAIT = 45
_EVERY_AGENT: tuple[Role, ...] = ("agent", "orchestrator")


class _Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class _Listing(_Arguments, frozen=True):
    states: tuple[State, ...] = ()
    limit: Annotated[int, Meta(ge=1, le=200)] = 50


class _Waiting(_Arguments, frozen=True):
    wait: Annotated[float, Meta(ge=0, le=_LONGEST_WAIT, description="Seconds to wait for one.")] = 0


class _Ordering(_Arguments, frozen=True):
    title: str
    criteria: Annotated[tuple[str, ...], Meta(description="What has to be true for the work to be done.")]


class _About(_Arguments, frozen=True):
    item_id: str


class _Contracting(_About, frozen=True):
    title: str
    criteria_count: int


class _Naming(_About, frozen=True):
    artifact: Annotated[str, Meta(description="The full commit id, or the digest, of what you made or examined.")]


class _Reviewing(_Naming, frozen=True):
    findings: tuple[str, ...] = ()


class _Rejecting(_Naming, frozen=True):
    reason: str


class Tool(Struct, frozen=True):
    """`function` takes the client and the `arguments`. Its docstring is what the agent reads."""

    name: str
    function: Callable[..., object]
    arguments: type[_Arguments]
    roles: tuple[Role, ...]
    read_only: bool = False

    def described(self) -> dict[str, Any]:
        schema = msgspec.json.schema(self.arguments)["$defs"][self.arguments.__name__]
        del schema["title"]
        return {
            "name": self.name,
            "description": self.function.__doc__,
            "inputSchema": schema,
            "annotations": {"readOnlyHint": self.read_only, "openWorldHint": False},
        }

    def call(self, custody: Custody, given: object) -> Any:
        try:
            arguments = msgspec.convert(given, self.arguments)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise InvalidPayload(f"the arguments do not fit {self.name}: {error}") from None
        return msgspec.to_builtins(self.function(custody, **msgspec.structs.asdict(arguments)))


def _list(custody: Custody, states: tuple[State, ...], limit: int) -> object:
    """Work items, newest first: those in any of the `states`, or all."""
    return {"items": custody.list(*states, limit=limit)}


def _jobs(custody: Custody, wait: float) -> object:
    """The items that you were drawn to verify."""
    return {"items": custody.jobs(wait=wait)}


def _step(step: Step, function: Callable[..., object], arguments: type[_Arguments] = _About) -> Tool:
    return Tool(step.replace("-", "_"), function, arguments, TERMS[step].roles)


TOOLS = (
    Tool("list_items", _list, _Listing, _EVERY_AGENT, read_only=True),
    Tool("get_item", Custody.get, _About, _EVERY_AGENT, read_only=True),
    Tool("get_history", Custody.history, _About, _EVERY_AGENT, read_only=True),
    Tool("list_jobs", _jobs, _Waiting, ("orchestrator",), read_only=True),
    Tool("create_item", Custody.create, _Ordering, ("orchestrator",)),
    _step("contract", Custody.contract, _Contracting),
    _step("claim", Custody.claim),
    _step("unclaim", Custody.unclaim),
    _step("start", Custody.start),
    _step("request-review", Custody.request_review, _Naming),
    _step("report", Custody.report, _Naming),
    _step("review-complete", Custody.review_complete, _Reviewing),
    _step("verify", Custody.verify, _Naming),
    _step("reject", Custody.reject, _Rejecting),
    _step("force-unclaim", Custody.force_unclaim),
)
