"""The policy that a tenant has on trial beside the live one."""

from msgspec import Struct

from sayso.store.seam import Transaction


class OnTrial(Struct, frozen=True):
    text: str
    digest: str
    author: str
    started: float


def current(tx: Transaction, tenant: str) -> OnTrial | None:
    row = tx.one("SELECT text, digest, author, started FROM candidate_policies WHERE tenant = ?", (tenant,))
    return None if row is None else OnTrial(*row)


def add(tx: Transaction, tenant: str, candidate: OnTrial) -> None:
    tx.execute(
        "INSERT INTO candidate_policies (tenant, text, digest, author, started) VALUES (?, ?, ?, ?, ?)",
        (tenant, candidate.text, candidate.digest, candidate.author, candidate.started),
    )


def remove(tx: Transaction, tenant: str) -> None:
    tx.execute("DELETE FROM candidate_policies WHERE tenant = ?", (tenant,))
