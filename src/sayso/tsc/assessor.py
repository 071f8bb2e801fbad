"""Asks an outside assessor, which gets labels only and can only tighten."""

import time
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from sayso.model.action import Action
from sayso.model.effect import Effect
from sayso.model.opinion import Opinion
from sayso.model.redact import redact
from sayso.outbound.calls import post_json
from sayso.outbound.faults import BadReply, Fault, TimedOut
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from sayso.policy.document import Assessor
from sayso.policy.matching import Matcher
from sayso.tsc import reference
from sayso.tsc.context import Context, hash_of
from sayso.tsc.labels import context_of

_ROUTE = "/tsc/validate"
_LARGEST_REPLY = 64 * 1024
_OUTBOUND = ("send", "publish", "pay")
_SAYINGS = {
    "block": "blocks it",
    "review": "wants a person to review it",
    "skip": "declines to rule",
    "timeout": "did not answer in time",
    "outage": "could not be reached, or answered with an error",
    "misconfigured": "could not be asked, because its URL or services.toml is faulty",
    "malformed_reply": "gave a reply that cannot be read",
    "wrong_hash": "answered about something else",
    "unknown_ruleset": "uses a ruleset that is not public, and that the policy does not pin",
    "ruleset_drift": "no longer uses the ruleset that the policy pins",
    "not_recomputed": "gave a verdict that its public ruleset does not give",
}
_Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.:-]{1,128}\Z")]


class _Reason(Struct, frozen=True):
    code: _Name


class _Reply(Struct, frozen=True):
    """Its messages are left unread: they would be a stranger's words in a person's prompt."""

    decision: reference.Outcome
    input_snapshot_hash: str
    reasons: Annotated[tuple[_Reason, ...], Meta(max_length=64)] = ()
    commit_sha: _Name = "unknown"
    request_id: str | None = None


def consult(policy: Policy, action: Action, effects: tuple[Effect, ...]) -> tuple[Opinion, tuple[Effect, ...]] | None:
    """None if it was not asked. The effects are its objections: `assessor.block` or `assessor.review`."""
    assessor = policy.assessor
    if assessor is None or decide(policy, effects).verdict == "deny":
        return None
    contexts = [context_of(action, effect) for effect in _chosen(assessor, action, effects)]
    if not contexts:
        return None
    began = time.monotonic()
    heard = [
        _ask(assessor, context, digest, began + assessor.timeout - time.monotonic())
        for digest, context in {hash_of(context): context for context in contexts}.items()
    ]
    code, details = max(heard, key=lambda one: (one[0] == "block", one[0] != "pass"))
    opinion = Opinion("assessor", code, round((time.monotonic() - began) * 1000), details)
    return opinion, () if code == "pass" else (_objection(code, details.get("reasons", [])),)


def _chosen(assessor: Assessor, action: Action, effects: tuple[Effect, ...]) -> list[Effect]:
    if assessor.when is None:
        return [effect for effect in effects if action.form == "envelope" or effect.kind in _OUTBOUND]
    return list(filter(Matcher([assessor.when]).matching, effects))


def _ask(assessor: Assessor, context: Context, digest: str, seconds: float) -> tuple[str, dict[str, Any]]:
    details: dict[str, Any] = {"input_snapshot_hash": digest}
    url = assessor.url.rstrip("/").removesuffix(_ROUTE) + _ROUTE
    try:
        if seconds <= 0:
            raise TimedOut("the action's other effects took all of the time")
        body = post_json(url, context, seconds=seconds, key_header="X-API-Key", largest=_LARGEST_REPLY)
        reply = msgspec.convert(body, _Reply)
    except Fault as fault:
        return fault.code, details | {"cause": redact(str(fault))}
    except (msgspec.ValidationError, UnicodeError):
        return BadReply.code, details | {"cause": "the reply is not a TSC v2 decision"}
    code = _doubt(reply, context, digest, assessor.ruleset)
    details |= {
        "decision": reply.decision,
        "reasons": sorted({redact(reason.code) for reason in reply.reasons}),
        "ruleset": redact(reply.commit_sha),
        "verified": code is None and reply.commit_sha in reference.PUBLIC_RULESETS,
    }
    if reply.request_id and reply.request_id.isprintable():
        details["request_id"] = redact(reply.request_id)[:128]
    return code or reply.decision.lower(), details


def _doubt(reply: _Reply, context: Context, digest: str, pinned: str | None) -> str | None:
    """Why the reply cannot be taken at its word."""
    if reply.input_snapshot_hash != digest:
        return "wrong_hash"
    if reply.commit_sha == "unknown":
        return "unknown_ruleset"
    if pinned not in (None, reply.commit_sha):
        return "ruleset_drift"
    if reply.commit_sha not in reference.PUBLIC_RULESETS:
        return None if pinned else "unknown_ruleset"
    ours = reference.evaluate(context)
    return None if (reply.decision, reply.reasons) == (ours.outcome, (_Reason(ours.code),)) else "not_recomputed"


def _objection(code: str, reasons: list[str]) -> Effect:
    """It is asked again before the run and the effects are compared, so no time or id may appear in them."""
    because = f" ({', '.join(reasons)})" if reasons and code in ("block", "review") else ""
    return Effect(
        "read",
        "assessor.block" if code == "block" else "assessor.review",
        "unknown",
        "reversible",
        "none",
        detail=f"the outside assessor {_SAYINGS[code]}{because}",
    )
