"""HTTP and mail receivers on loopback."""

import email
import email.policy
import io
import json
import logging
import socket
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Http(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.got.append(Post(self.path, {name.lower(): value for name, value in self.headers.items()}, body))
        self.server.answering.wait(60)
        status, headers = self.server.answers.pop(0) if self.server.answers else (self.server.status, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(self.server.reply)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class _Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                raw = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.got.append(email.message_from_bytes(raw, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


class Receiver(socketserver.ThreadingTCPServer):
    """It gives its `answers` in turn and then `status`, but only while `answering` is set."""

    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.got, self.answers, self.status, self.reply = [], [], 200, b"ok"
        self.answering = threading.Event()
        self.answering.set()
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"

    def handle_error(self, *_):
        """A sender that has given up has closed its end."""


@contextmanager
def receiving(mail=False):
    with Receiver(_Mail if mail else _Http) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.answering.set()
            receiver.shutdown()


@contextmanager
def root_log():
    """All that reaches the root logger, as in a server. `caplog` also listens to loggers that do not propagate."""
    root, stream = logging.getLogger(), io.StringIO()
    handler, level = logging.StreamHandler(stream), root.level
    handler.setFormatter(logging.Formatter("%(message)s %(fields)s", defaults={"fields": ""}))
    root.addHandler(handler)
    root.setLevel(logging.DEBUG)
    try:
        yield stream
    finally:
        root.removeHandler(handler)
        root.setLevel(level)


def keep_to_loopback(monkeypatch):
    """No proxy is used, and no other name is looked up."""
    look_up = socket.getaddrinfo

    def only_loopback(host, *args, **options):
        assert host in ("127.0.0.1", b"127.0.0.1", "localhost", b"localhost"), f"a test tried to reach {host}"
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(socket, "getfqdn", lambda *_: "localhost")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("NO_PROXY", "*")
