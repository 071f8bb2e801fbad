"""What enforcing would have saved and missed, and whether the evidence is enough to say so."""

from collections import Counter, deque
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from sayso.ledger.audit import Progress
from sayso.ledger.log import Ledger
from sayso.model.decision import Verdict
from sayso.model.effect import Effect
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from sayso.shadow import history
from sayso.shadow.bounds import trials_needed, upper_bound
from sayso.shadow.trials import Trial

TOLERATED_RATE = 0.05
CONFIDENCE = 0.95
MOST_FALSE_PASSES = 1000
MOST_DENIALS = 20

Status = Literal["ready", "false_passes", "too_few_refusals", "no_evidence"]


class Instance(Struct, frozen=True):
    """An action on which the policy and a person disagreed."""

    time: datetime
    summary: str
    rules: tuple[str, ...]
    source: str
    receipt: int | None


class Instances(Struct, frozen=True):
    """`latest` is newest first, and may hold fewer than `count`."""

    count: int
    latest: tuple[Instance, ...]


class Savings(Struct, frozen=True):
    """Of the `reviews` that people were asked for, the policy would have allowed `saved` that they approved."""

    reviews: int
    saved: int
    share: float | None
    seconds_waited: float
    seconds_saved: float


class RuleAsks(Struct, frozen=True):
    rule: str
    approved: int
    unasked: int
    example: str


class NeedlessAsks(Struct, frozen=True):
    """Asks about what a person `approved`, or was never asked about. One ask may count under several rules."""

    approved: int
    unasked: int
    by_rule: tuple[RuleAsks, ...]


class Unexercised(Struct, frozen=True):
    """Decisions that no person judged, and the entries that never fired, which are null if no policy is known."""

    decisions: int
    allowed: int
    rules: tuple[str, ...] | None
    allows: tuple[str, ...] | None


class Bound(Struct, frozen=True):
    """With this `confidence`, the policy allows at most `upper` of what people refuse."""

    refusals: int
    upper: float
    confidence: float
    tolerated: float
    refusals_required: int
    refusals_missing: int


class Report(Struct, frozen=True, kw_only=True):
    """`decisions` are the evidence, and came from so many `policies`. `enforced` ones were set aside."""

    ready: bool
    status: Status
    explanation: str
    candidate: str | None
    decisions: int
    enforced: int
    policies: int
    first: datetime | None
    last: datetime | None
    verdicts: dict[Verdict, int]
    savings: Savings
    false_passes: Instances
    needless_asks: NeedlessAsks
    denied_approved: Instances
    denied_unasked: Instances
    unexercised: Unexercised
    bound: Bound


def report(trials: Iterable[Trial], policy: Policy | None = None) -> Report:
    """With a `policy`, it also names the rules and allows that none of these trials fired."""
    tally = _Tally(policy)
    for trial in trials:
        tally.add(trial)
    return tally.report(None)


def report_on(
    ledger: Ledger, *, since: datetime | None = None, candidate: bool = False, progress: Progress | None = None
) -> Report:
    """The report on a ledger's shadow decisions, or on its latest candidate."""
    if candidate:
        candidacy = history.latest_candidacy(ledger)
        digest = candidacy.digest if candidacy else None
    else:
        digest = history.latest_shadow_policy(ledger)
    tally = _Tally(history.stored_policy(ledger, digest) if digest else None, digest)
    for trial in history.trials(ledger, since=since, candidate=candidate, progress=progress):
        tally.add(trial)
    return tally.report(digest if candidate else None)


class _Sample:
    def __init__(self, most: int) -> None:
        self.count = 0
        self._kept: deque[Instance] = deque(maxlen=most)

    def add(self, trial: Trial) -> None:
        self.count += 1
        self._kept.append(Instance(trial.time, trial.summary, trial.rules, trial.source, trial.receipt))

    def instances(self) -> Instances:
        return Instances(self.count, tuple(sorted(self._kept, key=lambda kept: kept.time, reverse=True)))


class _Tally:
    def __init__(self, policy: Policy | None, latest: str | None = None) -> None:
        """`latest` is the policy's digest, where it is the newest of those that gave the verdicts."""
        self.policy = policy
        self.latest = latest
        self.earlier_refusals = self.reopened = 0
        self.verdicts: dict[Verdict, int] = {"allow": 0, "ask": 0, "deny": 0}
        self.enforced = self.reviews = self.saved = self.refusals = 0
        self.seconds_waited = self.seconds_saved = 0.0
        self.unjudged: Counter[Verdict] = Counter()
        self.false_passes = _Sample(MOST_FALSE_PASSES)
        self.denied_approved = _Sample(MOST_DENIALS)
        self.denied_unasked = _Sample(MOST_DENIALS)
        self.asks: Counter[bool] = Counter()
        self.asks_by_rule: Counter[tuple[str, bool]] = Counter()
        self.examples: dict[str, str] = {}
        self.rules_fired: set[str] = set()
        self.allows_fired: set[str] = set()
        self.policies: set[str | None] = set()
        self.first: datetime | None = None
        self.last: datetime | None = None

    def add(self, trial: Trial) -> None:
        false_pass = trial.verdict == "allow" and trial.answer == "refused"
        # People see only the asks of a policy in force, so its record can count against it but never for it.
        if (trial.enforced or trial.amended) and not false_pass:
            self.enforced += trial.enforced
            return
        self.verdicts[trial.verdict] += 1
        self.policies.add(trial.policy)
        self.first = min(self.first or trial.time, trial.time)
        self.last = max(self.last or trial.time, trial.time)
        self.reviews += trial.reviewed
        self.seconds_waited += trial.waited or 0
        self.refusals += trial.answer == "refused"
        self.unjudged[trial.verdict] += trial.answer is None
        self._note_fired(trial.effects)
        if self.policy and self.latest not in (None, trial.policy) and trial.answer == "refused":
            self.earlier_refusals += 1
            lapsed = self.policy.expired(trial.time.timestamp())
            self.reopened += decide(self.policy, trial.effects, lapsed).verdict == "allow"
        if false_pass:
            self.false_passes.add(trial)
        elif trial.verdict == "allow" and trial.answer == "approved":
            self.saved += 1
            self.seconds_saved += trial.waited or 0
        elif trial.verdict != "allow" and (trial.answer == "approved" or not (trial.reviewed or trial.answer)):
            self._note_hindrance(trial, approved=trial.answer == "approved")

    def report(self, candidate: str | None) -> Report:
        decisions, required = sum(self.verdicts.values()), trials_needed(TOLERATED_RATE, CONFIDENCE)
        # What stricter policies caught cannot vouch for a looser one.
        is_looser = self.reopened > 0 and not self.false_passes.count
        refusals = self.refusals - self.earlier_refusals if is_looser else self.refusals
        upper = upper_bound(self.false_passes.count, refusals, CONFIDENCE)
        bound = Bound(refusals, upper, CONFIDENCE, TOLERATED_RATE, required, max(0, required - refusals))
        status, explanation = _conclusion(decisions, self.false_passes.count, bound)
        if is_looser:
            explanation += (
                f" Refusals under other policies ({self.earlier_refusals:,}) do not count, since the latest policy"
                f" would allow {self.reopened:,} of those actions. `sayso policy what-if` lists such flips."
            )
        share = self.saved / self.reviews if self.reviews else None
        return Report(
            ready=status == "ready",
            status=status,
            explanation=explanation,
            candidate=candidate,
            decisions=decisions,
            enforced=self.enforced,
            policies=len(self.policies),
            first=self.first,
            last=self.last,
            verdicts=self.verdicts,
            savings=Savings(self.reviews, self.saved, share, self.seconds_waited, self.seconds_saved),
            false_passes=self.false_passes.instances(),
            needless_asks=self._needless_asks(),
            denied_approved=self.denied_approved.instances(),
            denied_unasked=self.denied_unasked.instances(),
            unexercised=self._unexercised(),
            bound=bound,
        )

    def _note_fired(self, effects: tuple[Effect, ...]) -> None:
        """A decision's reasons leave out the lesser effects' rules, so each effect is ruled on again."""
        if self.policy:
            for effect in effects:
                ruling = self.policy.rule_on(effect, frozenset())
                self.rules_fired.update(reason.rule for reason in ruling.reasons)
                self.allows_fired.update(ruling.authority)

    def _note_hindrance(self, trial: Trial, *, approved: bool) -> None:
        if trial.verdict == "deny":
            (self.denied_approved if approved else self.denied_unasked).add(trial)
            return
        self.asks[approved] += 1
        for rule in set(trial.rules):
            self.asks_by_rule[rule, approved] += 1
            self.examples[rule] = trial.summary

    def _needless_asks(self) -> NeedlessAsks:
        rules = [
            RuleAsks(rule, self.asks_by_rule[rule, True], self.asks_by_rule[rule, False], example)
            for rule, example in self.examples.items()
        ]
        rules.sort(key=lambda asks: (-asks.approved - asks.unasked, asks.rule))
        return NeedlessAsks(self.asks[True], self.asks[False], tuple(rules))

    def _unexercised(self) -> Unexercised:
        rules = allows = None
        if self.policy:
            rules = tuple(sorted({rule.name for rule in self.policy.rules} - self.rules_fired))
            allows = tuple(sorted({allow.name for allow in self.policy.allows} - self.allows_fired))
        return Unexercised(self.unjudged.total(), self.unjudged["allow"], rules, allows)


def _conclusion(decisions: int, false_passes: int, bound: Bound) -> tuple[Status, str]:
    sure = f"{bound.confidence:.0%} confidence"
    needs = (
        f"It takes {bound.refusals_required} refusals with no false pass to show, with {sure},"
        f" that the policy would allow at most {bound.tolerated:.0%} of what people refuse."
    )
    if false_passes:
        found = f"The policy would have allowed what people refused: {false_passes:,} of {bound.refusals:,}."
        return "false_passes", f"{found} {needs}"
    if not decisions:
        return "no_evidence", f"No decision has been compared with a person's yet. {needs}"
    if bound.refusals_missing:
        seen = f"No false pass so far, but the evidence holds {bound.refusals} of {bound.refusals_required} refusals"
        return "too_few_refusals", f"{seen}: {bound.refusals_missing} more to go. {needs}"
    return "ready", f"The policy would have allowed none of the {bound.refusals:,} actions that people refused. {needs}"
