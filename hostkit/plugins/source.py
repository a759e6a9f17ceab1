"""The plugins that a host knows of, and the extensions that a config makes of them."""

from collections.abc import Iterable, Iterator
from typing import Any

from attrs import evolve

from hostkit.config.config import Config
from hostkit.errors import ConfigError, Diagnostic, Level
from hostkit.lifecycle.extension import Extension
from hostkit.plugins.api import Facilities
from hostkit.plugins.discovery import discover
from hostkit.plugins.extension import Plugin, PluginExtension


class PluginSource:
    """The definitions that a host was given, and those installed under an entry-point group."""

    def __init__(self, definitions: Iterable[Any], group: str | None) -> None:
        self._group = group
        self._given: dict[str, Plugin] = {}
        self._installed: dict[str, Plugin] = {}
        self._problems: list[Diagnostic] = []
        for definition in definitions:
            if (name := Plugin.given(definition).name) in self._given:
                raise ConfigError(f'two plugins are both called "{name}". Rename one.')
            self.give(definition)

    def give(self, definition: Any) -> str:
        """Use this definition for its name from now on, and return the name."""
        plugin = Plugin.given(definition)
        self._given[plugin.name] = plugin
        return plugin.name

    def discover(self) -> None:
        """Look again for installed plugins."""
        if self._group:
            found, self._problems = discover(self._group)
            # A plugin that is known already keeps its record of which modules are its own.
            self._installed = {
                name: Plugin.installed(one, self._installed.get(name))
                for name, one in found.items()
            }

    def extensions(
        self, config: Config, facilities: Facilities, *, fresh: bool = False, lazy: bool = False
    ) -> list[Extension]:
        """One extension for each plugin and each `use` table.

        With `fresh` they import their code again, and with `lazy` they all start on first use.
        """
        known = self._installed | self._given
        plugins = dict(known)
        for name, table in config.settings.plugins.items():
            if table.use:
                plugins[name] = evolve(known.get(table.use, Plugin(name)), name=name)
            elif table.required:
                plugins.setdefault(name, Plugin(name))
        return [PluginExtension(one, facilities, fresh=fresh) for one in plugins.values()]

    def diagnostics(self) -> Iterator[Diagnostic]:
        """What discovery could not read, and the installed plugins that lost to another."""
        yield from self._problems
        for name in self._given.keys() & self._installed.keys():
            message = f"the host's own plugin is used, not {self._installed[name].distribution}'s."
            yield Diagnostic(name, Level.INFO, message)
