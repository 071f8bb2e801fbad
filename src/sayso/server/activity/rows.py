"""One decision, with what became of it and whether the ledger proves all that."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from sayso.ledger import assertions, entries, search
from sayso.ledger.entries import Event, Observed, Ran, Receipt, Step
from sayso.ledger.log import Ledger
from sayso.model.decision import Reason, Verdict
from sayso.model.effect import Effect
from sayso.model.errors import NotFound, VerificationError
from sayso.model.request import State
from sayso.shadow.history import review_outside
from sayso.shadow.trials import Answer
from sayso.store.seam import Transaction

_ALL = 2**31 - 1

Outcome = State | Literal["superseded"]


class Decider(Struct, frozen=True):
    """`names` are of `[[allow]]` entries, deny rules or people. It is a `host` that asked its own user."""

    kind: Literal["allow", "rule", "people", "host", "nobody"]
    names: tuple[str, ...] = ()


class Happening(Struct, frozen=True):
    """A step of the request, or a host's word that it ran the call or of what a person said there."""

    index: int
    time: datetime
    event: Event | Literal["ran", "asked"]
    by: str | None = None
    note: str | None = None
    passkey: bool = False
    observed: bool = False


class Verification(Struct, frozen=True):
    """Of the receipt and its history. `passkeys` counts the signatures that hold."""

    status: Literal["verified", "failed"]
    passkeys: int = 0
    problem: str | None = None


class Row(Struct, frozen=True, kw_only=True):
    """A decision. One whose receipt cannot be read has only its `index` and `verification`.

    Its `outcome` is `superseded` if the request was decided again, as it is after an edit. A `shadow` verdict was
    not enforced. `observed` is what became of a question that was put to a person outside Sayso.
    """

    index: int
    verification: Verification
    time: datetime | None = None
    verdict: Verdict | None = None
    shadow: bool = False
    score: int | None = None
    summary: str = ""
    cwd: str | None = None
    asker: str | None = None
    host: str | None = None
    session: str | None = None
    claimed: tuple[str, ...] = ()
    reasons: tuple[Reason, ...] = ()
    effects: tuple[Effect, ...] = ()
    decider: Decider = Decider("nobody")
    request: str | None = None
    outcome: Outcome | None = None
    observed: Answer | Literal["asked"] | None = None
    history: tuple[Happening, ...] = ()


def row_of(ledger: Ledger, tx: Transaction, index: int, body: bytes) -> Row:
    receipt = entries.decode(body)
    story, is_superseded = _story(ledger, tx, index)
    verification = _verify(ledger, tx, {index: receipt} | story)
    if not isinstance(receipt, Receipt):
        return Row(index=index, verification=verification)
    steps = [entry for entry in story.values() if isinstance(entry, Step)]
    runs = [entry for entry in story.values() if isinstance(entry, Ran)]
    outcome: Outcome | None = None
    if runs:
        outcome = "succeeded" if runs[-1].succeeded else "failed"
    elif steps:
        outcome = "superseded" if is_superseded else steps[-1].state
    outside = review_outside(story.values())
    return Row(
        index=index,
        verification=verification,
        time=receipt.time,
        verdict=receipt.verdict,
        shadow=receipt.shadow,
        score=receipt.score,
        summary=receipt.summary,
        cwd=receipt.cwd,
        asker=receipt.by,
        host=receipt.host,
        session=receipt.session,
        claimed=receipt.claimed,
        reasons=receipt.reasons,
        effects=receipt.effects,
        decider=_decider(receipt, steps),
        request=steps[0].request if steps else None,
        outcome=outcome,
        observed=outside.answer or ("asked" if outside.reviewed else None),
        history=tuple(_happening(at, entry) for at, entry in story.items() if isinstance(entry, Step | Ran | Observed)),
    )


def _verify(ledger: Ledger, tx: Transaction, found: dict[int, entries.Entry | None]) -> Verification:
    passkeys = 0
    try:
        for index, entry in found.items():
            ledger.inclusion_in(tx, index)
            if entry is None:
                raise VerificationError(f"entry {index} is not one that this version of Sayso can read")
            if isinstance(entry, Step) and entry.assertion is not None:
                assertions.check_step(ledger, tx, entry)
                passkeys += 1
    except (VerificationError, NotFound) as error:
        return Verification("failed", problem=str(error))
    return Verification("verified", passkeys)


def _story(ledger: Ledger, tx: Transaction, index: int) -> tuple[dict[int, entries.Entry | None], bool]:
    """The entries about a receipt, oldest first, and whether its request has moved on to another.

    The request's earlier steps are among them, since an approval may outlast the decision that it answered.
    """

    def find(wanted: search.Filter) -> dict[int, entries.Entry | None]:
        return {at: entries.decode(body) for at, body in search.newest_first(tx, ledger.tenant, wanted, _ALL)}

    own = find(search.Filter(receipt=index))
    request = next((entry.request for entry in own.values() if isinstance(entry, Step)), None)
    related = own if request is None else own | find(search.Filter(request=request))
    last = max(own, default=index)
    return {at: related[at] for at in sorted(related) if at <= last}, any(at > last for at in related)


def _decider(receipt: Receipt, steps: list[Step]) -> Decider:
    if receipt.shadow:
        return Decider("nobody")
    if receipt.verdict == "deny":
        return Decider("rule", tuple(reason.rule for reason in receipt.reasons if reason.code == "DENY_RULE"))
    people: list[str] = []
    for step in steps:
        if step.by is not None and step.event in ("endorsed", "approved"):
            people.append(step.by)
        elif step.by is not None and step.event == "rejected":
            people = [step.by]
        elif step.state == "pending":
            people = []  # It was put before people again, and no earlier approval survives that.
    if people:
        return Decider("people", tuple(dict.fromkeys(people)))
    # An edit waits for a person whatever the policy says of it.
    if receipt.verdict == "allow" and not any(step.state == "pending" for step in steps):
        return Decider("allow", receipt.authority)
    return Decider("nobody") if steps else Decider("host", (receipt.host,))


def _happening(index: int, entry: Step | Ran | Observed) -> Happening:
    if isinstance(entry, Observed):
        return Happening(index, entry.time, entry.event, entry.by, observed=True)
    if isinstance(entry, Ran):
        return Happening(index, entry.time, "ran", entry.host, None if entry.succeeded else "it failed")
    return Happening(index, entry.time, entry.event, entry.by, entry.note, entry.assertion is not None)
