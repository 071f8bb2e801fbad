"""Ledger entries as text for people. Everything recorded passes through `visible`."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from sayso.cli.decision_view import COLOURS
from sayso.ledger import entries
from sayso.ledger.assertions import passkey_id
from sayso.ledger.entries import Change, Custody, Granted, Observed, Ran, Receipt, Step
from sayso.ledger.log import Inclusion
from sayso.ledger.notes import to_base64
from sayso.model.effect import Effect
from sayso.model.opinion import JUDGE, Opinion
from sayso.model.text import visible

_OBSERVED = {"asked": "was asked", "approved": "approved", "refused": "refused"}
_LABEL_WIDTH = 11

_Field = tuple[str, str | None]


def line(index: int, body: bytes) -> str:
    """An entry in one line, which on a terminal is cut to fit."""
    header = entries.header_of(body)
    if header is None:
        return f"{index:>6}  unreadable; run `sayso log verify`"
    note, colour = "", None
    match entries.decode(body):
        case Receipt() as receipt:
            word, text = str(receipt.verdict), receipt.summary
            colour = COLOURS[receipt.verdict]
            if receipt.verdict != "allow" and receipt.reasons:
                note = f"  [{', '.join(dict.fromkeys(reason.rule for reason in receipt.reasons))}]"
            note += "  [cleared by the judge]" * (JUDGE in receipt.authority)
            note += "  [shadow]" * receipt.shadow
        case Ran() as ran:
            word, text = "ran" if ran.succeeded else "failed", ran.summary
            note = "  [no decision recorded]" if ran.receipt is None else f"  [after {ran.receipt}]"
        case Step() as step:
            word, text = "step", f"request {step.request} {_event(step)}"
            note = f"  [after {step.receipt}]"
        case Granted() as granted:
            word, text = "grant", f"{granted.allow.get('name')} {granted.event} by {granted.by}"
        case Change() as change:
            word, text = "change", f"{change.event}: {change.subject}, by {change.by}"
        case Observed() as observed:
            word, text, note = "seen", f"a person {_OBSERVED[observed.event]}", f"  [after {observed.receipt}]"
        case Custody() as custody:
            word, text = "work", f"{custody.item} {custody.step}" + (f" by {custody.by}" if custody.by else "")
            note = f"  [{custody.refused or custody.state}]"
        case None:
            word, text = header.type, body.decode(errors="replace")
    start, word, text, note = (
        f"{index:>6}  {_local(header.time)}  ",
        f"{visible(word):<6}",
        visible(text),
        visible(note),
    )
    room = max(shutil.get_terminal_size().columns - len(start + word + note) - 2, 30)
    if sys.stdout.isatty() and len(text) > room:
        text = text[: room - 1] + "…"
    return f"{start}{click.style(word, fg=colour)}  {text}{click.style(note, dim=True)}"


def page(shown: Inclusion, then: Sequence[Inclusion]) -> str:
    """An entry in full, with the entries that refer to it and its proof."""
    fields: list[_Field] = [("Entry", str(shown.index))]
    match entries.decode(shown.body):
        case Receipt() as receipt:
            fields += _receipt_fields(receipt)
            fields.append(("Then", "\n".join(_sequel(receipt, later) for later in then) or "no run was reported"))
        case Ran() as ran:
            fields += _ran_fields(ran)
        case Step() as step:
            fields += _step_fields(step)
        case Granted() as granted:
            fields += [("Time", _local(granted.time)), ("Grant", f"{granted.event} by {granted.by}")]
            fields += [("Allow", json.dumps(granted.allow)), ("Session", granted.session)]
        case Change() as change:
            fields += [("Time", _local(change.time)), ("Change", f"{change.event} by {change.by}")]
            fields += [("Subject", change.subject), ("Details", json.dumps(change.details))]
        case Observed() as observed:
            fields += [("Time", _local(observed.time)), ("Observed", f"a person {_OBSERVED[observed.event]}")]
            fields += [("Receipt", str(observed.receipt)), ("Told by", observed.by)]
        case Custody() as custody:
            fields += [("Time", _local(custody.time)), ("Work", f"{custody.item}, attempt {custody.attempt}")]
            fields += [("Step", custody.step), ("Refused", custody.refused), ("State", custody.state)]
            fields += [("By", custody.by), ("Lineage", " > ".join(custody.lineage or ()) or None)]
            anchor = "enforced" if custody.anchor_enforced else "not enforced"
            fields += [("Artifact", custody.artifact), ("Rules", f"{custody.separation} separation; anchor {anchor}")]
            fields.append(("Note", custody.note))
        case None:
            fields.append(("Content", shown.body.decode(errors="replace")))
    checkpoint = shown.head.checkpoint
    proved = f"included in {checkpoint.origin} at size {checkpoint.size}, root {to_base64(checkpoint.root)}"
    fields.append(("Proof", "\n".join([proved, *map(to_base64, shown.proof)])))
    return "\n".join(
        click.style(label.ljust(_LABEL_WIDTH), bold=True)
        + visible(text, keep="\n").replace("\n", "\n" + " " * _LABEL_WIDTH)
        for label, text in fields
        if text
    )


def _receipt_fields(receipt: Receipt) -> Iterator[_Field]:
    yield from _action_fields(receipt)
    yield "Asked by", receipt.by
    yield "Claimed", ", ".join(receipt.claimed)
    yield "Effect id", receipt.effect_id
    yield "Request", receipt.request_digest
    yield "Verdict", f"{receipt.verdict}, score {receipt.score}" + " (shadow: not enforced)" * receipt.shadow
    if candidate := receipt.candidate:
        yield "Candidate", f"{candidate.verdict}, score {candidate.score}, under {candidate.digest}"
    yield "Opinions", "\n".join(map(_opinion, receipt.opinions))
    yield "Reasons", "\n".join(visible(f"{each.weight:+4} {each.rule}: {each.message}") for each in receipt.reasons)
    yield "Authority", ", ".join(receipt.authority)
    yield "Lapsed", ", ".join(receipt.lapsed)
    yield "Effects", "\n".join(map(_effect, receipt.effects))
    yield "Policy", receipt.policy
    yield "Engine", receipt.engine


def _ran_fields(ran: Ran) -> Iterator[_Field]:
    yield from _action_fields(ran)
    yield "Outcome", _outcome(ran)
    yield "Decision", "none recorded" if ran.receipt is None else f"entry {ran.receipt}"


def _step_fields(step: Step) -> Iterator[_Field]:
    yield "Time", _local(step.time)
    yield "Request", f"{step.request} {_event(step)}"
    yield "Shown", step.digest
    yield "Digest", step.action
    yield "Permit", step.permit
    if step.assertion is not None:
        yield "Signed", f"with the passkey {passkey_id(step.assertion.credential)}; `sayso log verify` checks it"
    yield "Session", step.session
    yield "Decision", f"entry {step.receipt}"


def _event(step: Step) -> str:
    by = f" by {step.by}" if step.by else ""
    by += " with a passkey" if step.assertion else ""
    state = f", now {step.state}" if step.state != step.event else ""
    return f"{step.event}{by}{state}" + (f": {step.note}" if step.note else "")


def _action_fields(entry: Receipt | Ran) -> Iterator[_Field]:
    yield "Time", _local(entry.time)
    yield "Action", entry.summary
    yield "Digest", entry.action
    yield "Directory", entry.cwd
    yield "Host", entry.host
    yield "Session", entry.session
    yield "Call", entry.call


def _effect(effect: Effect) -> str:
    traits = [effect.kind, effect.scope, effect.reversibility, *effect.tags, *effect.data]
    if effect.amount is not None:
        traits.append(f"{effect.amount} {effect.currency or ''}".strip())
    if effect.sensitivity != "none":
        traits.append(f"{effect.sensitivity} sensitivity")
    what = " ".join(filter(None, [effect.operation, effect.target]))
    return visible(f"{what} ({', '.join(traits)})" + (f": {effect.detail}" if effect.detail else ""))


def _opinion(opinion: Opinion) -> str:
    details = f" {json.dumps(opinion.details)}" if opinion.details else ""
    shares = ", ".join(f"{name} {share:.3f}" for name, share in (opinion.probabilities or {}).items())
    answer = f" {opinion.winner} ({shares})" if opinion.winner else ""
    return visible(f"{opinion.source}: {opinion.code}{answer}, in {opinion.milliseconds} ms{details}")


def _sequel(receipt: Receipt, later: Inclusion) -> str:
    entry = entries.decode(later.body)
    if isinstance(entry, Step):
        return visible(f"{_local(entry.time)} {_event(entry)} (entry {later.index})")
    if isinstance(entry, Observed):
        return f"{_local(entry.time)} a person {_OBSERVED[entry.event]} (entry {later.index})"
    if not isinstance(entry, Ran):
        return f"see entry {later.index}"
    drift = "" if entry.action == receipt.action else f", but not as decided: {visible(entry.summary)}"
    return f"{_outcome(entry)} at {_local(entry.time)} (entry {later.index}){drift}"


def _outcome(ran: Ran) -> str:
    return "ran" if ran.succeeded else "ran and failed"


def _local(time: datetime) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M:%S")
