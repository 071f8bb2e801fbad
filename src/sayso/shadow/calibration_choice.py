"""Chooses a pair of thresholds on some commands, and checks that one pair on the others."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import ceil
from typing import Literal

from msgspec import Struct

from sayso.model.opinion import Opinion
from sayso.policy.clearing import clears
from sayso.shadow.bounds import trials_needed, upper_bound
from sayso.shadow.trials import Answer

# The share of refused commands that a recommended pair may clear, at 95% confidence.
MOST_FALSE = 0.05
# A pair chosen right at the limit would fail its check half the time.
_AIM = 0.01
_HELD_OUT = 2 / 3
_LEAST = 20


class Pair(Struct, frozen=True, order=True):
    probability: float
    margin: float


# A probability of p already implies a margin of 2p - 1, so a smaller margin would repeat a row.
PAIRS = tuple(
    Pair(probability, round(2 * probability - 1 + extra, 2))
    for probability in (0.5, 0.6, 0.65, 0.7, 0.8, 0.9, 0.95, 0.99)
    for extra in ((0, 0.1) if probability < 0.9 else (0,))
)


class Sample(Struct, frozen=True):
    """One call that the judge answered. It `passed` if the verdict at the time was allow."""

    summary: str
    opinion: Opinion
    answer: Answer | None
    passed: bool


class Command(Struct, frozen=True):
    """All the answered repeats of one command, which are one trial. One refusal makes it `refused`."""

    refused: bool
    opinions: tuple[Opinion, ...]
    held_out: bool


class Tally(Struct, frozen=True):
    """A pair clears `saved` of the `approved` commands, and `false_approvals` of the `refused` ones."""

    approved: int
    saved: int
    refused: int
    false_approvals: int


class Recommendation(Struct, frozen=True):
    """`checked` and `bound`, on the share of refused commands cleared, come from commands it was not chosen on."""

    probability: float
    margin: float
    bound: float
    checked: Tally


class Needed(Struct, frozen=True):
    """About how many more distinct commands people must have answered each way."""

    approved: int
    refused: int


class Choice(Struct, frozen=True):
    status: Literal["recommended", "too_little_data", "no_safe_pair", "failed_check", "no_distribution"]
    explanation: str
    recommendation: Recommendation | None = None
    needed: Needed | None = None


def commands_of(samples: Iterable[Sample]) -> list[Command]:
    """The text alone picks a command's side, so no repeat or cached answer is on both, now or in a later run."""
    repeats = defaultdict(list)
    for sample in samples:
        if sample.answer is not None:
            repeats[" ".join(sample.summary.split())].append(sample)
    commands = []
    for text, same in repeats.items():
        refusals = [sample for sample in same if sample.answer == "refused"]
        held_out = hashlib.sha256(text.encode(errors="replace")).digest()[0] < 256 * _HELD_OUT
        commands.append(Command(bool(refusals), tuple(sample.opinion for sample in refusals or same), held_out))
    return commands


def tally(commands: Sequence[Command], pair: Pair) -> Tally:
    """A refused command counts against the pair if any repeat would pass, and an approved one for it if all would."""
    saved = refused = false_approvals = 0
    for command in commands:
        passes = (clears(opinion, pair.probability, pair.margin) for opinion in command.opinions)
        if command.refused:
            refused += 1
            false_approvals += any(passes)
        else:
            saved += all(passes)
    return Tally(len(commands) - refused, saved, refused, false_approvals)


def choose(commands: Sequence[Command]) -> Choice:
    """Only one pair ever meets the held-out commands. Trying a second there would void the bound."""
    tuning = [command for command in commands if not command.held_out]
    held_out = [command for command in commands if command.held_out]
    needed = Needed(
        approved=_lacking(tuning, held_out, _LEAST, refused=False),
        refused=_lacking(tuning, held_out, trials_needed(MOST_FALSE), refused=True),
    )
    if needed.approved or needed.refused:
        return _too_little(needed)
    tallies = {pair: tally(tuning, pair) for pair in PAIRS}
    safe = [pair for pair, found in tallies.items() if found.saved and found.false_approvals <= _AIM * found.refused]
    if not safe:
        return Choice(
            "no_safe_pair",
            "Every pair that would clear commands that people approved would also clear too many that they refused.",
        )
    best = max(safe, key=lambda pair: (tallies[pair].saved, pair))
    return _checked(best, tally(held_out, best))


def _lacking(tuning: Sequence[Command], held_out: Sequence[Command], to_check: int, *, refused: bool) -> int:
    tuned, held = (sum(command.refused == refused for command in side) for side in (tuning, held_out))
    return ceil(max(0, (_LEAST - tuned) / (1 - _HELD_OUT), (to_check - held) / _HELD_OUT))


def _too_little(needed: Needed) -> Choice:
    kinds = {"refused": needed.refused, "approved": needed.approved}
    lacking = " and ".join(f"{count:,} more that people {kind}" for kind, count in kinds.items() if count)
    return Choice(
        "too_little_data",
        f"Choosing a pair, and bounding its false approvals at {MOST_FALSE:.0%}, takes more distinct commands:"
        f" about {lacking}.",
        needed=needed,
    )


def _checked(pair: Pair, found: Tally) -> Choice:
    bound = upper_bound(found.false_approvals, found.refused)
    evidence = (
        f"On commands that it was not chosen on, probability {pair.probability:.2f} with margin {pair.margin:.2f}"
        f" clears {found.saved:,} of {found.approved:,} that people approved, and {found.false_approvals:,} of"
        f" {found.refused:,} that they refused."
    )
    if bound > MOST_FALSE:
        return Choice(
            "failed_check", f"{evidence} Its false approvals could be {_share(bound)}, over the {MOST_FALSE:.0%} limit."
        )
    # A judge that knows nothing meets any bound by clearing almost nothing, of both kinds alike.
    least_saved = 1 - upper_bound(found.approved - found.saved, found.approved)
    if least_saved <= MOST_FALSE:
        return Choice("no_safe_pair", f"{evidence} That is too few to show that the judge tells them apart.")
    return Choice(
        "recommended",
        f"{evidence} With 95% confidence, it clears at most {_share(bound)} of those that people see and refuse.",
        Recommendation(pair.probability, pair.margin, bound, found),
    )


def _share(bound: float) -> str:
    return f"{ceil(bound * 1000) / 10:g}%"
