"""People and agents, and their roles."""

import re
from typing import Literal, get_args

from msgspec import Struct

from sayso.model.errors import InvalidInput
from sayso.model.redact import holds_credential

Role = Literal["agent", "orchestrator", "user", "superadmin"]
Kind = Literal["agent", "person"]

# Lowest first.
ROLES: tuple[Role, ...] = get_args(Role)
# With no server there are two parties: whatever program asks, and the owner of the machine, who answers.
PROGRAM = "local:program"
OWNER = "local:owner"
# ASCII only, so that no name can pass for another by way of a foreign alphabet or an invisible character.
NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._@+-]{0,63}"


class Principal(Struct, frozen=True):
    """Whoever a credential stands for. `key` is that credential's id, which is no secret.

    `workspace` is the folder that the key is tied to, on its holder's machine.
    """

    tenant: str
    name: str
    role: Role
    key: str
    workspace: str | None = None

    @property
    def is_person(self) -> bool:
        return kind_of(self.role) == "person"

    @property
    def identity(self) -> str:
        """What the ledger calls it, such as `person:ada`. All of a principal's keys give the same."""
        return f"{kind_of(self.role)}:{self.name}"


def kind_of(role: Role) -> Kind:
    return "person" if role in ("user", "superadmin") else "agent"


def person_named(identity: str) -> str | None:
    """The name in a person's identity."""
    kind, _, name = identity.partition(":")
    return name if kind == "person" and name else None


def plain_name(text: str) -> str:
    """A principal's or tenant's name as it is stored. The error does not quote it, since it may be a pasted secret."""
    if not re.fullmatch(NAME_PATTERN, text):
        raise InvalidInput(
            "a name is up to 64 ASCII letters, digits and the signs . _ @ + - and begins with a letter or digit"
        )
    if holds_credential(text) or holds_credential(text.lower()):
        raise InvalidInput("that name looks like a secret, so the ledger would hide it; choose another")
    return text.lower()
