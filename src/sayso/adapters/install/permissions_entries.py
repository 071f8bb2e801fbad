"""The policy entry that stands for one of Claude Code's rules."""

import hashlib
import re

from sayso.adapters.install.permissions_bench import Bench, NotCarried
from sayso.adapters.install.permissions_settings import Permission
from sayso.model.decision import Ruling
from sayso.policy.document import Allow, Rule, When
from sayso.policy.layer import preset_chain

PREFIX = "claude-"
_NEVER_ACCEPTED = ("foreign-code", "agent-settings", "git-internals")


def rule_for(permission: Permission, when: When) -> Rule:
    assert permission.verdict != "allow"
    why = f"Claude Code's settings say {permission.verdict} for {permission.text}"
    return Rule(_name(permission, when), when, verdict=permission.verdict, why=why)


def allow_for(permission: Permission, when: When, ruling: Ruling | None = None, bench: Bench | None = None) -> Allow:
    """It answers a preset's objections to the effect that got `ruling`, or else only that it is not understood."""
    if ruling is None or bench is None:
        return Allow(_name(permission, when), when, ("not-understood",))
    presets = {rule for layer in preset_chain("strict") for rule in layer.document.rule}
    answerable = {rule.name for rule in presets.intersection(bench.policy.rules)}.difference(_NEVER_ACCEPTED)
    objections = [reason for reason in ruling.reasons if reason.code == "ASK_RULE" or reason.weight > 0]
    for reason in objections:
        if reason.rule not in answerable and (reason.code == "ASK_RULE" or reason.rule in _NEVER_ACCEPTED):
            raise NotCarried(f"The rule {reason.rule} asks about it, and an import does not answer that one.")
    accepts = tuple(reason.rule for reason in objections if reason.rule in answerable)
    return Allow(_name(permission, when, *accepts), when, accepts)


def _name(permission: Permission, when: When, *accepts: str) -> str:
    """The same for the same entry, so that a second import finds it."""
    words = re.findall(r"[a-z0-9]+", permission.text.lower())[:4]
    suffix = hashlib.sha256(repr((permission.verdict, when, accepts)).encode()).hexdigest()[:6]
    return PREFIX + "-".join([*words, suffix])
