"""Differences between what was approved and what is now asked for, or now found."""

import hashlib
import json
from collections.abc import Collection

import msgspec

from sayso.consent.records import CLOSED, Finding
from sayso.model.action import Action, digest_of
from sayso.model.decision import Decision, Ruling, needs_of
from sayso.model.effect import Effect
from sayso.model.request import Request

_GRAVITY = {"reversible": 0, "recoverable": 1, "irreversible": 2, "unknown": 3}


def shown_digest(action: Action, decision: Decision, finding: Finding) -> str:
    """Changes whenever anything that a person would have weighed does."""
    shown = [digest_of(action), finding, decision.verdict, decision.reasons, decision.effects, *needs_of(decision)]
    text = json.dumps(msgspec.to_builtins(shown), sort_keys=True)
    return "sha256:" + hashlib.sha256(b"sayso/request/v1\n" + text.encode()).hexdigest()


def differing_fields(approved: Action, other: Action, ignored: Collection[str] = ()) -> tuple[str, ...]:
    """Arguments by name, and `(tool)` and `(cwd)` for the rest. `1`, `1.0` and `true` all differ."""
    fields = ["(tool)"] if (approved.form, approved.name) != (other.form, other.name) else []
    fields += ["(cwd)"] if other.cwd is not None and other.cwd != approved.cwd else []
    for name in sorted({*approved.args, *other.args} - {*ignored}):
        if _spelled(approved, name) != _spelled(other, name):
            fields.append(name)
    return tuple(fields)


def changes(approved: Action, other: Action, fields: tuple[str, ...]) -> str:
    """Such as `boxes is 5, not 9`."""
    return "; ".join(f"{name} is {_spelled(approved, name)}, not {_spelled(other, name)}" for name in fields)


def edit_notice(request: Request, derived: Collection[str] = ()) -> str | None:
    """What the agent has to be told, if a person changed its request."""
    if request.original is None:
        return None
    changed = changes(request.action, request.original, differing_fields(request.action, request.original, derived))
    approved = request.state not in ("pending", *CLOSED)
    return f"A person edited this call{' before approving it' if approved else ''}: {changed}."


def with_edit_notice(message: str, request: Request) -> str:
    notice = edit_notice(request)
    return message if notice is None else f"{message.rstrip('.')}. {notice}"


def what_got_worse(then: Decision, found_then: Finding, now: Decision, found_now: Finding) -> str | None:
    """Why an approval given for `then` does not cover `now`, or None if it does."""
    if found_now.scripts != found_then.scripts:
        return "a script or recipe that it runs has changed"
    if not {*found_now.at_risk} <= {*found_then.at_risk}:
        return "it would now destroy files that it would not have before"
    accepted: dict[tuple[object, ...], list[tuple[Effect, Ruling]]] = {}
    for effect, ruling in zip(then.effects, then.rulings, strict=True):
        accepted.setdefault(_identity(effect), []).append((effect, ruling))
    for effect, ruling in zip(now.effects, now.rulings, strict=True):
        if ruling.verdict == "allow":
            continue
        alike = [earlier for seen, earlier in accepted.get(_identity(effect), ()) if _is_no_graver(effect, seen)]
        if not alike:
            return f"its effects have changed: {effect.detail or effect.operation}"
        if not any(_objects_no_more(ruling, earlier) for earlier in alike):
            return "the policy now objects to more than it did"
    return None


def _identity(effect: Effect) -> tuple[object, ...]:
    what = effect.kind, effect.operation, effect.scope, effect.target, effect.artifact
    return *what, effect.sensitivity, effect.trust, effect.amount


def _is_no_graver(effect: Effect, seen: Effect) -> bool:
    # The files at risk are compared one by one. Any other loss is known only by its description.
    same_loss = effect.detail == seen.detail or effect.operation.startswith("file.")
    return (
        same_loss and _GRAVITY[effect.reversibility] <= _GRAVITY[seen.reversibility] and {*effect.tags} <= {*seen.tags}
    )


def _objects_no_more(now: Ruling, then: Ruling) -> bool:
    fired = {(reason.rule, reason.code) for reason in then.reasons}
    objections = {(reason.rule, reason.code) for reason in now.reasons if reason.weight > 0 or reason.code != "WEIGHT"}
    return then.verdict == "ask" and now.score <= then.score and objections <= fired


def _spelled(action: Action, name: str) -> str:
    if name == "(tool)":
        return action.name
    if name == "(cwd)":
        return str(action.cwd)
    return json.dumps(action.args[name], sort_keys=True, ensure_ascii=False) if name in action.args else "left out"
