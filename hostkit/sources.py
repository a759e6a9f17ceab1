"""Everything that a config and a host's arguments ask for, as extensions."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hostkit.config.config import Config
from hostkit.config.variables import ENVIRONMENT
from hostkit.errors import ConfigError, Diagnostic, Level
from hostkit.lifecycle.extension import Extension, Kind, Origin, Prepared
from hostkit.lifecycle.scope import Scope
from hostkit.mcp.context import ServerContext
from hostkit.mcp.sources import configured_servers, make_server
from hostkit.packages.extension import configured_packages
from hostkit.plugins.api import Facilities
from hostkit.plugins.discovery import discover
from hostkit.plugins.extension import Plugin, PluginExtension
from hostkit.plugins.settings import variable_name
from hostkit.skills.extension import SkillsExtension
from hostkit.text import suggest
from hostkit.tools.functions import ToolLike, as_tool


class Builtins(Extension):
    """The host's own tools. They keep their names, and the host cannot start without them."""

    def __init__(self, tools: Iterable[ToolLike]) -> None:
        super().__init__(Kind.BUILTIN, "builtin", Origin.BUILTIN, required=True)
        self.tools = [as_tool(tool) for tool in tools]

    async def prepare(self, config: Config) -> Prepared:
        return Prepared(self._activate, about={"name": self.id})

    async def _activate(self, scope: Scope) -> None:
        scope.namespace = ()
        scope.register_tools(self.tools)


class Sources:
    """Makes a host's extensions from one reading of its config."""

    def __init__(
        self,
        tools: Iterable[ToolLike],
        plugins: Iterable[Any],
        group: str | None,
        services: dict[str, Any],
        server_context: Callable[[Config], ServerContext],
    ) -> None:
        self._builtins = Builtins(tools)
        self._given: dict[str, Plugin] = {}
        self._installed: dict[str, Plugin] = {}
        self._group = group
        self._services = services
        self._server_context = server_context
        self._found: list[Diagnostic] = []
        self._configured: list[Diagnostic] = []
        for definition in plugins:
            if Plugin.given(definition).name in self._given:
                raise ConfigError(f'two plugins are both called "{definition.name}". Rename one.')
            self.give(definition)

    def give(self, definition: Any) -> str:
        """Use this definition for its name from now on, and return the name."""
        plugin = Plugin.given(definition)
        self._given[plugin.name] = plugin
        return plugin.name

    def discover(self) -> None:
        """Look again for installed plugins."""
        if self._group:
            found, self._found = discover(self._group)
            # A plugin that is known already keeps its record of which modules are its own.
            self._installed = {
                name: Plugin.installed(one, self._installed.get(name))
                for name, one in found.items()
            }

    def extensions(self, config: Config, *, fresh: bool = False) -> list[Extension]:
        """`fresh` has plugins import their code again."""
        context = self._server_context(config)
        facilities = Facilities(
            config,
            self._services,
            make_skills=_plugin_skills,
            make_server=lambda name, raw: make_server(name, raw, context, Origin.PLUGIN),
        )
        servers, server_problems = configured_servers(context)
        packages, package_problems = configured_packages(context)
        self._configured = [*config.variables.diagnostics, *server_problems, *package_problems]
        return [
            *([self._builtins] if self._builtins.tools else []),
            *(PluginExtension(one, facilities, fresh=fresh) for one in self._plugins(config)),
            *servers,
            *(_skills(config, *named) for named in _short_names(config.settings.skills).items()),
            *packages,
        ]

    def diagnostics(self, config: Config, ids: Mapping[str, object]) -> Iterator[Diagnostic]:
        yield from self._found
        yield from self._configured
        for name in self._given.keys() & self._installed.keys():
            message = f"the host's own plugin is used, not {self._installed[name].distribution}'s."
            yield Diagnostic(name, Level.INFO, message)
        for message in _unused(config, ids):
            yield Diagnostic("config", Level.WARNING, message)

    def _plugins(self, config: Config) -> Iterable[Plugin]:
        plugins = self._installed | self._given
        for name, table in config.settings.plugins.items():
            if table.required:
                plugins.setdefault(name, Plugin(name))
        return plugins.values()


def _unused(config: Config, ids: Mapping[str, object]) -> Iterator[str]:
    """What the user has set, but has no effect."""
    for name in config.settings.plugins:
        if name not in ids:
            yield f"[plugins.{name}] is unused: there is no such plugin.{suggest(name, ids)}"
    for name in config.disabled_ids:
        if name not in ids:
            yield f'HOSTKIT_DISABLE names "{name}", which is no id.{suggest(name, ids)}'
    variables = config.variables
    if "HOSTKIT_HOME" in variables and (place := variables.origin("HOSTKIT_HOME")) != ENVIRONMENT:
        yield f"HOSTKIT_HOME ({place}) is ignored: only the process environment can set it."
    for name in (name for name in variables if name.startswith("HOSTKIT_") and "__" not in name):
        starts = (variable_name(id, ())[:-1] for id in ids)
        if start := max(filter(name.startswith, starts), key=len, default=""):
            yield f"{name} is unused. Did you mean {start}_{name.removeprefix(start)}?"


def _short_names(folders: list[str]) -> dict[str, str]:
    """Name each folder by the shortest ending that tells it from the others."""
    paths = {Path(folder).parts: folder for folder in folders}
    named = {}
    for parts, folder in paths.items():
        endings = (parts[-length:] for length in range(1, len(parts)))
        unique = (end for end in endings if sum(one[-len(end) :] == end for one in paths) == 1)
        named[Path(*next(unique, parts)).as_posix()] = folder
    return named


def _skills(config: Config, name: str, folder: str) -> Extension:
    def path(config: Config) -> Path:
        return config.resolve(config.variables.substitute(folder, "skills"))

    extension = SkillsExtension(name, lambda: path(config), Origin.CONFIG, qualifier=name)
    extension.written = {"path": folder}
    return extension


def _plugin_skills(plugin: str, name: str, folder: Path) -> Extension:
    return SkillsExtension(f"{plugin}/{name}", lambda: folder, Origin.PLUGIN, qualifier=plugin)
