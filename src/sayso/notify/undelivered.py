"""A message that did not arrive."""

from sayso.model.errors import SaysoError


class Undelivered(SaysoError):
    """Its words are all ours, since a library's or a receiver's may quote the channel's URL.

    `wait` is how many seconds the receiver asked for, and `gone` that it asked never to be called again.
    """

    code = "undelivered"

    def __init__(self, message: str, *, wait: float = 0.0, gone: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.gone = gone
