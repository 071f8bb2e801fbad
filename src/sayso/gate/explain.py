"""A decision in words."""

from sayso.model.decision import STRICTNESS, Decision, Reason, Ruling, judge_said, needs_of
from sayso.model.effect import Effect
from sayso.model.redact import redact
from sayso.model.text import visible
from sayso.policy.document import NOT_VERIFIED

_MOST_FINDINGS = 3
_LONGEST_FINDING = 300


def describe(effect: Effect) -> str:
    """What an effect does, such as "deletes 2 files; 1 is in no commit: notes.md"."""
    if effect.detail:
        return effect.detail
    verb = {"file.read": "reads", "file.list": "looks at"}.get(effect.operation, effect.operation)
    return f"{verb} {effect.target}" if effect.target else verb


def objections(decision: Decision) -> list[tuple[Effect, Ruling]]:
    """The effects that were not allowed, gravest first."""
    pairs = [pair for pair in zip(decision.effects, decision.rulings, strict=True) if pair[1].verdict != "allow"]
    return sorted(pairs, key=lambda pair: (-STRICTNESS[pair[1].verdict], -pair[1].score))


def demands(decision: Decision) -> str:
    """Whose approval its rules want, such as "The rule payouts needs 2 approvals from different people."."""
    from sayso.consent.quorum import in_words  # Few calls get here, and a hook loads no consent for the others.

    return visible(" ".join(f"The rule {need.rule} needs {in_words(need)}." for need in needs_of(decision)))


def brief(decision: Decision) -> str:
    """A sentence or two for a host's dialog or a model, with no secret in it."""
    found = [pair for pair in objections(decision) if pair[1].verdict == decision.verdict]
    judge = judge_said(decision)
    if not found:
        return visible(f"{judge.message}.") if judge else "No rule objects, and the policy allows it."
    findings = list(dict.fromkeys(redact(describe(effect))[:_LONGEST_FINDING] for effect, _ in found[:100]))
    more = f"; and {len(findings) - _MOST_FINDINGS} more" if len(findings) > _MOST_FINDINGS else ""
    reasons = [reason for reason in found[0][1].reasons if decision.verdict != "deny" or _explains_a_deny(reason)]
    reasons = [reason for reason in reasons if reason.code != "NO_AUTHORITY"] or reasons
    why = " ".join(f"{reason.message.rstrip('.')} ({reason.rule})." for reason in reasons[:_MOST_FINDINGS])
    what = "; ".join(findings[:_MOST_FINDINGS]) + more
    return visible(f"{what}. {why}" + (f" {judge.message}." if judge else ""))


def _explains_a_deny(reason: Reason) -> bool:
    return reason.code == "DENY_RULE" or reason.rule == NOT_VERIFIED
