"""The script that runs the gate: `worker.py daemon LISTENER LOCK`, or `worker.py once CONNECTION` for a single call."""

import os
import signal
import site
import sys
from _socket import socket


def _main(role: str, descriptor: str, *lock: str) -> None:
    # This copy of Sayso goes ahead of any other. Neither the working directory nor PYTHONPATH is searched.
    sys.path.append(os.path.abspath(f"{__file__}/../../../.."))
    site.main()
    channel = socket(fileno=int(descriptor))
    os.set_inheritable(channel.fileno(), False)
    if role == "daemon":
        from sayso.adapters.hook.daemon import Daemon

        Daemon(channel, int(*lock)).serve()
    else:
        _answer_once(channel)


def _answer_once(connection: socket) -> None:
    # Loaded as the client loads it, so that a package too broken to import can still say why.
    sys.path.append(os.path.dirname(__file__))
    import relay  # type: ignore[import-not-found]

    sys.path.pop()
    _, fields = relay.receive(connection)
    connection.sendall(relay.TAKEN)
    try:
        from sayso.adapters.hook.request import Request
        from sayso.adapters.hook.responder import Responder
        from sayso.adapters.hook.waiting_hook import WaitingHook
    except Exception as error:
        relay.send(connection, (b"", f"Sayso could not be loaded: {error!r}; reinstall it"))
        return
    request, responder = Request(*fields), Responder()

    def outlive_the_hook(seconds: float) -> None:
        # To withdraw the request if the host ends the hook's process group. Nobody else will now end a stall.
        os.setsid()
        signal.setitimer(signal.ITIMER_REAL, seconds + request.seconds)

    outcome = responder.respond(request, WaitingHook(connection, outlive_the_hook))
    responder.close()
    relay.send(connection, outcome)


if __name__ == "__main__":
    try:
        _main(*sys.argv[1:])
    finally:
        # A stalled thread may not keep the process alive.
        os._exit(0)
