"""A loopback MCP server over HTTP that records each request."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.packages.probe_server import reply


class _Handler(BaseHTTPRequestHandler):
    """The path chooses the behaviour: /mcp, /redirect, /sse or /locked."""

    def do_GET(self):
        self.server.requests.append(("GET", self.path, self.headers))
        if self.path == "/sse":
            event = f"event: endpoint\ndata: {self.server.elsewhere}/mcp\n\n"
            self._send(200, event, {"Content-Type": "text/event-stream"})
        else:
            self._send(405)

    def do_POST(self):
        self.server.requests.append(("POST", self.path, self.headers))
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/redirect":
            self._send(307, "", {"Location": f"{self.server.elsewhere}/mcp"})
        elif self.path == "/locked":
            self._send(403)
        elif "id" in message:
            self._send(200, reply(message), {"Content-Type": "application/json"})
        else:
            self._send(202)

    def _send(self, status, body="", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def http_probe():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
