"""Carries a host's payload to the gate and the answer back, quickly, and blocks the call if anything goes wrong.

    client.py ─► relay.py ══ Unix socket ══ worker.py ─► daemon.py ─► responder.py ─► the host's adapter

`client.py` and `worker.py` are scripts, run by path with `python -I -S`.
"""
