"""A verdict beside what a person made of the same action."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from sayso.model.decision import Verdict
from sayso.model.effect import Effect

Answer = Literal["approved", "refused"]


class Trial(Struct, frozen=True, kw_only=True):
    """`reviewed` says that a person was asked, and `answer` is theirs if it is known. An edit refuses the original.

    `waited` is how many seconds the answer took. `receipt` is an index in the ledger, and `source` names the way in
    or the transcript. `summary` holds no secret. An `enforced` verdict was the one in force. An `amended` payload
    is a reviewer's edit, and no agent's. `policy` is the digest of the policy that gave the verdict.
    """

    time: datetime
    verdict: Verdict
    summary: str
    effects: tuple[Effect, ...]
    rules: tuple[str, ...]
    reviewed: bool
    answer: Answer | None
    waited: float | None
    source: str
    receipt: int | None = None
    enforced: bool = False
    amended: bool = False
    policy: str | None = None
