"""An outside service on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        service = self.server.service
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        service.calls.append(SimpleNamespace(path=self.path, headers=self.headers, body=body, peer=self.client_address))
        answer = service.answer(body)
        for piece in answer if hasattr(answer, "__next__") else [reply(json.dumps(answer).encode())]:
            self.wfile.write(piece)


def reply(body, status=200, more=""):
    return f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n{more}\r\n".encode() + body


@contextmanager
def json_service(answer=lambda body: body):
    """`answer` gives JSON, or an iterator of raw bytes. It may wait on `over`, which is set at the end."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        server.service = SimpleNamespace(url=url, answer=answer, calls=[], over=threading.Event())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.service
        finally:
            server.service.over.set()
            server.shutdown()
