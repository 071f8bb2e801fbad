"""A shadow report, for a terminal."""

import math
import textwrap
from collections.abc import Iterator

import click
import msgspec

from sayso.model.text import visible
from sayso.shadow.report import Instances, Report

_WIDTH = 100
_RULES_SHOWN = 10
_DENIALS_SHOWN = 5


def show(report: Report, *, as_json: bool) -> None:
    if as_json:
        click.echo(msgspec.json.encode(report))
    else:
        click.echo("\n".join(_lines(report)))


def _lines(report: Report) -> Iterator[str]:
    colour = "green" if report.ready else "red" if report.false_passes.count else "yellow"
    yield click.style("Ready" if report.ready else "Not ready", fg=colour, bold=True)
    yield textwrap.fill(report.explanation, _WIDTH)
    for note in _notes(report):
        yield f"\n{textwrap.fill(note, _WIDTH)}"
    if not report.decisions:
        return
    yield ""
    yield from (f"{label:<17}{text}" for label, text in _figures(report))
    yield from _instances("False passes: it would allow, and a person refused", report.false_passes, None)
    yield from _needless_asks(report)
    yield from _instances("It would deny, and a person approved", report.denied_approved, _DENIALS_SHOWN)
    yield from _instances("It would deny, and nobody was asked", report.denied_unasked, _DENIALS_SHOWN)
    for kind, names in (("Rules", report.unexercised.rules), ("Allows", report.unexercised.allows)):
        if names:
            yield _heading(f"{kind} that never fired ({len(names)})")
            text = visible(", ".join(names))
            yield textwrap.fill(text, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def _notes(report: Report) -> Iterator[str]:
    if report.candidate:
        yield f"The candidate is {visible(report.candidate)}."
    if report.enforced:
        yield (
            f"Enforced decisions are left out ({report.enforced:,}): people see only the asks of a policy in force,"
            " so its own record cannot vouch for it."
        )
    if report.policies > 1:
        yield f"These verdicts came from {report.policies} policies. If yours has changed, --since leaves out the old."


def _figures(report: Report) -> Iterator[tuple[str, str]]:
    savings, asks, bound, unexercised = report.savings, report.needless_asks, report.bound, report.unexercised
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in report.verdicts.items())
    yield "Decisions", f"{report.decisions:,} ({verdicts})"
    if report.first and report.last:
        yield "Period", f"{report.first.astimezone():%Y-%m-%d} to {report.last.astimezone():%Y-%m-%d}"
    if savings.share is None:
        yield "Reviews saved", "none: no review was seen"
    else:
        yield "Reviews saved", f"{savings.saved:,} of {savings.reviews:,} ({savings.share:.0%})"
    if savings.seconds_waited:
        yield "Waiting saved", f"{_duration(savings.seconds_saved)} of {_duration(savings.seconds_waited)}"
    yield "False passes", f"{report.false_passes.count:,} of {bound.refusals:,} refused"
    # A bound is rounded up, or it would claim more than is known.
    at_most = f"at most {math.ceil(bound.upper * 1000) / 10:g}% of refusals, with {bound.confidence:.0%} confidence"
    yield "False-pass rate", at_most if bound.refusals else "unknown: no refusal was seen"
    yield "Needless asks", f"{asks.approved + asks.unasked:,} ({asks.approved:,} approved, {asks.unasked:,} unasked)"
    yield "Never exercised", f"{unexercised.decisions:,} that no person judged ({unexercised.allowed:,} would pass)"


def _instances(title: str, found: Instances, most: int | None) -> Iterator[str]:
    if not found.count:
        return
    yield _heading(f"{title} ({found.count:,})")
    shown = found.latest[:most]
    for instance in shown:
        where = instance.source if instance.receipt is None else f"sayso log show {instance.receipt}"
        about = "  ".join(filter(None, [f"{instance.time.astimezone():%Y-%m-%d %H:%M}", where, *instance.rules]))
        yield f"  {visible(instance.summary)}"
        yield click.style(f"    {visible(about)}", dim=True)
    if found.count > len(shown):
        yield f"  and {found.count - len(shown):,} more"


def _needless_asks(report: Report) -> Iterator[str]:
    rules = report.needless_asks.by_rule
    if not rules:
        return
    yield _heading("Needless asks, by rule")
    shown = rules[:_RULES_SHOWN]
    width = max(len("rule"), *(len(visible(asks.rule)) for asks in shown))
    yield click.style(f"  {'rule':<{width}}  approved  unasked  example", dim=True)
    for asks in shown:
        line = f"  {visible(asks.rule):<{width}}  {asks.approved:>8,}  {asks.unasked:>7,}  {visible(asks.example)}"
        yield line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
    if len(rules) > len(shown):
        yield f"  and {len(rules) - len(shown):,} more; --json lists them all"


def _heading(text: str) -> str:
    return "\n" + click.style(text, bold=True)


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60} min"
