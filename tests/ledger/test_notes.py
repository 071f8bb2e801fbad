import pytest

from sayso.ledger.notes import Checkpoint, Signer, VerifierKey, open_checkpoint, open_note
from sayso.model.errors import InvalidInput, VerificationError

# The example of c2sp.org/signed-note.
KEY = "example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k"
TEXT = "This is an example message.\n"
NOTE = (
    f"{TEXT}\n— example.com/foo "
    "Uw2QOkn8srV1yJGh2VYRlL1Tnagv1YEq6TfXppzi2ONncAlTgK7Ztg1ERYNZXsYjOBH3mFXmRKuwHjG1Yu72IneyaQM=\n"
)
SIGNER = Signer("log.example", bytes(32))
ROOT = "A" * 43 + "="


def test_the_published_example():
    key = VerifierKey.parse(KEY)
    assert str(key) == KEY
    assert open_note(NOTE, key) == TEXT


def test_other_keys_signatures_are_ignored_but_one_of_ours_is_needed():
    cosigned = NOTE + SIGNER.sign(TEXT).rpartition("\n\n")[2]
    assert open_note(cosigned, SIGNER.key) == open_note(cosigned, VerifierKey.parse(KEY)) == TEXT
    with pytest.raises(VerificationError, match="not signed by"):
        open_note(SIGNER.sign(TEXT), Signer("log.example", b"\1" * 32).key)


@pytest.mark.parametrize(
    "note",
    [
        NOTE.replace("message", "massage"),
        NOTE.replace("aQM=", "aQN="),
        NOTE.replace("—", "-"),
        NOTE.replace("\n\n", "\n"),
        NOTE.replace("This", "\udc80"),
        NOTE[:-1],
        NOTE + "trailing\n",
        NOTE + NOTE.rpartition("\n\n")[2].replace("srV1", "srV2"),
        "",
    ],
    ids=range(9),
)
def test_spoiled_notes(note):
    with pytest.raises(VerificationError):
        open_note(note, VerifierKey.parse(KEY))


@pytest.mark.parametrize("text", ["", "a+b+c", KEY.replace("530d", "530e"), KEY.replace("foo", "fop"), KEY[:-4]])
def test_spoiled_keys(text):
    with pytest.raises(InvalidInput):
        VerifierKey.parse(text)


def test_checkpoint_text():
    checkpoint = Checkpoint("log.example", 12, bytes(32))
    assert checkpoint.text() == f"log.example\n12\n{ROOT}\n"
    assert open_checkpoint(SIGNER.sign(checkpoint.text() + "extension\n"), SIGNER.key) == checkpoint


@pytest.mark.parametrize(
    "text", [f"log.example\n012\n{ROOT}\n", "log.example\n1\nAAAA\n", "log.example\n1\n", f"other\n1\n{ROOT}\n"]
)
def test_signed_text_that_is_not_our_checkpoint(text):
    with pytest.raises(VerificationError):
        open_checkpoint(SIGNER.sign(text), SIGNER.key)
