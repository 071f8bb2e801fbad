"""The note in which a ledger's signing key names its successor. docs/ledger.md specifies it."""

from sayso.ledger.notes import Checkpoint, VerifierKey, open_note
from sayso.model.errors import InvalidInput, VerificationError

EVENT = "signing_key.rotated"


def text_of(last: Checkpoint, new: VerifierKey) -> str:
    """`last` is the tree as the old key leaves it. The label keeps this from reading as a checkpoint."""
    return f"sayso/handover/v1\n{last.text()}{new}\n"


def open_handover(details: dict[str, object], size: int, root: bytes) -> tuple[VerifierKey, VerifierKey]:
    """The old key and the new, if the old one handed over when the tree had this size and root."""
    try:
        old, new = (VerifierKey.parse(str(details.get(name))) for name in ("old", "new"))
        text = open_note(str(details.get("handover")), old)
    except (InvalidInput, VerificationError):
        raise VerificationError("the old key did not sign it") from None
    if new.name != old.name or text != text_of(Checkpoint(old.name, size, root), new):
        raise VerificationError("the old key signed it for another key, or after other entries")
    return old, new
