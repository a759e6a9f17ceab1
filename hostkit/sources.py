"""Everything that a config and a host's arguments ask for, as extensions."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hostkit.config.config import Config
from hostkit.config.variables import ENVIRONMENT
from hostkit.errors import Diagnostic, Level
from hostkit.lifecycle.extension import Extension, Kind, Origin, Prepared
from hostkit.lifecycle.record import Record
from hostkit.lifecycle.scope import Scope
from hostkit.lifecycle.tables import waiting_edits
from hostkit.mcp.context import ServerContext
from hostkit.plugins.api import Facilities
from hostkit.plugins.settings import variable_name
from hostkit.plugins.source import PluginSource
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
        scope.register_tools(self.tools)


class Sources:
    """Makes a host's extensions from one reading of its config."""

    def __init__(
        self,
        tools: Iterable[ToolLike],
        plugins: Iterable[Any],
        group: str | None,
        server_context: Callable[[Config], ServerContext],
    ) -> None:
        self._builtins = Builtins(tools)
        self._server_context = server_context
        self._problems: list[Diagnostic] = []
        self.plugins = PluginSource(plugins, group)

    def extensions(self, config: Config, *, fresh: bool = False) -> list[Extension]:
        """Every extension that a config asks for. With `fresh`, plugins are imported again."""
        context = self._server_context(config)
        facilities = Facilities(
            config,
            make_skills=_plugin_skills,
            make_server=partial(_plugin_server, context),
        )
        servers, server_problems = _servers(context)
        packages, package_problems = _packages(context)
        self._problems = [*config.variables.diagnostics, *server_problems, *package_problems]
        extensions = [
            *([self._builtins] if self._builtins.tools else []),
            *self.plugins.extensions(
                config, facilities, fresh=fresh, lazy=context.startup == "on_demand"
            ),
            *servers,
            *(_skills(config, *named) for named in _short_names(config.settings.skills).items()),
            *packages,
        ]
        for extension in extensions:
            extension.made_from = config
        return extensions

    def diagnostics(
        self, latest: Config, in_force: Config, records: Mapping[str, Record]
    ) -> Iterator[Diagnostic]:
        """`latest` is what the config's files said when they were last read."""
        yield from self.plugins.diagnostics()
        yield from self._problems
        for message in (
            *_unused_tables(latest, in_force, records),
            *_unused_variables(latest, records),
        ):
            yield Diagnostic("config", Level.WARNING, message)


# The code for servers and for packages is imported only by a host that has some.
def _servers(context: ServerContext) -> tuple[Sequence[Extension], list[Diagnostic]]:
    if not (context.config.settings.mcp or context.config.settings.mcp_files):
        return [], []
    from hostkit.mcp.sources import configured_servers

    return configured_servers(context)


def _packages(context: ServerContext) -> tuple[Sequence[Extension], list[Diagnostic]]:
    config = context.config
    if not (config.settings.packages or os.path.lexists(config.folders.data / "packages")):
        return [], []
    from hostkit.packages.extension import configured_packages

    return configured_packages(context)


def _plugin_server(context: ServerContext, name: str, server: object) -> Extension:
    from hostkit.mcp.sources import make_server

    return make_server(name, server, context, Origin.PLUGIN)


def _unused_tables(latest: Config, in_force: Config, ids: Mapping[str, Record]) -> Iterator[str]:
    tables = latest.settings.plugins
    unknown = [name for name in tables if name not in ids and not tables[name].use]
    for name in unknown:
        yield f"[plugins.{name}] is unused: there is no such plugin.{suggest(name, ids)}"
    for id, table in waiting_edits(latest, in_force):
        if id not in unknown:
            yield f'An edit to {table} waits for a load or reload of "{id}".'


def _unused_variables(config: Config, ids: Mapping[str, Record]) -> Iterator[str]:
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
