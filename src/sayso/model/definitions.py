"""The part of a policy that informs understanding. It lives here because effects and policy may not meet."""

from typing import Any

from msgspec import Struct


class Definitions(Struct, frozen=True):
    """What counts as production, protected, trusted or secret (all globs), and the user's own programs and tools."""

    production: tuple[str, ...] = ()
    protected_branches: tuple[str, ...] = ()
    trusted_hosts: tuple[str, ...] = ()
    secret_files: tuple[str, ...] = ()
    programs: dict[str, Any] = {}
    tools: dict[str, Any] = {}
    # The files that this policy was read from, which an agent may not change.
    policy_files: tuple[str, ...] = ()
