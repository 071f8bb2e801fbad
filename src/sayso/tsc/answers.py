"""What the routes answer, and its two signatures."""

import hashlib
import json
import time
from collections.abc import Sequence
from typing import Any

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from msgspec import Struct
from msgspec.structs import astuple, replace

from sayso.ledger.framing import framed
from sayso.model.errors import VerificationError
from sayso.tsc.context import Context, at
from sayso.tsc.reference import Finding, Outcome, Severity, completeness

ALGORITHM = "ed25519"


class TscReason(Struct, frozen=True):
    """The signature covers these fields in this order."""

    code: str
    severity: Severity
    message: str


class TscProvenance(Struct, frozen=True):
    source: str
    attested: bool


class TscBinding(Struct, frozen=True):
    """What the contract's own signature leaves out. Times are Unix seconds, and `policy` is a digest."""

    issued_at: int
    expires_at: int
    tenant: str
    caller: str
    effect_id: str
    request_digest: str
    policy: str
    ledger_index: int


class TscAnswer(Struct, frozen=True, kw_only=True, omit_defaults=True):
    tsc_version: str
    decision: Outcome
    risk_score: float
    confidence: float
    reasons: tuple[TscReason, ...]
    tags: tuple[str, ...]
    policy: dict[str, str]
    provenance_summary: TscProvenance
    engine_version: str
    commit_sha: str
    input_snapshot_hash: str
    request_id: str
    latency_ms: int
    client_request_id: str | None = None
    signature: str = ""
    signature_alg: str = ""
    key_id: str = ""
    binding: TscBinding | None = None
    binding_signature: str = ""


class TscKey(Struct, frozen=True):
    alg: str
    public_key_hex: str
    key_id: str


class TscVersion(Struct, frozen=True):
    tsc_version: str
    engine_version: str
    commit_sha: str
    signing: TscKey


class Asked(Struct, frozen=True):
    """One call of a route. `began` is on the monotonic clock."""

    context: Context
    hash: str
    request_id: str
    began: float

    @property
    def milliseconds(self) -> int:
        return round((time.monotonic() - self.began) * 1000)


class AnswerSigner:
    """The contract signs bytes with no domain label, so each profile has a key that signs for nothing else."""

    def __init__(self, seed: bytes, profile: str) -> None:
        derived = HKDF(SHA256(), 32, salt=None, info=framed("sayso/tsc/key/v1", profile)).derive(seed)
        self._private = Ed25519PrivateKey.from_private_bytes(derived)
        public = self._private.public_key().public_bytes_raw()
        self.key = TscKey(ALGORITHM, public.hex(), hashlib.sha256(public).hexdigest()[:16])

    def sign(self, answer: TscAnswer, binding: TscBinding | None = None) -> TscAnswer:
        return replace(
            answer,
            signature=self._private.sign(_receipt_bytes(answer)).hex(),
            signature_alg=ALGORITHM,
            key_id=self.key.key_id,
            binding=binding,
            binding_signature=self._private.sign(_binding_bytes(answer, binding)).hex() if binding else "",
        )


def answer_to(asked: Asked, findings: Sequence[Finding], *, attested: bool, engine: str, ruleset: str) -> TscAnswer:
    """The first finding decides."""
    return TscAnswer(
        tsc_version=asked.context["tsc_version"],
        decision=findings[0].outcome,
        risk_score=max(one.risk for one in findings),
        confidence=completeness(asked.context),
        reasons=tuple(TscReason(one.code, one.severity, one.message) for one in findings),
        tags=tuple(sorted({tag for one in findings for tag in one.tags})),
        policy=asked.context.get("policy", {}),
        provenance_summary=TscProvenance(at(asked.context, "provenance.source"), attested),
        engine_version=engine,
        commit_sha=ruleset,
        input_snapshot_hash=asked.hash,
        request_id=asked.request_id,
        latency_ms=asked.milliseconds,
        client_request_id=asked.context.get("client_request_id"),
    )


def verified(given: Any, public_key_hex: str, *, bound: bool = True) -> TscAnswer:
    """The answer, if this key signed it. Unless `bound` is false, it must also have a binding that is in date."""
    try:
        answer = msgspec.convert(given, TscAnswer)
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key_hex))
        key.verify(bytes.fromhex(answer.signature), _receipt_bytes(answer))
        if answer.binding is not None:
            key.verify(bytes.fromhex(answer.binding_signature), _binding_bytes(answer, answer.binding))
    except (InvalidSignature, ValueError, msgspec.ValidationError):
        raise VerificationError("the answer is unsigned, was changed, or was signed with another key") from None
    if bound and (answer.binding is None or time.time() >= answer.binding.expires_at):
        raise VerificationError("the answer has no binding, or it has expired; ask again")
    return answer


def _receipt_bytes(answer: TscAnswer) -> bytes:
    signed = {
        "decision": answer.decision,
        "input_snapshot_hash": answer.input_snapshot_hash,
        "commit_sha": answer.commit_sha,
        "reasons": msgspec.to_builtins(answer.reasons),
    }
    return json.dumps(signed, separators=(",", ":"), ensure_ascii=False).encode()


def _binding_bytes(answer: TscAnswer, binding: TscBinding) -> bytes:
    return framed(
        "sayso/tsc/binding/v1", _receipt_bytes(answer).decode(), answer.request_id, *map(str, astuple(binding))
    )
