"""What one run of the hook sends to the gate."""

from msgspec import Struct


class Request(Struct, frozen=True):
    """The fields in the order that `relay.main` sends them. After `seconds` the hook has stopped waiting.

    With `hold`, an ask may be kept for a person that many seconds, and the hook then waits that much longer.
    A `remote` call is for the server in `server.json` to decide, and never for this machine's policy.
    In `shadow`, nothing is enforced and no answer is printed.
    """

    host: str
    guard_only: bool
    seconds: float
    environment: dict[str, str]
    project: str | None
    payload: bytes
    hold: float | None
    remote: bool = False
    shadow: bool = False
