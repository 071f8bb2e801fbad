"""People and agents, and their roles."""

from typing import Literal, get_args

from msgspec import Struct

Role = Literal["agent", "orchestrator", "user", "superadmin"]
Kind = Literal["agent", "person"]

# Lowest first.
ROLES: tuple[Role, ...] = get_args(Role)
# With no server there are two parties: whatever program asks, and the owner of the machine, who answers.
PROGRAM = "local:program"
OWNER = "local:owner"


class Principal(Struct, frozen=True):
    """Whoever a credential stands for. `key` is that credential's id, which is no secret."""

    tenant: str
    name: str
    role: Role
    key: str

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
