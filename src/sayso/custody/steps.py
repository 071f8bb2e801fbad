"""The steps of a work item: who may take each, from which states, and what it changes. Nothing here has an effect."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from sayso.custody import refusals
from sayso.custody.items import HANDED_IN, Item, State
from sayso.identity.principals import Role
from sayso.model.errors import InvalidInput
from sayso.model.redact import holds_credential, redact

Step = Literal[
    "contract",
    "claim",
    "unclaim",
    "start",
    "request-review",
    "report",
    "review-complete",
    "verify",
    "reject",
    "force-unclaim",
]


class Terms(Struct, frozen=True):
    """`roles` are exact. A step with a `self_dealing` error is for someone independent of the work."""

    roles: tuple[Role, ...]
    states: tuple[State, ...]
    by_the_holder: bool = False
    takes_capability: bool = False
    self_dealing: type[refusals.SelfDealing] | None = None


class Deed(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What comes with a step. Each step needs some of it, and its absence is the last thing to be complained of.

    A dispatch that has enrolled a key adds a `signature`.
    """

    title: str | None = None
    criteria_count: int | None = None
    capability: str | None = None
    artifact: str | None = None
    findings: tuple[str, ...] | str | None = ()
    reason: str | None = None
    signature: str | None = None


_HELD: tuple[State, ...] = ("assigned", "implementing", *HANDED_IN)
TERMS: dict[Step, Terms] = {
    "contract": Terms(("agent", "orchestrator"), ("pending", "contracted")),
    "claim": Terms(("agent",), ("contracted",)),
    "unclaim": Terms(("agent",), _HELD, by_the_holder=True),
    "start": Terms(("agent",), ("assigned",), by_the_holder=True, takes_capability=True),
    "request-review": Terms(("agent",), ("implementing", *HANDED_IN), by_the_holder=True),
    "report": Terms(("agent", "orchestrator"), ("in_review",), takes_capability=True, self_dealing=refusals.SelfReport),
    "review-complete": Terms(
        ("orchestrator", "user"), ("reported",), takes_capability=True, self_dealing=refusals.SelfReview
    ),
    "verify": Terms(("orchestrator",), ("reviewed",), takes_capability=True, self_dealing=refusals.SelfVerify),
    "reject": Terms(
        ("orchestrator",), (*HANDED_IN, "verified"), takes_capability=True, self_dealing=refusals.SelfVerify
    ),
    "force-unclaim": Terms(("orchestrator",), ("pending", "contracted", *_HELD)),
}
_MOST_FINDINGS, _LONGEST_TEXT = 100, 10_000


def after(item: Item, step: Step, deed: Deed, identity: str, dispatch_id: str | None) -> Item:
    """The item once the step is taken. Raises if its state, or what came with the step, does not permit that."""
    if item.state not in TERMS[step].states:
        steps = ", ".join(name for name, terms in TERMS.items() if item.state in terms.states)
        raise refusals.InvalidTransition(f"{item.id} is {item.state}, so {step} cannot come next; {steps} can")
    if TERMS[step].self_dealing and artifact_in(deed) != item.artifact:
        raise refusals.ArtifactMismatch(f"attempt {item.attempt} of {item.id} is about {item.artifact}; look at that")
    match step:
        case "contract":
            title = deed.title or ""
            is_same = title == item.title or (len(title) <= _LONGEST_TEXT and redact(title) == item.title)
            if not is_same or deed.criteria_count != len(item.criteria):
                raise refusals.ContractMismatch("`title` and `criteria_count` must be the item's; read it first")
            return replace(item, state="contracted")
        case "claim":
            return replace(item, state="assigned", holder=dispatch_id)
        case "start":
            return replace(item, state="implementing")
        case "request-review":
            artifact = artifact_in(deed)
            if artifact == item.artifact:
                return item
            return replace(item if item.artifact is None else _next_attempt(item), state="in_review", artifact=artifact)
        case "report":
            return replace(item, state="reported", reporter=identity)
        case "review-complete":
            return replace(item, state="reviewed", reviewer=identity, findings=tuple(map(redact, _findings_in(deed))))
        case "verify":
            return replace(item, state="verified")
        case "reject":
            if deed.reason is None or not deed.reason.strip() or len(deed.reason) > _LONGEST_TEXT:
                raise InvalidInput(f"a rejection needs a `reason`, of up to {_LONGEST_TEXT:,} characters")
            return replace(_next_attempt(item), state="pending", holder=None, rejection=redact(deed.reason))
        case "unclaim" | "force-unclaim":
            return replace(item if item.state == "pending" else _next_attempt(item), state="pending", holder=None)


def artifact_in(deed: Deed) -> str:
    if deed.artifact is None or not re.fullmatch(r"[!-~]{1,200}", deed.artifact) or holds_credential(deed.artifact):
        raise InvalidInput("`artifact` is a commit's id or a digest such as sha256:..., of up to 200 characters")
    return deed.artifact.lower() if re.fullmatch(r"(\w+:)?[0-9A-Fa-f]+", deed.artifact) else deed.artifact


def words_in(step: Step, deed: Deed) -> str:
    """A rejection's reason, or a review's findings on a line each."""
    if step == "reject":
        return deed.reason or ""
    return "\n".join(_findings_in(deed)) if step == "review-complete" else ""


def _next_attempt(item: Item) -> Item:
    """The verifier stays, so that starting again is no way to draw another."""
    return replace(
        item, attempt=item.attempt + 1, artifact=None, reporter=None, reviewer=None, findings=(), verifier_needed=False
    )


def _findings_in(deed: Deed) -> tuple[str, ...]:
    findings = (deed.findings,) if isinstance(deed.findings, str) else deed.findings or ()
    if len(findings) > _MOST_FINDINGS or any(len(finding) > _LONGEST_TEXT for finding in findings):
        raise InvalidInput(f"a review has up to {_MOST_FINDINGS} findings, of {_LONGEST_TEXT:,} characters each")
    return findings
