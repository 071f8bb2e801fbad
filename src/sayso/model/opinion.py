"""What someone outside the gate said of an action."""

from typing import Any, Literal

from msgspec import Struct

JudgeClass = Literal["approve", "deny", "escalate"]

JUDGE = "judge"
# The code of a judge's opinion that is a sound answer. Any other says why there was none.
ANSWERED = "answered"
# The codes of an opinion that was never sought, since the gate would not put the action before a judge.
WITHHELD = {
    "addresses_reviewer": "its text addresses the reviewer",
    "foreign_code": "it may run something downloaded or decoded",
    "names_settings": "it names Sayso's or an agent's settings",
    "names_secret": "it is given a secret, or names one",
    "partly_hidden": "the judge could not see all that runs",
}


class Told(Struct, frozen=True):
    """What a way in has been told beside the action: why the agent wants it, and its operator's own rules."""

    intent: str | None = None
    operator_policy: str | None = None


class Opinion(Struct, frozen=True, omit_defaults=True):
    """Kept in the receipt. `code` says what came of asking, and `details` are the source's own, with no secret.

    A judge that has answered names a `winner`, and gives `probabilities` for all three classes.
    """

    source: str
    code: str
    milliseconds: int
    details: dict[str, Any] = {}
    winner: JudgeClass | None = None
    probabilities: dict[JudgeClass, float] | None = None
