"""Work items and dispatches as plain text. Whatever an agent wrote stays on one line, so it cannot pass for ours."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sayso.custody.bodies import History
from sayso.custody.dispatches import Dispatch
from sayso.custody.items import Item
from sayso.model.text import visible


def standing(item: Item) -> str:
    about = "" if item.artifact is None else f", {item.artifact}"
    waiting = " No verifier can be drawn yet; a person dispatches an orchestrator." if item.verifier_needed else ""
    return visible(f"{item.id} is {item.state} (attempt {item.attempt}{about}).{waiting}")


def item_table(items: Sequence[Item]) -> str:
    rows = [(item.id, _state(item), str(item.attempt), item.artifact or "-", item.title) for item in items]
    return "\n".join(_aligned([("ID", "STATE", "ATTEMPT", "ARTIFACT", "TITLE"), *rows]))


def dispatch_tree(dispatches: Sequence[Dispatch]) -> str:
    rows = [(*cells, when(one.expires), _scope(one)) for one, cells in _branches(dispatches)]
    return "\n".join(_aligned([("ID", "ROLE", "AGENT", "STATUS", "EXPIRES", "SCOPE"), *rows]))


def story(item: Item, history: History) -> str:
    facts = {
        "Title": item.title,
        "State": f"{_state(item)}, attempt {item.attempt}",
        "Artifact": item.artifact,
        "Holder": item.holder,
        "Reporter": item.reporter,
        "Reviewer": item.reviewer,
        "Verifier": item.verifier,
        "Sent back": item.rejection,
    }
    timeline = [
        (
            f"#{moment.index}",
            when(entry.time),
            entry.step,
            f"refused: {entry.refused}" if entry.refused else entry.state,
            entry.lineage[-1] if entry.lineage else entry.by or "the gate",
            " ".join(filter(None, [entry.artifact, entry.note if entry.step != "create" else None])),
        )
        for moment in history.timeline
        for entry in [moment.entry]
    ]
    sections = {
        f"Item {visible(item.id)}": _aligned([(name, fact) for name, fact in facts.items() if fact is not None]),
        "Criteria": [f"{number}. {visible(text)}" for number, text in enumerate(item.criteria, 1)],
        "Findings": [f"- {visible(text)}" for text in item.findings],
        "Timeline": _aligned(timeline),
        "Lineage": _aligned([(*cells, _part(one, item, history)) for one, cells in _branches(history.dispatches)]),
    }
    return "\n\n".join("\n  ".join([heading, *lines]) for heading, lines in sections.items() if lines)


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def _branches(dispatches: Sequence[Dispatch]) -> Iterable[tuple[Dispatch, tuple[str, ...]]]:
    """Each after its parent, and indented under those of its ancestors that are shown."""
    shown = {one.id for one in dispatches}
    for one in sorted(dispatches, key=lambda one: one.lineage):
        depth = len(shown.intersection(one.ancestors))
        branch = "   " * (depth - 1) + "`- " if depth else ""
        yield one, (branch + one.id, one.role, one.agent or "-", one.status)


def _part(dispatch: Dispatch, item: Item, history: History) -> str:
    parts = {
        f"root, by {dispatch.author}": not dispatch.ancestors,
        "had a hand in it": dispatch.id in history.contributors,
        "verifier": dispatch.id == item.verifier,
    }
    return "; ".join(part for part, holds in parts.items() if holds)


def _state(item: Item) -> str:
    return f"{item.state} (verifier needed)" if item.verifier_needed else item.state


def _scope(dispatch: Dispatch) -> str:
    return "all" if dispatch.scope is None else ",".join(dispatch.scope) or "none"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
