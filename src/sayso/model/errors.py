"""One error family. A message names the cause and, where there is one, the cure."""


class SaysoError(Exception):
    """Base of every error that Sayso raises on purpose."""

    code = "error"


class InvalidInput(SaysoError):
    """An action, payload or file that cannot be read."""

    code = "invalid_input"


class PolicyError(SaysoError):
    """A policy that cannot be loaded."""

    code = "invalid_policy"


class StoreError(SaysoError):
    """The store cannot be opened, read or written."""

    code = "store_unavailable"


class VerificationError(SaysoError):
    """A ledger, proof or signature that does not verify."""

    code = "verification_failed"


class LimitExceeded(SaysoError):
    """Input beyond one of the stated limits."""

    code = "limit_exceeded"
