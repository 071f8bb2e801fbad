"""Makes the look-ups that a server will need to understand an action here."""

from collections.abc import Mapping

from sayso.model.action import Action
from sayso.model.declaration import Declaration
from sayso.model.sighting import Sighting


class Witness:
    """Safe across threads. It keeps its sessions' memory in this machine's own store, opened only for a session."""

    def observe(
        self,
        action: Action,
        policy: str,
        environment: Mapping[str, str] | None = None,
        declaration: Declaration | None = None,
        call: str | None = None,
    ) -> Sighting:
        """`policy` is the text of the server's. With a `call`, what it would add to the session awaits `settle`."""
        return Sighting()

    def started(self, session: str | None, call: str) -> None:
        """The call was allowed or released, so what it may expose or overwrite holds from now on."""

    def settle(self, session: str | None, call: str, *, succeeded: bool) -> None:
        """The call has run."""

    def close(self) -> None:
        pass
