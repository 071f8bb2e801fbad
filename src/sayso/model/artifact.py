"""The exact thing that an effect ships, spelled as custody keeps it."""

import re

from sayso.model.redact import holds_credential


def as_artifact(value: object) -> str | None:
    """None unless a work item could have been verified with it."""
    if not isinstance(value, str) or not re.fullmatch(r"[!-~]{1,200}", value) or holds_credential(value):
        return None
    return value.lower() if re.fullmatch(r"(\w+:)?[0-9A-Fa-f]+", value) else value


def in_short(artifact: str) -> str:
    """Such as `commit abc1234`."""
    if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", artifact):
        return f"commit {artifact[:7]}"
    digest = re.match(r"\w+:[0-9a-f]{12}(?=[0-9a-f]+$)", artifact)
    return f"artifact {digest[0] if digest else artifact}"
