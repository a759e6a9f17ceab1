"""An MCP server, as an extension."""

import asyncio
from collections.abc import Callable
from functools import partial

from attrs import asdict, evolve

from hostkit.config.config import Config
from hostkit.config.recognition import looks_secret
from hostkit.config.servers import ServerSettings, is_bare_name
from hostkit.errors import ConfigError, ExtensionError, Level, UserNeeded
from hostkit.lifecycle.extension import Extension, Kind, Origin, Prepared, State
from hostkit.lifecycle.scope import Scope
from hostkit.mcp.context import ServerContext, ServerSpec
from hostkit.mcp.settings import settings_problems

# Importing the SDK slows every other thread, so connecting waits a moment for the host to open.
_HEAD_START_SECONDS = 0.05
_SHORTEST_CREDENTIAL = 8


class ServerExtension(Extension):
    """One server. `resolve` gives its settings under a config, with every placeholder filled."""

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
        server_object: object = None,
    ) -> None:
        super().__init__(Kind.MCP, name, origin, enabled=enabled, required=required)
        self._label = label or name
        self._resolve = resolve
        self._context = context
        self._server_object = server_object
        # Warnings about what `resolve` had to ignore.
        self.notes: list[str] = []

    async def prepare(self, config: Config) -> Prepared:
        settings = self._resolve(config)
        self.screen = settings.screen
        if self._server_object is None:
            settings = _checked(settings, config)
        if settings.per_user and config.user is None:
            raise UserNeeded('"per_user" is set, so it runs once for each user.')
        # The host's own callback must not hear a question that is meant for one of its users.
        elicit = self._context.elicit if config.user is None else None
        store = self._context.store if config.settings.store else None
        spec = ServerSpec(self.name, settings, config, elicit, store, self._server_object)
        about = {"label": self._label, "type": _transport_name(settings)}
        return Prepared(partial(self._activate, spec), settings=settings, about=about)

    async def _activate(self, spec: ServerSpec, scope: Scope) -> None:
        from hostkit.mcp.faults import LoginNeeded, Outage
        from hostkit.mcp.handle import Server
        from hostkit.mcp.supervisor import ServerSupervisor

        for note in self.notes:
            scope.report(Level.WARNING, note)
        supervisor = ServerSupervisor(spec, scope)
        scope.handle = Server(supervisor)
        startup = self._context.startup
        is_cached = startup != "live" and not self.required
        is_cached = is_cached and await supervisor.registrar.restore()
        if startup == "on_demand" or (is_cached and spec.settings.start == "lazy"):
            supervisor.set_idle()
        elif is_cached:
            supervisor.start(_HEAD_START_SECONDS if spec.config.user is None else 0)
        elif await asyncio.shield(supervisor.start()) and (fault := supervisor.fault):
            reason = f"it {fault.explain(spec.config.secrets)}"
            # The extension stays loaded if the server will be tried again, or only needs a login.
            can_wait = isinstance(fault, Outage) and not (self.required or scope.replacing)
            if not (can_wait or isinstance(fault, LoginNeeded)):
                raise ExtensionError(reason)
            scope.set_state(State.FAILED, reason)


def _checked(settings: ServerSettings, config: Config) -> ServerSettings:
    """The settings with absolute paths. Raises `ConfigError`."""
    config.secrets.learn(asdict(settings))
    for name, value in settings.headers.items():
        # A header such as `X-Key` is a credential even if its value reads like a word.
        if looks_secret(name) and len(value) >= _SHORTEST_CREDENTIAL:
            config.secrets.add(value)
    if found := " ".join(settings_problems(settings)):
        raise ConfigError(found)
    if not (command := settings.command):
        return settings
    if not is_bare_name(command):
        command = str(config.resolve(command))
    return evolve(settings, command=command, cwd=str(config.resolve(settings.cwd or "")))


def _transport_name(settings: ServerSettings) -> str:
    if settings.url:
        return "sse" if settings.type == "sse" else "streamable-http"
    return "stdio" if settings.command else "in-process"
