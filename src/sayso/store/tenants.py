"""Tenants, each created with the key that signs its ledger."""

import os

from sayso.model.errors import StoreError
from sayso.store.seam import Transaction

LOCAL_TENANT = "local"


def create(tx: Transaction, tenant: str) -> None:
    """Add a tenant with an empty ledger."""
    # A checkpoint's origin must name one log in the world, and every machine has a tenant called "local".
    tx.execute("INSERT INTO tenants (tenant, origin) VALUES (?, ?)", (tenant, f"sayso/{os.urandom(8).hex()}"))
    tx.execute("INSERT INTO signing_keys (tenant, serial, seed) VALUES (?, 1, ?)", (tenant, os.urandom(32)))
    tx.execute("INSERT INTO checkpoints (tenant, note) VALUES (?, NULL)", (tenant,))


def signing_key(tx: Transaction, tenant: str) -> tuple[str, bytes]:
    """The name of the tenant's log, and the Ed25519 seed that signs it now."""
    row = tx.one(
        "SELECT origin, seed FROM tenants JOIN signing_keys USING (tenant) WHERE tenant = ?"
        " ORDER BY serial DESC LIMIT 1",
        (tenant,),
    )
    if row is None or not isinstance(row[1], bytes) or len(row[1]) != 32:
        raise StoreError(f"the store has no signing key for tenant {tenant!r}; check the name, or restore a backup")
    return row[0], row[1]
