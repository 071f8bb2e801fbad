"""A guarded call that a spawned process can import."""

from sayso import Gate


def refund_in_a_worker(cents):
    with Gate() as gate:
        return gate.guard(kind="pay", name="refund")(lambda cents: cents)(cents)
