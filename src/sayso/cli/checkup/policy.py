"""Whether a policy loads, and keeps the presets' guards."""

from collections.abc import Iterator

from sayso.cli.checkup.findings import Finding, Installation
from sayso.policy.compiled import Policy
from sayso.policy.safeguards import missing_safeguards


def local(installation: Installation) -> Iterator[Finding]:
    if installation.is_local:
        yield from _safeguards(installation.local_policy)


def published(installation: Installation) -> Iterator[Finding]:
    if installation.ledger_if_sound() and installation.published_policy:
        yield from _safeguards(installation.published_policy)


def _safeguards(policy: Policy) -> Iterator[Finding]:
    warnings = missing_safeguards(policy)
    for warning in warnings:
        message, _, cure = warning.partition(". ")
        yield Finding("warning", f"{message}.", cure)
    if not warnings:
        yield Finding("ok", "It loads, asks about what is not understood, and guards the gate.")
