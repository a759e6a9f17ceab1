"""An in-process HTTP server on loopback: MCP, with faults to order, and an OAuth provider."""

import asyncio
import json
import socket
import struct
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

import attrs

from tests.mcp.servers.scripted_server import steps

EVENTS = {"content-type": "text/event-stream"}


@attrs.define
class Exchange:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    writer: asyncio.StreamWriter

    @property
    def message(self):
        return json.loads(self.body) if self.body.startswith(b"{") else {}

    @property
    def name(self):
        """The tool that is called, or else the method."""
        return (self.message.get("params") or {}).get("name", self.message.get("method"))

    def begin(self, status=200, headers=None):
        lines = [f"{key}: {value}" for key, value in (headers or {}).items()]
        head = [f"HTTP/1.1 {status} X", "connection: close", *lines, "", ""]
        self.writer.write("\r\n".join(head).encode())

    def reply(self, status=200, body="", headers=None):
        kind = "text/plain" if isinstance(body, str) else "application/json"
        self.begin(status, {"content-type": kind, **(headers or {})})
        self.writer.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def reset(self):
        linger = struct.pack("ii", 1, 0)
        self.writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.writer.transport.abort()


class Web:
    """`faults` maps a tool, a method or an HTTP verb to an async function that answers instead."""

    def __init__(self, tools):
        self.script = {"tools": tools}
        self.faults = {}
        self.seen = []
        self.ran = []
        self.sessions = set()
        self.forgotten_status = 404
        self.port = 0
        self.stream = None
        # Once `protected`, a request needs a token, and the tool `write` one with that scope.
        self.protected = False
        self.tokens = {}
        self.refuse_login = False
        self.registers_clients = True
        self._tasks = set()

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{self.origin}/mcp"

    async def start(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port)
        self.port = self._server.sockets[0].getsockname()[1]

    async def stop(self):
        self._server.close()
        self.sessions.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks)

    def count(self, name):
        return sum(name in (each.name, each.method, each.path) for each in self.seen)

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        with suppress(asyncio.CancelledError, ConnectionError, asyncio.IncompleteReadError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            method, target, _ = first.split()
            fields = (line.partition(":") for line in lines)
            headers = {key.lower(): value.strip() for key, _, value in fields}
            body = await reader.readexactly(int(headers.get("content-length", 0)))
            url = urlsplit(target)
            exchange = Exchange(method, url.path, dict(parse_qsl(url.query)), headers, body, writer)
            self.seen.append(exchange)
            fault = self.faults.get(exchange.name) or self.faults.get(method)
            await (fault or self.answer)(exchange)
        writer.close()

    async def answer(self, it):
        if it.path not in ("/mcp", "/sse", "/messages"):
            self._authorize(it)
        elif challenge := self._challenge(it):
            where = f"{self.origin}/.well-known/oauth-protected-resource{it.path}"
            value = f'Bearer resource_metadata="{where}"{challenge[1]}'
            it.reply(challenge[0], headers={"www-authenticate": value})
        elif (it.method, it.path) == ("GET", "/sse"):
            it.begin(200, EVENTS)
            it.writer.write(b"event: endpoint\ndata: /messages\n\n")
            self.stream = it.writer
            await asyncio.Event().wait()
        elif it.method != "POST" or it.path == "/sse":
            it.reply(405)
        elif "id" not in it.message:
            it.reply(202)
        else:
            self._request(it)

    def _request(self, it):
        session = it.headers.get("mcp-session-id")
        if session and session not in self.sessions:
            return it.reply(self.forgotten_status, "No such session")
        self.ran.append(it.name)
        *_, answer = steps(self.script, it.message)
        if it.path == "/messages":
            self.stream.write(f"data: {json.dumps(answer)}\n\n".encode())
            return it.reply(202)
        if it.name != "initialize":
            return it.reply(200, answer)
        self.sessions.add(session := f"session-{len(self.seen)}")
        return it.reply(200, answer, {"mcp-session-id": session})

    def _challenge(self, it):
        scopes = self.tokens.get(it.headers.get("authorization", "").removeprefix("Bearer "))
        if self.protected and scopes is None:
            return 401, ""
        if self.protected and it.name == "write" and "write" not in scopes:
            return 403, ', error="insufficient_scope", scope="write"'
        return None

    def _authorize(self, it):
        form = dict(parse_qsl(it.body.decode()))
        match it.path.partition("/.well-known/oauth-protected-resource"):
            case "", _, resource:
                servers = {"authorization_servers": [self.origin]}
                it.reply(200, {"resource": self.origin + resource, **servers})
            case "/.well-known/oauth-authorization-server", *_:
                paths = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
                paths |= {"registration": "register"} if self.registers_clients else {}
                urls = {f"{key}_endpoint": f"{self.origin}/{path}" for key, path in paths.items()}
                pkce = {"code_challenge_methods_supported": ["S256"]}
                it.reply(200, {"issuer": self.origin, **urls, **pkce})
            case "/register", *_:
                it.reply(201, {**it.message, "client_id": "registered"})
            case "/authorize", *_:
                code = {"code": f"for {it.query.get('scope', '')}"}
                answer = {"error": "access_denied"} if self.refuse_login else code
                query = urlencode({**answer, "state": it.query["state"]})
                it.reply(302, headers={"location": f"{it.query['redirect_uri']}?{query}"})
            case "/token", *_ if "code" in form or form.get("client_secret") == "right-secret":
                token = f"token-{len(self.seen)}-0123456789abcdef"
                self.tokens[token] = form.get("code", form.get("scope", "")).split()
                it.reply(200, {"access_token": token, "token_type": "Bearer"})
            case "/revoke", *_:
                del self.tokens[form["token"]]
                it.reply(200)
            case _:
                it.reply(400, {"error": "invalid_request"})
