"""What the envelope examples share: a receiver on loopback, and the steps from a prepared effect to its delivery."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sayso import Action, Gate


class Outbox:
    """The adapter. It holds the content, and the gate sees only labels. `port` stands in for every provider."""

    def __init__(self, gate: Gate, port: int) -> None:
        self._gate, self._port = gate, port

    def send(self, effect_id: str, operation: str, content: str, scope: str, **labels: Any) -> None:
        envelope = Action.envelope(
            operation,
            effect_id=effect_id,
            request_digest="sha256:" + hashlib.sha256(content.encode()).hexdigest(),
            requested_scopes=[scope],
            granted_scopes=[scope],
            provenance="adapter_derived",
            **labels,
        )

        # It names the labels that it needs, and gets them as they were approved.
        def deliver(destination: str, amount: str | None) -> int:
            with closing(HTTPConnection("127.0.0.1", self._port, timeout=10)) as provider:
                provider.request("POST", "/", json.dumps({"to": destination, "amount": amount, "content": content}))
                return provider.getresponse().status

        request = self._gate.submit(envelope)
        if request.decision.verdict == "allow":
            self._gate.execute(request.id, deliver)
        objections = [reason.rule for reason in request.decision.reasons if reason.code != "WEIGHT"]
        print(f"{request.decision.verdict:6}{effect_id:22}{', '.join(objections)}".rstrip())


def play(policy: Path, story: Callable[[Outbox], None]) -> list[dict[str, Any]]:
    """Run a story against a scratch store. Returns what the receiver got."""
    with TemporaryDirectory() as scratch, Gate(policy, Path(scratch, "sayso.db")) as gate, _receiver() as (port, got):
        story(Outbox(gate, port))
        print(f"\nWaiting for a person: {len(gate.queue())}. The receiver got:")
    for delivery in got:
        print(f"  {delivery['to']}  {delivery['content']}")
    return got


@contextmanager
def _receiver() -> Iterator[tuple[int, list[dict[str, Any]]]]:
    got: list[dict[str, Any]] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            got.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port, got
        finally:
            server.shutdown()
