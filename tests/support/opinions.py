"""Ledgers with a judge's opinions in them."""

from sayso.ledger.entries import Observed
from sayso.model.opinion import Opinion
from tests.support.ledgers import receipt, record

SCORER = {"backend": "openai", "model": "small", "criteria": "sha256:0123456789abcdef", "basis": "logprobs"}


def scored(approve, **details):
    rest = 1 - approve
    chances = {"approve": approve, "deny": rest * 0.25, "escalate": rest * 0.75}
    return Opinion("judge", "answered", 120, SCORER | details, max(chances, key=chances.get), chances)


def failed(code="timeout", **details):
    return Opinion("judge", code, 8000, {"error": "the judge was too slow", **details})


def opined(ledger, *opinions):
    record(ledger, *(receipt("frob", "ask", opinions=(opinion,)) for opinion in opinions))


def judged(ledger, calls, **changes):
    """Each call is a command, an opinion, and a person's answer. One with no answer was cleared."""
    made = [receipt(text, "ask" if answer else "allow", opinions=(said,), **changes) for text, said, answer in calls]
    answers = zip(record(ledger, *made), made, (answer for *_, answer in calls), strict=True)
    record(ledger, *(Observed(time=one.time, receipt=at, event=answer) for at, one, answer in answers if answer))


def telling_calls():
    """Enough for a recommendation: approved commands score 0.55 to 0.99, and refused ones at most 0.74."""
    good = [(f"frob build {n}", scored(0.55 + 0.44 * (n / 99) ** 0.5), "approved") for n in range(100)]
    return good + [(f"frob purge {n}", scored(0.74 * n / 109), "refused") for n in range(110)]
