"""`sayso demo --web`: the console on a scratch store, with a demo agent at work."""

import sys
import tempfile
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

import click
import httpx

from sayso.cli.demo_agent import DemoAgent, stage_work
from sayso.gate.core import GateCore
from sayso.identity import keys, sign_in
from sayso.identity.principals import OWNER
from sayso.server import journal
from sayso.server.node import Node
from sayso.server.serving import Server, listen
from sayso.server.settings import Settings

_HOST = "127.0.0.1"


def serve_demo(port: int, *, open_browser: bool) -> None:
    """Returns once it is interrupted."""
    with (
        listen(_HOST, port) as listener,
        tempfile.TemporaryDirectory(prefix="sayso-demo-") as scratch,
        closing(GateCore("coding", Path(scratch) / "demo.db")) as core,
    ):
        settings = Settings(host=_HOST, port=listener.getsockname()[1])
        with core.store.write() as tx:
            _, key = keys.create(tx, core.ledger, "demo-agent", "agent", by=OWNER)
            _, lead_key = keys.create(tx, core.ledger, "demo-lead", "user", by=OWNER)
            token = sign_in.create_link(tx, core.ledger, "you", "superadmin", by=OWNER)
        link = f"{settings.origin}/sign-in?next=/playground#{token}"
        stop = threading.Event()
        url = f"http://{_HOST}:{settings.port}"
        agent = threading.Thread(target=_work, args=(url, key, lead_key, stop), daemon=True)

        def begin() -> None:
            agent.start()
            click.echo(
                "A demo agent is filling the queue of a scratch store. It executes nothing.\n"
                f"Sign in, once, within 15 minutes:\n  {link}\nCtrl-C ends the demo and removes the store."
            )
            if open_browser:
                # Some browsers do not return until they are closed.
                threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

        journal.log_to(sys.stderr, responses=False)
        try:
            Server(Node(core, settings), begin).run([listener])
        finally:
            stop.set()


def _work(url: str, key: str, lead_key: str, stop: threading.Event) -> None:
    # A proxy named in the environment must not be given the key.
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=30, trust_env=False) as client:
        # The server may be stopping already.
        with suppress(httpx.HTTPError):
            stage_work(client, lead_key)
        DemoAgent(client).work(stop)
