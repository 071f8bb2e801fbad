"""Tells a person what would clear an ask or a deny."""

import hashlib
import re
from glob import escape

from sayso.model.decision import Decision, Ruling
from sayso.model.effect import Effect
from sayso.model.locations import PROJECT_POLICY
from sayso.policy.document import RENAMED
from sayso.policy.layer import preset_chain

_MOST_ENTRIES = 3
_LONGEST_TARGET = 300
# A URL's login or query may be a secret, and TOML cannot hold a lone surrogate.
_UNFIT_TO_SAVE = r"://.*[@?]|:[^/]*@|[\ud800-\udfff]"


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
    if any(re.search(_UNFIT_TO_SAVE, effect.target or "") for effect, _ in asked):
        return lines
    accepted = {name for _, ruling in asked for name in _objections(ruling)}
    if any(name.startswith(RENAMED) for name in accepted):
        return [*lines, f"No [[allow]] can accept a rule of the project's {PROJECT_POLICY} until you trust that file."]
    entries = list(dict.fromkeys(_entry(effect, ruling) for effect, ruling in asked))
    if not 0 < len(entries) <= _MOST_ENTRIES:
        return lines
    if accepted <= {rule.name for rule in preset_chain("service")[0].document.rule}:
        lines.append("To allow it from now on, add this to your policy:")
    else:
        lines.append("To allow it from now on, add this to the policy file (yours or a trusted one) with those rules:")
    for entry in entries:
        lines += ["", *entry]
    return lines


def _can_be_named(effect: Effect) -> bool:
    """Whether a `when` can tell this effect from others of which as little is known."""
    if effect.kind == "unknown":
        return effect.tool is not None and effect.span is None and effect.tool not in ("shell", "Bash")
    return effect.scope != "unknown" and len(effect.target or "") <= _LONGEST_TARGET


def _entry(effect: Effect, ruling: Ruling) -> tuple[str, ...]:
    fields = {"kind": effect.kind, "operation": _literal(effect.operation), "scope": effect.scope}
    if effect.target:
        fields["target"] = _literal(effect.target)
    if effect.tool and effect.span is None:
        fields["tool"] = _literal(effect.tool)
    when = ", ".join(f"{key} = {_quoted(value)}" for key, value in fields.items())
    accepts = _objections(ruling)
    body = [f"when = {{ {when} }}"]
    if accepts:
        body.append(f"accepts = [{', '.join(map(_quoted, accepts))}]")
    # The suffix keeps two suggestions for one operation from sharing a name.
    suffix = hashlib.sha256("".join(body).encode()).hexdigest()[:6]
    name = "-".join([*re.findall(r"[a-z0-9]+", effect.operation.lower()), suffix])
    return ("[[allow]]", f'name = "{name}"', *body)


def _objections(ruling: Ruling) -> list[str]:
    return [reason.rule for reason in ruling.reasons if reason.code == "ASK_RULE" or reason.weight > 0]


def _literal(text: str) -> str:
    """A glob that matches only this text."""
    pattern = escape(text)
    return "[~]" + pattern[1:] if pattern.startswith("~") else pattern


def _quoted(text: str) -> str:
    """A TOML string in which nothing is invisible."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in escaped) + '"'
