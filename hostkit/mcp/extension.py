"""An MCP server, as an extension."""

import asyncio
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from attrs import asdict, evolve

from hostkit.config.config import Config
from hostkit.config.servers import ServerSettings
from hostkit.errors import ConfigError, ExtensionError, Level
from hostkit.lifecycle.extension import Extension, Kind, Origin, Prepared, State
from hostkit.lifecycle.scope import Scope
from hostkit.mcp.context import ServerContext

__all__ = ["ServerContext", "ServerExtension"]

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# Connecting begins with an import that competes for the interpreter, so the host goes first.
_HEAD_START_SECONDS = 0.05


class ServerExtension(Extension):
    """`resolve` gives its final settings, in which nothing more is substituted."""

    def __init__(
        self,
        name: str,
        resolve: Callable[[Config], ServerSettings],
        context: ServerContext,
        *,
        origin: Origin,
        label: str | None = None,
        enabled: bool = True,
        required: bool = False,
    ) -> None:
        super().__init__(Kind.MCP, name, origin, enabled=enabled, required=required)
        self._name = name
        self._label = label or name
        self._resolve = resolve
        self._context = context
        # What `resolve` had to ignore.
        self.notes: list[str] = []

    async def prepare(self, config: Config) -> Prepared:
        settings = self._resolve(config)
        config.secrets.learn(asdict(settings))
        if problems := " ".join(_problems(settings)):
            raise ConfigError(problems)
        if settings.command:
            is_path = Path(settings.command).name != settings.command
            command = str(config.resolve(settings.command)) if is_path else settings.command
            settings = evolve(
                settings, command=command, cwd=str(config.resolve(settings.cwd or ""))
            )
        remote = "sse" if settings.type == "sse" else "streamable-http"
        about = {"label": self._label, "type": "stdio" if settings.command else remote}
        return Prepared(partial(self._activate, settings, config), settings=settings, about=about)

    async def _activate(self, settings: ServerSettings, config: Config, scope: Scope) -> None:
        from hostkit.mcp.handle import Server
        from hostkit.mcp.offer import Offer
        from hostkit.mcp.supervisor import Supervisor

        for note in self.notes:
            scope.report(Level.WARNING, note)
        supervisor = Supervisor(self._name, settings, scope, evolve(self._context, config=config))
        offer = Offer(scope, supervisor)
        scope.handle = server = Server(supervisor, offer)
        startup = self._context.startup
        is_warm = startup != "live" and not self.required and offer.restore()
        if startup == "on_demand" or (is_warm and settings.start == "lazy"):
            scope.set_state(State.IDLE, "It starts on the next call.")
        elif is_warm:
            supervisor.start(_HEAD_START_SECONDS)
        else:
            await asyncio.shield(supervisor.start())
            # One that waits for a login stays open, so that the host can give it one.
            if supervisor.fault and not server.needs_login:
                raise ExtensionError(f"it {supervisor.fault.told(config.secrets)}")


def _problems(settings: ServerSettings) -> Iterator[str]:
    if bool(settings.command) == bool(settings.url):
        yield 'it needs either a "command" or a "url".'
        return
    if settings.type and (settings.type == "stdio") != bool(settings.command):
        missing = "url" if settings.command else "command"
        yield f'"type" is "{settings.type}", which needs a "{missing}".'
    for key in ("timeout", "connect_timeout"):
        if (seconds := getattr(settings, key)) is not None and seconds <= 0:
            yield f'"{key}" must be more than 0 seconds.'
    if settings.url:
        yield from _remote_problems(settings.url, settings)


def _remote_problems(url: str, settings: ServerSettings) -> Iterator[str]:
    if not _is_web_address(url):
        yield '"url" must be an http:// or https:// address.'
    for name, value in settings.headers.items():
        if not HEADER_NAME.fullmatch(name):
            yield f'"{name}" is not a valid name for a header.'
        elif re.search(r"[\0-\x08\n-\x1f\x7f]", value.strip()):
            yield f'the header "{name}" holds a line break or a control character.'
    oauth = settings.oauth
    if oauth.client_id and not oauth.issuer:
        yield '"oauth.client_id" needs "oauth.issuer", the only address that its secret is sent to.'
    if oauth.grant == "client_credentials" and not (oauth.client_id and oauth.client_secret):
        yield 'the client_credentials grant needs "oauth.client_id" and "oauth.client_secret".'


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
