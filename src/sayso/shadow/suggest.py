"""Turns repeated approvals into the narrowest `[[allow]]` entries, and counts what each would have saved."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from glob import escape

from msgspec import Struct
from msgspec.structs import replace

from sayso.effects.world.places import SYSTEM_FOLDER
from sayso.model.effect import Effect
from sayso.model.errors import InvalidInput
from sayso.model.redact import MARK
from sayso.policy.advice import narrowest_allows
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from sayso.policy.document import NO_AUTHORITY, Allow, Merged
from sayso.shadow.trials import Trial

# How many different targets in one folder it takes to suggest the folder.
SEVERAL = 3
# Understanding cuts a list of operands at this length, and leaves no mark.
_OPERANDS_CUT_AT = 200
_HOME = re.compile(r"/(home|Users)/[^/]+")
# In a home directory, these hold the settings and programs of many others.
_SHARED_IN_A_HOME = re.compile(r"/(\.config|\.local(/bin|/share)?|bin|Library(/[^/]+)?)$")
_Effects = tuple[Effect, ...]


class Suggestion(Struct, frozen=True):
    """`saves` counts the prompts that need this entry, given the others, and `alone` those that need no other."""

    allow: Allow
    saves: int
    alone: int
    targets: int
    example: str


class Advice(Struct, frozen=True):
    """`asking` counts the approvals that the policy would still ask for, and `saved` those that would now pass.

    `withheld` counts the entries that were left out because they cover part of something that was refused.
    """

    suggestions: tuple[Suggestion, ...]
    approved: int
    refused: int
    asking: int
    saved: int
    withheld: int


class _Use(Struct, frozen=True):
    """An effect that asks, and the approved action that it is part of."""

    effect: Effect
    action: _Effects


def advise(policy: Policy, trials: Iterable[Trial], *, least: int, now: float) -> Advice:
    """`policy` includes the standing grants. An entry needs `least` approvals behind it."""
    expired = policy.expired(now)
    known = {NO_AUTHORITY, *(rule.name for rule in policy.rules)}
    answers: Counter[str | None] = Counter()
    asking: Counter[_Effects] = Counter()
    examples: dict[_Effects, str] = {}
    refused: set[Effect] = set()
    for trial in trials:
        answers[trial.answer] += 1
        if trial.answer == "refused":
            refused.update(map(_bare, trial.effects))
        # A rule that this policy lacks may be a project's, which would go on asking.
        elif trial.answer == "approved" and known.issuperset(trial.rules):
            effects = tuple(map(_bare, trial.effects))
            if decide(policy, effects, expired).verdict == "ask":
                asking[effects] += 1
                examples[effects] = trial.summary
    # An entry that can lapse may not have been there to cover the effect.
    unsure = frozenset(allow.name for allow in policy.allows if allow.limit or allow.until)
    search = _Search(asking, least, [effect for effect in refused if policy.rule_on(effect, unsure).verdict == "ask"])
    entries = [entry for shape, uses in _by_shape(policy, asking, expired).items() for entry in search.of(shape, uses)]
    suggestions, saved = _counted(policy, entries, asking, examples, expired)
    return Advice(suggestions, answers["approved"], answers["refused"], asking.total(), saved, search.withheld)


def _bare(effect: Effect) -> Effect:
    """Without what differs between repeats of one action."""
    return replace(effect, detail=None, span=effect.span and (0, 0))


def _by_shape(policy: Policy, actions: Iterable[_Effects], expired: frozenset[str]) -> dict[Allow, list[_Use]]:
    """The effects that ask, under their narrowest entry less its name, target and ceiling."""
    shapes: dict[Allow, list[_Use]] = defaultdict(list)
    for action in actions:
        for effect in filter(_is_plain, action):
            try:
                (entry,) = narrowest_allows(decide(policy, (effect,), expired))
            except InvalidInput:
                continue
            when = replace(entry.when, target=None, trust=effect.trust)
            shapes[replace(entry, name="", when=when, max_amount=None)].append(_Use(effect, action))
    return shapes


def _is_plain(effect: Effect) -> bool:
    """Whether the record says all that the effect does."""
    unpriced = effect.kind == "pay" and effect.amount is None
    foreign = not {"downloaded", "decoded"}.isdisjoint(effect.tags)
    return not (effect.kind == "unknown" or unpriced or foreign or _is_obscured(effect))


def _is_obscured(effect: Effect) -> bool:
    names = f"{effect.operation} {effect.tool} {effect.target}"
    return MARK in names or "…" in names or len(effect.target or "") == _OPERANDS_CUT_AT


class _Search:
    """No entry may cover any asking effect of a refused action, so no set of entries can pass that action."""

    def __init__(self, approvals: Counter[_Effects], least: int, refused: list[Effect]) -> None:
        self.withheld = 0
        self._approvals = approvals
        self._least = least
        self._refused: dict[str, list[Effect]] = defaultdict(list)
        for effect in refused:
            self._refused[effect.operation].append(effect)

    def of(self, shape: Allow, uses: list[_Use]) -> Iterator[Allow]:
        folders: dict[str | None, dict[str | None, list[_Use]]] = defaultdict(lambda: defaultdict(list))
        for use in uses:
            folders[_folder_of(use.effect)][use.effect.target].append(use)
        for folder, by_target in folders.items():
            repeated = {target: own for target, own in by_target.items() if self._is_repeated(own)}
            inside = [use for own in by_target.values() for use in own]
            scattered = len(by_target) >= SEVERAL and len(repeated) < len(by_target) and self._is_repeated(inside)
            if folder and scattered and (entry := self._unless_refused(shape, escape(folder) + "/*", inside)):
                yield entry
                continue
            for target, own in repeated.items():
                exact = re.sub("^~", "[~]", escape(target)) if target else None
                if entry := self._unless_refused(shape, exact, own):
                    yield entry

    def _is_repeated(self, uses: list[_Use]) -> bool:
        return sum(self._approvals[action] for action in {use.action for use in uses}) >= self._least

    def _unless_refused(self, shape: Allow, target: str | None, uses: list[_Use]) -> Allow | None:
        ceiling = f"{max(use.effect.amount or Decimal(0) for use in uses):f}" if shape.currency else None
        entry = replace(shape, when=replace(shape.when, target=target), max_amount=ceiling)
        operation = uses[0].effect.operation
        as_written = Policy(Merged(100, allow=(entry,)))
        # What was hidden of a target may have been this one.
        any_target = Policy(Merged(100, allow=(replace(entry, when=shape.when),)))
        for effect in self._refused[operation]:
            if (any_target if _is_obscured(effect) else as_written).rule_on(effect, frozenset()).authority:
                self.withheld += 1
                return None
        suffix = hashlib.sha256(repr(entry).encode()).hexdigest()[:8]
        return replace(entry, name="-".join([*re.findall(r"[a-z0-9]+", operation.lower()), suffix]))


def _folder_of(effect: Effect) -> str | None:
    """What a path, a URL or a branch is in, unless that is too much to hand over for a few of its members."""
    target = effect.target or ""
    folder = target.rpartition("/")[0]
    if effect.sensitivity == "high" or effect.kind == "pay":
        return None
    if effect.operation.startswith("file.") and target.startswith("/"):
        return (
            None if effect.kind == "delete" or SYSTEM_FOLDER.fullmatch(folder) or _is_all_of_a_home(folder) else folder
        )
    if effect.operation.startswith("git.push"):
        return folder if "/" in folder else None
    return folder if re.fullmatch(r"https?://[^/\s]+/\S+", folder) else None


def _is_all_of_a_home(folder: str) -> bool:
    home, own = _SHARED_IN_A_HOME.sub("", folder), os.path.expanduser("~")
    return _HOME.fullmatch(home) is not None or home in (own.rstrip("/"), os.path.realpath(own))


def _counted(
    policy: Policy,
    entries: list[Allow],
    asking: Counter[_Effects],
    examples: dict[_Effects, str],
    expired: frozenset[str],
) -> tuple[tuple[Suggestion, ...], int]:
    """Decides the history again, and drops each entry that no prompt needs."""
    widened = policy.granting(tuple(entries))
    names = frozenset(entry.name for entry in entries)
    passed: dict[str, list[_Effects]] = defaultdict(list)
    saved = 0
    for action, count in asking.items():
        decision = decide(widened, action, expired)
        if decision.verdict == "allow":
            saved += count
            for name in {name for ruling in decision.rulings for name in ruling.authority}:
                passed[name].append(action)

    def stopped_without(entry: Allow, absent: frozenset[str]) -> list[_Effects]:
        return [action for action in passed[entry.name] if decide(widened, action, absent).verdict != "allow"]

    absent = expired
    for entry in sorted(entries, key=lambda entry: len(passed[entry.name])):
        if not stopped_without(entry, absent | {entry.name}):
            absent |= {entry.name}
    suggestions = []
    for entry in entries:
        if entry.name not in absent:
            needing = stopped_without(entry, absent | {entry.name})
            shared = set(stopped_without(entry, expired | (names - {entry.name})))
            effects = {effect for action in needing for effect in action}
            covered = {effect.target for effect in effects if entry.name in widened.rule_on(effect, absent).authority}
            suggestions.append(
                Suggestion(
                    entry,
                    saves=sum(asking[action] for action in needing),
                    alone=sum(asking[action] for action in passed[entry.name] if action not in shared),
                    targets=len(covered - {None}),
                    example=examples[max(needing, key=asking.__getitem__)],
                )
            )
    return tuple(sorted(suggestions, key=lambda found: (-found.saves, found.allow.name))), saved
