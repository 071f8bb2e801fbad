"""Turns the log-probabilities of a verdict's tokens into a distribution over the three classes.

A server shows the alternatives only along the path that the model took. Whatever cannot be shown to be a verdict
counts as `escalate`, and is never shared out: scaling the three up to 1 would make a hesitant approval look sure.
"""

import math
import string
from collections.abc import Sequence

from msgspec import Struct

from sayso.judges.answer import CLASSES, SUM_TOLERANCE, NoAnswer, probability, require_maximum
from sayso.model.opinion import JudgeClass

# Servers work in single precision, so a certain token can come out just above zero.
_ROUNDING = 1e-4


class Candidate(Struct):
    token: str
    logprob: float

    @property
    def chance(self) -> float:
        # Capped so that it cannot overflow. What is over 1, or NaN, still fails the check.
        return probability(1.0 if 0 < self.logprob < _ROUNDING else math.exp(min(self.logprob, 1)))


class Token(Candidate):
    top_logprobs: list[Candidate] | None = None


def plain(text: str) -> str:
    """Without case, surrounding space, and at most one closing punctuation mark."""
    text = text.strip().lower()
    return text[:-1] if len(text) > 1 and text[-1] in string.punctuation else text


def weigh(word: JudgeClass, tokens: Sequence[Token]) -> dict[JudgeClass, float]:
    """`word` is what the model wrote."""
    shares = dict.fromkeys(CLASSES, 0.0)
    written, reach = "", 1.0
    for token in _spelling(word, tokens):
        onward, staying = plain(written + token.token), 0.0
        for candidate in _candidates(token):
            text = plain(written + candidate.token)
            if text == onward:
                staying += candidate.chance
            elif (meant := _class_begun(text, word)) is not None:
                shares[meant] += reach * candidate.chance
        written, reach = written + token.token, reach * staying
    shares[word] += reach
    require_maximum(word, shares)
    # Rounding can carry the sum a little over 1.
    total = max(1.0, math.fsum(shares.values()))
    approve, deny = round(shares["approve"] / total, 6), round(shares["deny"] / total, 6)
    return {"approve": approve, "deny": deny, "escalate": max(0.0, round(1 - approve - deny, 6))}


def _spelling(word: JudgeClass, tokens: Sequence[Token]) -> Sequence[Token]:
    """The last run of tokens that spells the word. Some servers also list the reasoning that came before it."""
    for start in reversed(range(len(tokens))):
        text = ""
        for stop, token in enumerate(tokens[start : start + len(word)], start + 1):
            text += token.token
            if plain(text) == word:
                return tokens[start if any(one.token.strip() for one in tokens[:start]) else 0 : stop]
    raise NoAnswer("malformed_reply", "the judge's log-probabilities are not those of its answer")


def _candidates(token: Token) -> list[Candidate]:
    listed = token.top_logprobs or []
    candidates = listed if any(one.token == token.token for one in listed) else [token, *listed]
    if math.fsum(one.chance for one in candidates) > 1 + SUM_TOLERANCE:
        raise NoAnswer("bad_sum", "the judge's probabilities sum to more than 1")
    return candidates


def _class_begun(text: str, word: JudgeClass) -> JudgeClass | None:
    """A path that was not taken may stop short. "App" could be "Apparently", so it never adds to an approval."""
    for name in CLASSES:
        if text == name or (text and name.startswith(text) and not name == word == "approve"):
            return name
    return None
