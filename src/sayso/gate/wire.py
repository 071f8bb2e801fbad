"""The JSON that a server and its clients exchange about requests. The OpenAPI document is made from these types."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from sayso.consent.grants import Always
from sayso.consent.records import Approval, Contract
from sayso.ledger.entries import Observation
from sayso.model.decision import Need, Reason, Ruling, Verdict
from sayso.model.declaration import Declaration
from sayso.model.effect import Effect
from sayso.model.request import DEFAULT_LIFETIME, Request
from sayso.model.sighting import Sighting

LEASE_SECONDS = 60.0
LONGEST_WAIT_SECONDS = 60

_A_WEEK, _A_CENTURY = 7 * 86_400, 36_500 * 86_400
Name = Annotated[str, Meta(min_length=1, max_length=256)]
Attempt = Annotated[str, Meta(min_length=16, max_length=128, description="A random secret of one attempt at the run.")]
LeaseSeconds = Annotated[float, Meta(ge=1, le=_A_WEEK)]


class Body(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A misspelt key is an error, since ignoring one could loosen a check."""


class Line(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A shell `command`, a `tool` and its `args`, or an `envelope`. Other keys are the caller's own business."""

    command: str | None = None
    tool: Name | None = None
    args: dict[str, Any] | None = None
    envelope: Any = None  # Checked later, so that whatever is wrong with it has a pointer.
    cwd: str | None = None
    session: Name | int | None = None
    workspace: str | None = None
    id: Any = None


class Question(Line, frozen=True, kw_only=True):
    """An action, with what its caller says of it: the answers to look-ups, and the effect that its tool declares."""

    sighting: Sighting = Sighting()
    declaration: Declaration | None = None


class Answer(Struct, frozen=True):
    """What `sayso check --batch` prints for a line, and with it each effect's ruling and the policy's digest."""

    id: Any
    verdict: Verdict
    score: int
    reasons: tuple[Reason, ...]
    effects: tuple[Effect, ...]
    rulings: tuple[Ruling, ...]
    policy: str


class Shadowing(Question, frozen=True, kw_only=True):
    """An action whose verdict will not be enforced. With a session and a `call`, `/v1/calls/ran` can report its run."""

    host: Name = "http"
    call: Name | None = None


class ShadowAnswer(Answer, frozen=True):
    """What the policy would have said. `receipt` is its index in the ledger."""

    receipt: int


class Observing(Body, frozen=True, kw_only=True):
    """What happened outside Sayso, and at what `time` if not just now."""

    event: Observation
    time: Annotated[datetime, Meta(tz=True)] | None = None


class Submission(Line, frozen=True, kw_only=True):
    """An action to decide and record.

    `derived` holds the values of the contract's derived fields. `key` is the `Idempotency-Key`, for one that no header
    can hold. Without a key, a `resumable` call rejoins the request that it left open.
    """

    sighting: Sighting = Sighting()
    contract: Contract = Contract()
    derived: dict[str, Any] | None = None
    key: Annotated[str, Meta(min_length=1)] | None = None
    resumable: bool = False
    expires_in: Annotated[float, Meta(ge=0, le=_A_CENTURY)] | None = DEFAULT_LIFETIME
    host: Name = "http"


class Ending(Struct, frozen=True, kw_only=True):
    """How a run ended. A result that JSON cannot hold has a `result_type` and no `result`."""

    result: Any | UnsetType = UNSET
    result_type: str | None = None
    error: str | None = None


class RequestView(Request, frozen=True, kw_only=True):
    """A request. `needs` are the rules' demands that its `approvals` do not meet yet, and `receipt` a ledger index."""

    requester: str
    host: str
    receipt: int
    at_risk: tuple[str, ...]
    needs: tuple[Need, ...]
    approvals: tuple[Approval, ...]
    approver: str | None
    contract: Contract
    outcome: Ending | None


class RequestPage(Struct, frozen=True):
    """Pass `next` as `after` for the following page."""

    requests: list[RequestView]
    next: str | None


class Approving(Body, frozen=True, kw_only=True):
    """`digest` is of the request as the person saw it. `passkey` is the browser's answer to its challenge."""

    digest: str
    always: Always | None = None
    passkey: dict[str, Any] | None = None


class Editing(Body, frozen=True, kw_only=True):
    """All the new `args`, or the new `command`. With a `digest`, only that version is replaced."""

    args: dict[str, Any] | None = None
    command: str | None = None
    digest: str | None = None
    derived: dict[str, Any] | None = None


class Closing(Body, frozen=True, kw_only=True):
    """The agent is given the `reason`."""

    reason: Annotated[str, Meta(max_length=10_000)] | None = None


class Resolving(Body, frozen=True, kw_only=True):
    """If it `ran`, retries get `result`. If not, it may run once more."""

    ran: bool
    result: Any = None


class Starting(Body, frozen=True, kw_only=True):
    """Asks for the one run. Only the attempt that gets status 200 may go on, and only with the payload in the answer.

    `requested` is what the agent is asking for now, and `on_drift` what to do if that differs. Unless a heartbeat or a
    report comes within `lease` seconds, the outcome is unknown. With a `lease` of null, the run is a host's affair.
    """

    attempt: Attempt | None = None
    digest: str | None = None
    requested: Line | None = None
    on_drift: Literal["abort", "degrade"] = "abort"
    lease: LeaseSeconds | None = LEASE_SECONDS
    sighting: Sighting | None = None
    declaration: Declaration | None = None
    derived: dict[str, Any] | None = None


class Started(Struct, frozen=True):
    """Run `request.action` now. `notice` is what the agent has to be told."""

    request: RequestView
    attempt: str
    notice: str | None


class Attending(Body, frozen=True, kw_only=True):
    attempt: Attempt
    lease: LeaseSeconds = LEASE_SECONDS


class Finishing(Body, frozen=True, kw_only=True):
    """A `result`, or an `error`. A result that JSON cannot hold has only a `result_type`."""

    attempt: Attempt
    result: Any | UnsetType = UNSET
    result_type: Name | None = None
    error: Annotated[str, Meta(max_length=10_000)] | None = None


class Resuming(Body, frozen=True, kw_only=True):
    """Which resumable call comes back for the request. None does, once its caller has heard how it ended."""

    call: Line | None = None


class PolicyView(Struct, frozen=True):
    """The policy in force. Version 0 is the default preset, before any has been published."""

    version: int
    text: str
    digest: str
    author: str | None
    created: datetime | None


class Fault(Struct, frozen=True, omit_defaults=True):
    """`code` is stable. An error about a request has the `request` as it now stands."""

    code: str
    message: str
    request: RequestView | None = None
    fields: tuple[str, ...] = ()
    notice: str | None = None
    pointer: str | None = None


class Failure(Struct, frozen=True):
    error: Fault
