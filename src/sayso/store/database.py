"""Opens the store. Everything above it speaks portable SQL through `Store` and `Transaction`."""

import os

from sayso.model.errors import StoreError
from sayso.model.locations import sayso_home
from sayso.store.seam import Store, Transaction
from sayso.store.sqlite import SqliteStore
from sayso.store.tenants import LOCAL_TENANT

__all__ = ["LOCAL_TENANT", "Store", "Transaction", "location_of", "open_store", "store_exists"]

Location = str | os.PathLike[str] | None


def open_store(location: Location = None) -> Store:
    """The store at `location`, else `$SAYSO_STORE`, else `$SAYSO_HOME/sayso.db`; created and migrated as needed."""
    return SqliteStore(location_of(location))


def store_exists(location: Location = None) -> bool:
    """Whether there is anything to open, for commands that only read."""
    try:
        os.stat(location_of(location))
    except FileNotFoundError:
        return False
    except OSError:
        pass  # Something is in the way, and opening it will say what.
    return True


def location_of(location: Location) -> str:
    text = os.fspath(location or os.environ.get("SAYSO_STORE") or os.path.join(sayso_home(), "sayso.db"))
    scheme, is_url, _ = text.partition("://")
    if is_url:
        # The rest of the URL may hold a password.
        raise StoreError(f"{scheme}:// stores are not supported; unset SAYSO_STORE or give the path of an SQLite file")
    if "\0" in text:
        raise StoreError("a store's path cannot hold a NUL character")
    return os.path.abspath(os.path.expanduser(text))
