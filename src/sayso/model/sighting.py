"""What a caller says of its own machine, which a server cannot look at."""

from typing import Annotated

from msgspec import Meta, Struct

Answer = bool | int | str | tuple[str, ...] | None
# Question -> what it was asked about -> the answer.
Answers = dict[str, dict[str, Answer]]

MOST_BYTES = 2_000_000


class Sighting(Struct, frozen=True, omit_defaults=True):
    """The answers to the look-ups that understanding one action takes. An empty one is no world at all."""

    cwd: Annotated[str | None, Meta(description="Where the action runs, if it does not say.")] = None
    began: Annotated[str | None, Meta(description="The folder in which the session began.")] = None
    variables: Annotated[dict[str, str], Meta(description="`HOME`, and the few other variables that matter.")] = {}
    gate_paths: Annotated[tuple[str, ...], Meta(description="Sayso's home there, and then its store's files.")] = ()
    project: Annotated[str | None, Meta(description="The project's `sayso.toml`, which can only tighten.")] = None
    memory: Annotated[
        tuple[tuple[str, str, str], ...] | None, Meta(description="What the session has done: kind, subject, value.")
    ] = None
    forgetful: Annotated[bool, Meta(description="The session's memory was too large to send.")] = False
    answers: Annotated[Answers, Meta(description="By question, and then by what it was asked about.")] = {}
    failures: Annotated[dict[str, dict[str, str]], Meta(description="Why a look-up failed, keyed likewise.")] = {}
    veiled: Annotated[Answers, Meta(description="Answers with secrets taken out.")] = {}
    veiled_for: Annotated[str | None, Meta(description="The digest of the one action that those hold for.")] = None
