"""A decision for people: the command with the cause of each effect underlined, and the sum behind each score."""

from collections.abc import Iterator

import click
from rich.cells import cell_len

from sayso.gate.explain import describe
from sayso.model.decision import STRICTNESS, Decision, Reason, Ruling, Verdict, judge_said
from sayso.model.effect import Effect, Span
from sayso.model.text import visible

COLOURS: dict[Verdict, str] = {"allow": "green", "ask": "yellow", "deny": "red"}
JUDGE_COLOURS = {"JUDGE_APPROVE": "green", "JUDGE_ESCALATE": "yellow", "JUDGE_DENY": "red"}
_MOST_EFFECTS = 12
_WIDEST_EXCERPT = 100
_LEAD = 30


def badge(verdict: Verdict) -> str:
    return click.style(verdict.upper().ljust(5), fg=COLOURS[verdict], bold=True)


def decision_lines(decision: Decision, command: str | None) -> Iterator[str]:
    yield f"{badge(decision.verdict)}  score {decision.score}"
    yield from effect_lines(decision, command, most=_MOST_EFFECTS)
    if judge := judge_said(decision):
        yield ""
        yield "  " + click.style(visible(judges_word(judge)), fg=JUDGE_COLOURS[judge.code])


def judges_word(reason: Reason) -> str:
    return f"{reason.message}." + " A person can still approve it." * (reason.code == "JUDGE_DENY")


def effect_lines(decision: Decision, command: str | None, most: int | None = None) -> Iterator[str]:
    distinct = gravest_first(decision)
    shown = distinct[:most]
    for effect, ruling in shown:
        yield ""
        if command is not None and effect.span is not None:
            yield from _underlined(command, effect.span, COLOURS[ruling.verdict])
        yield f"  {visible(describe(effect))}  " + click.style(visible(facts(effect)), dim=True)
        for reason in ruling.reasons:
            if reason.code not in JUDGE_COLOURS:
                yield f"    {weight(reason)} {visible(objection(reason))}"
        allowed = f", allowed by {visible(', '.join(ruling.authority))}" if ruling.verdict == "allow" else ""
        yield click.style(f"    ={ruling.score:3} {ruling.verdict}{allowed}", fg=COLOURS[ruling.verdict])
    if len(shown) < len(distinct):
        yield f"\n  ... and {len(distinct) - len(shown):,} more effects, none graver; --json lists them all."


def gravest_first(decision: Decision) -> list[tuple[Effect, Ruling]]:
    """Effects with the same cause and the same words are told once."""
    pairs = sorted(
        zip(decision.effects, decision.rulings, strict=True),
        key=lambda pair: (-STRICTNESS[pair[1].verdict], -pair[1].score if pair[1].verdict != "allow" else 0),
    )
    distinct: dict[tuple[Span | None, str, Verdict], tuple[Effect, Ruling]] = {}
    for effect, ruling in pairs:
        distinct.setdefault((effect.span, describe(effect), ruling.verdict), (effect, ruling))
    return list(distinct.values())


def facts(effect: Effect) -> str:
    return (
        f"[{', '.join([effect.operation, effect.scope, *([effect.reversibility] if effect.kind != 'read' else [])])}]"
    )


def weight(reason: Reason) -> str:
    return f"{reason.weight:+4}" if reason.weight else "    "


def objection(reason: Reason) -> str:
    mark = {"DENY_RULE": " (denies)", "ASK_RULE": " (asks)"}.get(reason.code, "")
    return f"{reason.rule}{mark}: {reason.message}"


def _underlined(command: str, span: Span, colour: str) -> Iterator[str]:
    start = min(span[0], len(command))
    line_start = command.rfind("\n", 0, start) + 1
    line_end = command.find("\n", start)
    line_end = len(command) if line_end < 0 else line_end
    end = min(max(span[1], start + 1), line_end, start + _WIDEST_EXCERPT)
    before, marked, after = command[line_start:start], command[start:end], command[end:line_end]
    if line_end - line_start > _WIDEST_EXCERPT:
        before = "..." + before[-_LEAD:] if len(before) > _LEAD else before
        after = after[:_LEAD] + "..." if len(after) > _LEAD else after
    before, marked, after = visible(before), visible(marked), visible(after)
    yield f"  {before}{click.style(marked, bold=True)}{after}"
    yield "  " + " " * cell_len(before) + click.style("^" * max(cell_len(marked), 1), fg=colour)
