"""How a call to an outside service can fail. No message quotes a key, a URL's path or the service's words."""

from sayso.model.errors import SaysoError


class Fault(SaysoError):
    """The call gave nothing that can be used."""


class Misconfigured(Fault):
    """The URL or services.toml is faulty, so nothing was sent."""

    code = "misconfigured"


class TimedOut(Fault):
    code = "timeout"


class Outage(Fault):
    """No connection, or a `status` other than 200. `complaint` is the start of that reply, and is never shown."""

    code = "outage"

    def __init__(self, message: str, status: int | None = None, complaint: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.complaint = complaint


class BadReply(Fault):
    """Too large, or not JSON."""

    code = "malformed_reply"
