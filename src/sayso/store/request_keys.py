"""Finds a request by its idempotency key. A hook asks this on every call, without loading the rest of consent."""

import hashlib
import json

from sayso.store.seam import Transaction


def hashed(key: str | None) -> str | None:
    return None if key is None else hashlib.sha256(json.dumps(key).encode()).hexdigest()


def id_for_key(tx: Transaction, tenant: str, key: str) -> str | None:
    row = tx.one("SELECT id FROM requests WHERE tenant = ? AND key = ?", (tenant, hashed(key)))
    return None if row is None else str(row[0])
