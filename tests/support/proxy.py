"""Stands on loopback between a client and a test's server, and spoils the answers that the test names."""

import http.client
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = urlsplit(upstream).netloc
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.ended = threading.Event()
        self._faults = []

    def spoil(self, ending, fault, times=1):
        """`fault(handler)` answers, in the server's place, the next calls whose path ends so."""
        self._faults += [(ending, fault)] * times

    def mend(self):
        self._faults.clear()

    def count(self, ending):
        return sum(path.endswith(ending) for path in self.seen)

    def fault_for(self, path):
        self.seen.append(path)
        found = next((pair for pair in self._faults if path.endswith(pair[0])), None)
        if found:
            self._faults.remove(found)
        return found and found[1]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault_for(urlsplit(self.path).path)
        with suppress(OSError):
            fault(self) if fault else self.reply(*self.forward())

    do_POST = do_GET

    def forward(self):
        upstream = http.client.HTTPConnection(self.server.upstream)
        try:
            headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}
            upstream.request(self.command, self.path, self.body or None, headers)
            response = upstream.getresponse()
            return response.status, response.read()
        finally:
            upstream.close()

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def lost(handler):
    """The server acts, and its answer never arrives."""
    handler.forward()


def truncated(handler):
    status, body = handler.forward()
    handler.reply(status, body[: len(body) // 2], {"Content-Length": len(body)})


def silent(handler):
    handler.server.ended.wait()


def answering(status, body=b"", headers=None):
    return lambda handler: handler.reply(status, body, headers)


def rewriting(old, new):
    def fault(handler):
        status, body = handler.forward()
        handler.reply(status, body.replace(old, new))

    return fault


@contextmanager
def proxying(upstream, tls=None):
    with Proxy(upstream) as proxy:
        if tls:
            proxy.socket = tls.wrap_socket(proxy.socket, server_side=True)
            proxy.url = f"https://localhost:{proxy.server_port}"
        thread = threading.Thread(target=proxy.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield proxy
        finally:
            proxy.ended.set()
            proxy.shutdown()
            thread.join()
