"""Makes each recorded decision again, from nothing but the ledger."""

import zlib
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from sayso.ledger import entries
from sayso.ledger.entries import Header, Receipt
from sayso.ledger.scrub import was_scrubbed
from sayso.model.decision import STRICTNESS, Decision, Reason, Verdict
from sayso.model.effect import Effect
from sayso.model.errors import PolicyError
from sayso.policy.clearing import judged
from sayso.policy.compiled import Policy
from sayso.policy.decide import decide
from sayso.policy.document import listed
from sayso.policy.matching import Matcher

Finding = Literal["mismatch", "redacted", "unreadable"]
_MOST_COMPILED = 64


class Outcome(Struct, frozen=True):
    verdict: Verdict
    score: int
    reasons: tuple[Reason, ...]
    authority: tuple[str, ...]


class Difference(Struct, frozen=True, omit_defaults=True):
    """A receipt that did not come out as recorded. `fields` are the parts of the outcome that differ."""

    index: int
    finding: Finding
    summary: str
    fields: tuple[str, ...] = ()
    recorded: Outcome | None = None
    replayed: Outcome | None = None
    engine: str | None = None


class Policies:
    """A ledger's policies by digest. Each grant makes another, so they are kept packed and compiled on demand."""

    def __init__(self) -> None:
        self._packed: dict[str, bytes] = {}
        self.compiled = lru_cache(_MOST_COMPILED)(self._compile)

    def __contains__(self, digest: str) -> bool:
        return digest in self._packed

    def add(self, digest: str, canonical: bytes) -> None:
        self._packed[digest] = zlib.compress(canonical)

    def _compile(self, digest: str) -> Policy | None:
        """None if it is absent, or this version cannot read it."""
        try:
            return Policy.from_canonical(zlib.decompress(self._packed[digest])) if digest in self else None
        except (PolicyError, ValueError):
            return None


def remake(receipt: Receipt, policy: Policy, lapsed: frozenset[str] | None = None) -> Decision:
    """The one way from a receipt to a decision. Under another policy than its own, say what would have `lapsed`."""
    decision = decide(policy, receipt.effects, frozenset(receipt.lapsed) if lapsed is None else lapsed)
    return judged(policy, decision, receipt.opinions)


def turns_on_scrubbed_text(policy: Policy, effect: Effect) -> bool:
    """Whether some rule or allow might match this effect or not, depending on text that the ledger left out."""
    texts = {"operation": effect.operation, "target": effect.target, "tool": effect.tool}
    fields = {**texts, "data": effect.data, "tags": effect.tags, "without": effect.tags}
    lost = {name: None for name, value in fields.items() if any(map(was_scrubbed, listed(value)))}
    if not lost:
        return False
    whens = [rule.when for rule in policy.rules] + [allow.when for allow in policy.allows]
    asking = [when for when in whens if any(asdict(when)[name] is not None for name in lost)]
    return bool(Matcher([replace(when, **lost) for when in asking]).matching(effect))


class Replay:
    """Listens to a ledger, and reports each receipt that does not come out as recorded."""

    def __init__(self, report: Callable[[Difference], None]) -> None:
        self._report = report
        self._policies = Policies()
        self.receipts = 0
        self.findings: Counter[Finding] = Counter()

    def policy(self, digest: str, canonical: bytes) -> None:
        self._policies.add(digest, canonical)

    def entry(self, index: int, body: bytes, header: Header) -> None:
        if header.type != "receipt":
            return
        self.receipts += 1
        receipt = entries.decode(body)
        difference: Difference | None
        if not isinstance(receipt, Receipt):
            difference = Difference(index, "unreadable", "the receipt is malformed, or from a newer Sayso")
        elif (policy := self._policies.compiled(receipt.policy)) is None:
            difference = Difference(index, "unreadable", "its policy is malformed, or from a newer Sayso")
        else:
            difference = _compare(index, receipt, policy)
        if difference is not None:
            self.findings[difference.finding] += 1
            self._report(difference)


def _compare(index: int, receipt: Receipt, policy: Policy) -> Difference | None:
    decision = remake(receipt, policy)
    authority = tuple(sorted({name for ruling in decision.rulings for name in ruling.authority}))
    agreement = {
        "verdict": receipt.verdict == decision.verdict,
        "score": receipt.score == decision.score,
        "reasons": _same_reasons(receipt.reasons, decision.reasons),
        "authority": receipt.authority == authority,
    }
    fields = tuple(name for name, agrees in agreement.items() if not agrees)
    if not fields:
        return None
    return Difference(
        index,
        "redacted" if _scrubbing_could_explain(fields, receipt, decision, policy) else "mismatch",
        receipt.summary,
        fields,
        Outcome(receipt.verdict, receipt.score, receipt.reasons, receipt.authority),
        Outcome(decision.verdict, decision.score, decision.reasons, authority),
        receipt.engine,
    )


def _same_reasons(recorded: tuple[Reason, ...], replayed: tuple[Reason, ...]) -> bool:
    return recorded == replayed or (
        len(recorded) == len(replayed)
        and all(
            old == new or (was_scrubbed(old.message) and replace(old, message=new.message) == new)
            for old, new in zip(recorded, replayed, strict=True)
        )
    )


def _scrubbing_could_explain(fields: tuple[str, ...], receipt: Receipt, decision: Decision, policy: Policy) -> bool:
    """A `[redacted]` is no excuse by itself: a match that changed shows in the reasons or authority too."""
    if "reasons" not in fields and "authority" not in fields:
        return False
    pairs = zip(decision.effects, decision.rulings, strict=True)
    sure = [ruling for effect, ruling in pairs if not turns_on_scrubbed_text(policy, effect)]
    return len(sure) < len(decision.effects) and all(
        STRICTNESS[ruling.verdict] <= STRICTNESS[receipt.verdict] and ruling.score <= receipt.score for ruling in sure
    )
