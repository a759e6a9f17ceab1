"""Serving over streamable HTTP: who may call, and the ASGI app."""

import hmac
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from types import EllipsisType

from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from hostkit import ConfigError, Host, User
from hostkit.adapters import UNMISTAKABLE, consult
from hostkit.bridges.server.server import HostServer
from hostkit.bridges.server.transport import Transport
from hostkit.bridges.server.unanswered import Unanswered
from hostkit.bridges.server.workers import Workers

PATH = "/mcp"
MAX_BODY_BYTES = 4 * 2**20
MAX_SESSIONS = 1_000

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
HOSTS = tuple(name + port for name in _LOOPBACK for port in ("", ":*"))
ORIGINS = tuple(f"http://{name}" for name in HOSTS)

_TOKEN = re.compile(rf"[!-~]{{{UNMISTAKABLE},}}")

Identify = Callable[[Request], User | str | Awaitable[User | str | None] | None]


def asgi_app(
    host: Host,
    *,
    token: str | EllipsisType | None = ...,
    user: Identify | None = None,
    hosts: Iterable[str] = HOSTS,
    origins: Iterable[str] = ORIGINS,
    max_body: int = MAX_BODY_BYTES,
    watch: bool = False,
) -> Starlette:
    """An app that serves at `/mcp` and keeps no sessions, so any worker can answer any request.

    `user` says who a request is from: a `User`, a user's id, or None to refuse it. Without `user`,
    `token` is required, and `token=None` lets anyone in. `hosts` and `origins` are the values that
    those headers may have.
    """
    if token is ... and user is None:
        raise TypeError("asgi_app needs `token` or `user`. To let anyone in, pass token=None.")
    token = None if token is ... else token
    endpoint = Endpoint(host, token, hosts, origins, max_body, user, watch=watch, sessions=False)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        workers = endpoint.server.calls.workers = Workers(host)
        async with endpoint.transport.run():
            if token is None:
                endpoint.server.seal_with(await workers.key())
            yield

    return Starlette(routes=[Route(PATH, endpoint)], lifespan=lifespan)


class Endpoint:
    """The SDK's transport, behind checks of the token and the user that come before the body."""

    def __init__(
        self,
        host: Host,
        token: str | None,
        hosts: Iterable[str] = HOSTS,
        origins: Iterable[str] = ORIGINS,
        max_body: int = MAX_BODY_BYTES,
        identify: Identify | None = None,
        *,
        watch: bool,
        sessions: bool,
    ) -> None:
        self._host = host
        self._identify = identify
        self._token = key = None
        if token is not None:
            if not _TOKEN.fullmatch(token):
                raise ConfigError(
                    f"The token must be at least {UNMISTAKABLE} ASCII characters, with no spaces. "
                    'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'
                )
            host.config.secrets.add(token)
            self._token = token.encode()
            key = hmac.digest(self._token, b"hostkit serve: request state", "sha256")
        self.posts = Unanswered()
        self.server = HostServer(host, watch=watch, key=key, sessions=sessions)
        self.transport = Transport(
            self.server,
            stateless=not sessions,
            security_settings=TransportSecuritySettings(
                allowed_hosts=_listed(hosts), allowed_origins=_listed(origins)
            ),
            max_request_body_size=max_body,
            max_sessions=MAX_SESSIONS,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = await self._caller(Request(scope))
        if isinstance(caller, PlainTextResponse):
            await caller(scope, receive, send)
            return
        # The SDK starts a sessionless request's tasks from this one, so they inherit the caller.
        before = self.server.caller.set(caller)
        if scope["method"] == "POST":
            self.posts.add(id(scope))
        try:
            await self.transport.handle_request(scope, receive, send)
        finally:
            self.posts.discard(id(scope))
            self.server.caller.reset(before)

    async def _caller(self, request: Request) -> Host | User | PlainTextResponse:
        """Whom a request is from, or its refusal."""
        if not self._admits(request.headers.get("authorization", "")):
            return _refusal(
                "Send this server's token in the header `Authorization: Bearer <token>`."
            )
        if self._identify is None:
            return self._host
        if not (user := await consult(self._identify, request)):
            return _refusal("This request is not from a known user.")
        return user if isinstance(user, User) else await self._host.for_user(user)

    def _admits(self, authorization: str) -> bool:
        if self._token is None:
            return True
        scheme, _, given = authorization.encode("latin-1").partition(b" ")
        return scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), self._token)


def _refusal(text: str) -> PlainTextResponse:
    return PlainTextResponse(text, 401, {"WWW-Authenticate": "Bearer"})


def _listed(values: Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)
