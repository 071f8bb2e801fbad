"""What a database must offer. SQL is portable and uses `?` placeholders; every failure is a `StoreError`."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Params = Sequence[str | bytes | int | float | None]
Row = tuple[Any, ...]


class Transaction(Protocol):
    """Valid only inside the `with` block that made it."""

    def execute(self, sql: str, params: Params = ()) -> int:
        """Run a statement and return the number of rows it changed."""

    def one(self, sql: str, params: Params = ()) -> Row | None:
        """The first row, if there is one."""

    def all(self, sql: str, params: Params = ()) -> list[Row]:
        """Every row."""

    def stream(self, sql: str, params: Params = ()) -> Iterator[Row]:
        """Every row, without holding them all in memory."""


class Store(Protocol):
    """Safe to share between threads, and to use on both sides of a fork."""

    def write(self) -> AbstractContextManager[Transaction]:
        """The only writer until the block ends. Durable if it ends well, and undone if it raises."""

    def read(self) -> AbstractContextManager[Transaction]:
        """One snapshot of what is committed. It neither waits for writers nor holds them up."""

    def close(self) -> None:
        """Release the database."""
