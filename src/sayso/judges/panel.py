"""Asks a policy's judges."""

from sayso.judges.question import Question
from sayso.model.opinion import Opinion
from sayso.policy.document import Judging


def ask(judging: Judging, question: Question) -> Opinion:
    """Never raises, and is back within the deadline. Safe across threads."""
    return Opinion("judge", "no_credentials", 0)


def write(judging: Judging, instructions: str, prompt: str, seconds: float) -> str:
    """Free text from the first chat model among the judges. Raises a `SaysoError` if there is none, or it fails."""
    raise NotImplementedError
