"""What a verdict that nobody enforces leaves in the store: never anything that an enforced one could lean on."""

from sayso.effects.memory import CAUTIONARY, Fact
from sayso.model.action import Action, digest_of
from sayso.store import sessions
from sayso.store.seam import Transaction


def note_shadow(tx: Transaction, tenant: str, action: Action, call: str | None, receipt: int, news: list[Fact]) -> None:
    """The action may run whatever its verdict, or not at all. Only a report of its `call` can show which."""
    assert action.session is not None
    if call is None:
        warnings = [fact for fact in news if fact[0] in CAUTIONARY and fact[2] is not None]
        sessions.remember(tx, tenant, action.session, warnings)
    else:
        # That fact stands for a person's consent, which a run in shadow does not show.
        facts = [fact for fact in news if fact[0] != "installed"]
        sessions.expect_call(tx, tenant, action.session, call, receipt, digest_of(action), facts)
