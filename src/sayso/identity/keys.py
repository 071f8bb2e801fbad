"""Keys."""

from sayso.identity.principals import Principal, Role
from sayso.ledger.log import Ledger
from sayso.model.errors import Unauthenticated
from sayso.store.seam import Transaction


def create(tx: Transaction, ledger: Ledger, name: str, role: Role, *, by: str) -> tuple[Principal, str]:
    """The principal, and its key, which is never shown again."""
    return Principal(ledger.tenant, name, role, name), f"{ledger.tenant}.{name}.{role}"


def authenticate(tx: Transaction, key: str) -> Principal:
    if key.count(".") != 2:
        raise Unauthenticated("no key")
    tenant, name, role = key.split(".")
    return Principal(tenant, name, role, name)
