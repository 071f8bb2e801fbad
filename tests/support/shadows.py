"""Ledgers with decisions that were not enforced."""

from datetime import timedelta

from sayso.ledger.entries import Observed, Ran
from tests.support.ledgers import receipt, record


def watched(ledger, command, verdict, *events, rule=None, shadow=True, **changes):
    """A receipt, then each event ten seconds after the last. Returns the receipt's index."""
    made = receipt(command, verdict, rule, shadow=shadow, **changes)
    [index] = record(ledger, made)
    for count, event in enumerate(events, 1):
        time = made.time + timedelta(seconds=10 * count)
        if event == "ran":
            record(ledger, Ran(time=time, receipt=index, succeeded=True, summary="", action=made.action, host="test"))
        else:
            record(ledger, Observed(time=time, receipt=index, event=event))
    return index
