"""Tells a person what would clear an ask or a deny."""

import hashlib
import re
from glob import escape

from sayso.model.decision import Decision, Ruling
from sayso.model.effect import Effect

_MOST_ENTRIES = 3
_LONGEST_TARGET = 300


def what_would_clear(decision: Decision) -> list[str]:
    """Lines of text, none for an allow. Each suggested entry runs from its `[[allow]]` line to the next blank one."""
    if decision.verdict == "allow":
        return []
    if decision.verdict == "deny":
        rules = ", ".join(_quoted(reason.rule) for reason in decision.reasons if reason.code == "DENY_RULE")
        return [f"No approval lifts a deny. Only a person can, by changing {rules} in the policy."]
    asked = [pair for pair in zip(decision.effects, decision.rulings, strict=True) if pair[1].verdict == "ask"]
    lines = ["A person can approve it."]
    if not all(_can_be_named(effect) for effect, _ in asked):
        return [*lines, "Sayso cannot pin down all that it does, so any [[allow]] for it would cover much more."]
    entries = list(dict.fromkeys(_entry(effect, ruling) for effect, ruling in asked))
    if not 0 < len(entries) <= _MOST_ENTRIES:
        return lines
    lines.append("To allow it from now on, add this to your policy:")
    for entry in entries:
        lines += ["", *entry]
    return lines


def _can_be_named(effect: Effect) -> bool:
    """Whether a `when` can tell this effect from others of which as little is known."""
    if effect.kind == "unknown":
        return effect.tool is not None and effect.span is None and effect.tool not in ("shell", "Bash")
    return effect.scope != "unknown" and _is_writable(effect.target or "")


def _is_writable(text: str) -> bool:
    return len(text) <= _LONGEST_TARGET and not re.search(r"[\ud800-\udfff]", text)


def _entry(effect: Effect, ruling: Ruling) -> tuple[str, ...]:
    fields = {"kind": effect.kind, "operation": _literal(effect.operation), "scope": effect.scope}
    if effect.target:
        fields["target"] = _literal(effect.target)
    if effect.tool and effect.span is None:
        fields["tool"] = _literal(effect.tool)
    when = ", ".join(f"{key} = {_quoted(value)}" for key, value in fields.items())
    accepts = [reason.rule for reason in ruling.reasons if reason.code == "ASK_RULE" or reason.weight > 0]
    body = [f"when = {{ {when} }}"]
    if accepts:
        body.append(f"accepts = [{', '.join(map(_quoted, accepts))}]")
    # The suffix keeps two suggestions for one operation from sharing a name.
    suffix = hashlib.sha256("".join(body).encode()).hexdigest()[:6]
    name = "-".join([*re.findall(r"[a-z0-9]+", effect.operation.lower()), suffix])
    return ("[[allow]]", f'name = "{name}"', *body)


def _literal(text: str) -> str:
    """A glob that matches only this text."""
    pattern = escape(text)
    return "[~]" + pattern[1:] if pattern.startswith("~") else pattern


def _quoted(text: str) -> str:
    """A TOML string in which nothing is invisible."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in escaped) + '"'
