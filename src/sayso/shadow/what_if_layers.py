"""Puts a candidate in the place of the user's file, under the project's layer that a receipt had.

A ledger holds merged policies only. On a server, the project's part is what the published policy did not have. On this
machine it is the project's file, where the recorded policy bears that out.
"""

import json
import re
from collections.abc import Callable, Collection
from functools import lru_cache

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from sayso.effects.world.questions import SOME_HOME
from sayso.effects.world.unseen import ANY_HOME
from sayso.ledger.entries import Receipt
from sayso.model.decision import STRICTNESS
from sayso.policy.compiled import Policy
from sayso.policy.document import RENAMED, Merged
from sayso.policy.layer import Homes, parse
from sayso.policy.merge import merge
from sayso.policy.source import PRESETS

SHAPING = ("define", "program", "tool", "destination", "caller", "assessor")
_HOME = re.compile(r"(/home/[^/]+|/Users/[^/]+|/root)(?=/|$)")
_MOST_KEPT = 256


class Stacks(Struct, frozen=True):
    """The candidate and the live policy in one folder, each under that project's file. `live` is None if broken."""

    candidate: Policy
    live: Policy | None


# Given None, the two without any project.
StacksAt = Callable[[str | None], Stacks]


class Fit(Struct, frozen=True):
    """The candidate for one receipt, and the `reshaped` tables in which it differs from the recorded policy.

    Where the recorded layers could not be told apart, `unsure` is the live policy, which shows whether a flip is
    the candidate's doing.
    """

    policy: Policy
    reshaped: tuple[str, ...]
    unsure: Policy | None = None


class Layering:
    """`text` is the candidate. Without `stacks_at`, no disk is read."""

    def __init__(self, text: str, stacks_at: StacksAt | None = None) -> None:
        self._text = text
        self._stacks_at = stacks_at
        self._presets = {merge(preset=preset).digest for preset in PRESETS}
        self._default = merge()
        # What a server had in force at this point of its ledger: None if the ledger does not hold it.
        self.published: Policy | None = self._default
        self._fits: dict[tuple[str | None, ...], Fit] = {}
        self._for_home = lru_cache(_MOST_KEPT)(self._compile)
        self._compiled = lru_cache(_MOST_KEPT)(Policy.from_canonical)

    def fit(self, receipt: Receipt, recorded: Policy, grants: Collection[str]) -> Fit:
        if receipt.by is None and self._stacks_at is not None:
            # A session keeps its workspace when it leaves the folder, so a policy once recognised stays so.
            if known := self._fits.get((recorded.digest,)):
                return known
            stacks = self._stacks_at(receipt.cwd)
            key: tuple[str | None, ...] = (recorded.digest, stacks.candidate.digest, _digest(stacks.live))
            if (fit := self._fits.get(key)) is None:
                fit = self._on_this_machine(recorded, grants, stacks, self._stacks_at(None))
                self._keep(key if fit.unsure else (recorded.digest,), fit)
            return fit
        seen = receipt.by is None or "world" in receipt.claimed
        found = _HOME.match(receipt.cwd or "") if seen else None
        home = found[0] if found else None
        key = ("server" if receipt.by else "hook", recorded.digest, _digest(self.published), home)
        if (fit := self._fits.get(key)) is None:
            fit = self._elsewhere(recorded, grants, home, served=receipt.by is not None)
            self._keep(key, fit)
        return fit

    def _on_this_machine(self, recorded: Policy, grants: Collection[str], here: Stacks, bare: Stacks) -> Fit:
        digests = _digests(recorded, grants)
        for stacks, more in ((bare, self._presets), (here, set())):
            if digests & {stacks.candidate.digest, _digest(stacks.live), *more}:
                return Fit(stacks.candidate, _reshaped(stacks.candidate, recorded))
        # One of the two files has changed since. The project's counts if the recorded policy has the rules it adds.
        added = _rule_names(here.candidate) - _rule_names(bare.candidate)
        stacks = here if added <= _rule_names(recorded) else bare
        return Fit(stacks.candidate, _reshaped(stacks.candidate, recorded), stacks.live or self._default)

    def _elsewhere(self, recorded: Policy, grants: Collection[str], home: str | None, *, served: bool) -> Fit:
        candidate, published = self._for_home(home), self.published
        if served and published is not None:
            carried = Policy(_carried(_merged(candidate), _merged(published), _merged(recorded)))
            return Fit(self._compiled(carried.canonical), _reshaped(self._for_home(None), published))
        known = _digests(recorded, grants) & {candidate.digest, _digest(published), *self._presets}
        return Fit(candidate, _reshaped(candidate, recorded), None if known else published or self._default)

    def _compile(self, home: str | None) -> Policy:
        homes = Homes((SOME_HOME,), ANY_HOME) if home is None else Homes((home,))
        return merge(parse(self._text.encode(errors="surrogatepass"), "policy", homes))

    def _keep(self, key: tuple[str | None, ...], fit: Fit) -> None:
        if len(self._fits) >= _MOST_KEPT:
            del self._fits[next(iter(self._fits))]
        self._fits[key] = fit


def _carried(candidate: Merged, published: Merged, recorded: Merged) -> Merged:
    """A server never trusts a project, so its file can only have added rules, removed allows or tightened."""
    inherited = {rule.name: rule for rule in published.rule}
    rules = {rule.name: rule for rule in candidate.rule}
    for rule in recorded.rule:
        if rule.name not in inherited:
            if rules.get(rule.name, rule) != rule:
                rule = replace(rule, name=RENAMED + rule.name)
            rules[rule.name] = rule
        elif STRICTNESS[rule.verdict or "allow"] > STRICTNESS[inherited[rule.name].verdict or "allow"]:
            rules[rule.name] = rule
    removed = {allow.name for allow in published.allow} - {allow.name for allow in recorded.allow}
    lowered = recorded.threshold < published.threshold
    return replace(
        candidate,
        threshold=min(candidate.threshold, recorded.threshold) if lowered else candidate.threshold,
        rule=tuple(rules.values()),
        allow=tuple(allow for allow in candidate.allow if allow.name not in removed),
    )


def _digest(policy: Policy | None) -> str | None:
    return None if policy is None else policy.digest


def _digests(recorded: Policy, grants: Collection[str]) -> set[str]:
    """As recorded, and as it was before grants were added to it."""
    own = tuple(allow for allow in recorded.allows if allow.name not in grants)
    if len(own) == len(recorded.allows):
        return {recorded.digest}
    return {recorded.digest, Policy(replace(_merged(recorded), allow=own)).digest}


def _reshaped(candidate: Policy, recorded: Policy) -> tuple[str, ...]:
    new, old = asdict(_merged(candidate)), asdict(_merged(recorded))
    return tuple(table for table in SHAPING if new[table] != old[table])


def _rule_names(policy: Policy) -> set[str]:
    return {rule.name for rule in policy.rules}


def _merged(policy: Policy) -> Merged:
    return msgspec.convert(json.loads(policy.canonical), Merged)
