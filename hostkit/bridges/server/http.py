"""Serving over streamable HTTP: who may call, and the ASGI app."""

import hmac
import re
from collections.abc import Iterable

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from hostkit.bridges.server.pending import Pending
from hostkit.bridges.server.server import HostServer
from hostkit.config.secrets import UNMISTAKABLE
from hostkit.errors import ConfigError
from hostkit.host import Host

PATH = "/mcp"
MAX_BODY_BYTES = 4 * 2**20
MAX_SESSIONS = 1_000

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
HOSTS = tuple(name + port for name in _LOOPBACK for port in ("", ":*"))
ORIGINS = tuple(f"http://{name}" for name in HOSTS)

_TOKEN = re.compile(rf"[!-~]{{{UNMISTAKABLE},}}")


def asgi_app(
    host: Host,
    *,
    token: str | None,
    hosts: Iterable[str] = HOSTS,
    origins: Iterable[str] = ORIGINS,
    max_body: int = MAX_BODY_BYTES,
    watch: bool = False,
) -> Starlette:
    """An app that serves at `/mcp` and keeps no sessions, so any worker can answer any request.

    `token=None` lets anyone in. `hosts` and `origins` are the values that those headers may have.
    """
    return Endpoint(host, token, hosts, origins, max_body, watch=watch, sessions=False).app()


class Endpoint:
    """The SDK's transport, behind a bearer token that is checked before the body is read."""

    def __init__(
        self,
        host: Host,
        token: str | None,
        hosts: Iterable[str] = HOSTS,
        origins: Iterable[str] = ORIGINS,
        max_body: int = MAX_BODY_BYTES,
        *,
        watch: bool,
        sessions: bool,
    ) -> None:
        self._token = key = None
        if token is not None:
            if not _TOKEN.fullmatch(token):
                raise ConfigError(
                    f"The token must be at least {UNMISTAKABLE} ASCII characters, with no spaces. "
                    "Make one with: python -c 'import secrets; print(secrets.token_urlsafe())'"
                )
            host.config.secrets.add(token)
            self._token = token.encode()
            key = hmac.digest(self._token, b"hostkit serve: request state", "sha256")
        self.posts = Pending()
        self.server = HostServer(host, watch=watch, key=key, sessions=sessions)
        self.transport = StreamableHTTPSessionManager(
            self.server,
            stateless=not sessions,
            security_settings=TransportSecuritySettings(
                allowed_hosts=_listed(hosts), allowed_origins=_listed(origins)
            ),
            max_request_body_size=max_body,
            max_sessions=MAX_SESSIONS,
        )

    def app(self) -> Starlette:
        return Starlette(routes=[Route(PATH, self)], lifespan=lambda _: self.transport.run())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._admits(Headers(scope=scope).get("authorization", "")):
            text = "Send this server's token in the header `Authorization: Bearer <token>`."
            await PlainTextResponse(text, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
            return
        if scope["method"] == "POST":
            self.posts.add(id(scope))
        try:
            await self.transport.handle_request(scope, receive, send)
        finally:
            self.posts.discard(id(scope))

    def _admits(self, authorization: str) -> bool:
        if self._token is None:
            return True
        scheme, _, given = authorization.encode("latin-1").partition(b" ")
        return scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), self._token)


def _listed(values: Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)
