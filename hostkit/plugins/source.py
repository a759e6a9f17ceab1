"""The plugins that a host knows of, and the extensions that a config makes of them."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from hostkit.config.config import Config
from hostkit.errors import ConfigError, Diagnostic, Level
from hostkit.lifecycle.extension import Extension
from hostkit.plugins.api import Facilities
from hostkit.plugins.code import preloaded_modules
from hostkit.plugins.discovery import DEFAULT_GROUP, discover
from hostkit.plugins.extension import PluginExtension
from hostkit.plugins.plugin import Plugin
from hostkit.text import suggest

if TYPE_CHECKING:
    from hostkit.runtime.forks import ForkServer


class PluginSource:
    """The definitions that a host was given, and those installed under an entry-point group."""

    def __init__(self, definitions: Iterable[Any], group: str | None) -> None:
        self._group = group
        self._given: dict[str, Plugin] = {}
        self._installed: dict[str, Plugin] = {}
        self._problems: list[Diagnostic] = []
        self._forks: ForkServer | None = None
        for definition in definitions:
            plugin = Plugin.given(definition)
            if self._given.setdefault(plugin.name, plugin) is not plugin:
                raise ConfigError(f'two plugins are both called "{plugin.name}". Rename one.')

    def give(self, definition: Any) -> str:
        """Use this definition for its name from now on, and return the name."""
        plugin = Plugin.given(definition)
        self._given[plugin.name] = plugin
        return plugin.name

    def discover(self) -> None:
        """Look again for installed plugins."""
        if self._group:
            found, self._problems = discover(self._group)
            preloaded = preloaded_modules()
            self._installed = {
                name: Plugin.installed(one, self._installed.get(name), preloaded)
                for name, one in found.items()
            }

    def extensions(
        self, config: Config, facilities: Facilities, *, fresh: bool = False, lazy: bool = False
    ) -> list[Extension]:
        """One extension for each plugin and each `use` table.

        With `fresh` they import their code again. With `lazy`, installed ones start on first use.
        """
        known = self._installed | self._given
        plugins = dict(known)
        for name, table in config.settings.plugins.items():
            if table.use:
                why_missing = (
                    f'the plugin "{table.use}" is not installed.{suggest(table.use, known)} '
                    "`use` takes the name of a plugin, and not that of another instance."
                )
                plugins[name] = known.get(table.use) or Plugin(table.use, why_missing=why_missing)
            elif table.required or table.python:
                plugins.setdefault(name, Plugin(name))
        group, forks = self._group or DEFAULT_GROUP, self._fork_server
        return [
            PluginExtension(name, plugin, facilities, group, forks, fresh=fresh, lazy=lazy)
            for name, plugin in plugins.items()
        ]

    async def close(self) -> None:
        """End the processes from which isolated plugins are started."""
        if self._forks:
            await self._forks.close()

    def unmet_requirements(self) -> Iterator[Diagnostic]:
        """The libraries that installed plugins need, but that are absent or of another version."""
        for name, plugin in self._installed.items():
            for message in plugin.distribution.unmet_requirements() if plugin.distribution else ():
                yield Diagnostic(name, Level.WARNING, message)

    def diagnostics(self) -> Iterator[Diagnostic]:
        """What discovery could not read, and the installed plugins that lost to another."""
        yield from self._problems
        for name in self._given.keys() & self._installed.keys():
            if other := self._installed[name].distribution:
                yield Diagnostic(
                    name, Level.INFO, f"the host's own plugin is used, not {other.name}'s."
                )

    def _fork_server(self) -> "ForkServer":
        from hostkit.runtime.forks import ForkServer

        self._forks = self._forks or ForkServer()
        return self._forks
