"""A plugin as an extension."""

import asyncio
import inspect
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from attrs import evolve, frozen

from hostkit.config.config import Config
from hostkit.config.settings import PluginSettings
from hostkit.errors import ConfigError, ExtensionError, Level, describe
from hostkit.lifecycle.extension import Extension, Kind, Origin, Prepared
from hostkit.lifecycle.scope import Scope
from hostkit.pipeline.hooks import unmarked_guards
from hostkit.plugins.api import Facilities, PluginApi
from hostkit.plugins.code import Code
from hostkit.plugins.discovery import Installed
from hostkit.plugins.settings import layer
from hostkit.runtime.deadlines import contained
from hostkit.runtime.threads import in_thread

RESERVED_NAMES = frozenset({"mcp", "meta", "builtin"})


@frozen
class Plugin:
    """Where a plugin's definition comes from. With neither source, it is not installed."""

    name: str
    definition: Any = None
    code: Code | None = None
    distribution: str = ""
    version: str = ""

    @classmethod
    def installed(cls, found: Installed, known: "Plugin | None") -> "Plugin":
        point = found.entry_point
        code = Code(point.module, point.attr, known.code if known else None)
        return cls(point.name, None, code, found.distribution, found.version)

    @classmethod
    def given(cls, definition: Any) -> "Plugin":
        name = getattr(definition, "name", None)
        if not isinstance(name, str) or not name:
            raise ConfigError(f'the plugin {definition!r} needs a name: add name = "...".')
        importable = isinstance(definition, ModuleType) and definition.__name__ != "__main__"
        importable = importable and sys.modules.get(definition.__name__) is definition
        return cls(
            name,
            definition,
            Code(definition.__name__) if importable and definition.__spec__ else None,
        )


class PluginExtension(Extension):
    """Imports a plugin, resolves its settings and runs its `activate` and `destroy`."""

    def __init__(self, plugin: Plugin, facilities: Facilities, *, fresh: bool = False) -> None:
        settings = facilities.config.settings
        table = settings.plugins.get(plugin.name, PluginSettings())
        super().__init__(
            Kind.PLUGIN,
            plugin.name,
            Origin.PLUGIN,
            enabled=table.enabled,
            required=bool(table.required),
        )
        self._plugin = plugin
        self._facilities = facilities
        self._fresh = fresh
        self._timeout = table.activate_timeout or settings.timeouts.activate
        # What it passed to `get_config`, whose fields may have defaults of their own.
        self.settings_class: type | None = None

    def paths(self) -> Iterable[Path]:
        return self._plugin.code.paths() if self._plugin.code else ()

    async def prepare(self, config: Config) -> Prepared:
        if self.id in RESERVED_NAMES or ":" in self.id:
            raise ExtensionError("that name is reserved, as is any with a colon. Rename it.")
        definition = await self._definition()
        if not callable(start := getattr(definition, "activate", None)):
            raise ExtensionError("its definition has no activate(api).")
        if inspect.isgeneratorfunction(start) or inspect.isasyncgenfunction(start):
            raise ExtensionError("its activate yields. Give resources to api.enter instead.")
        defaults = getattr(definition, "config", None) or {}
        requires = getattr(definition, "requires", None) or ()
        if not isinstance(defaults, Mapping):
            raise ExtensionError("its `config` must be a mapping of defaults.")
        listed = isinstance(requires, list | tuple | set | frozenset)
        if not listed or not all(isinstance(name, str) for name in requires):
            raise ExtensionError('its `requires` must be a list of names, such as ["store"].')
        self.written = defaults
        settings = config.variables.substitute(layer(self.id, defaults, config).values)
        config.secrets.learn(settings)
        about = {
            "name": self.id,
            "version": _text(definition, "version") or self._plugin.version or None,
            "description": _text(definition, "description"),
        }
        activate = partial(
            self._activate, definition, settings, evolve(self._facilities, config=config)
        )
        return Prepared(activate, tuple(requires), self._timeout, settings, about)

    async def _definition(self) -> Any:
        plugin, code = self._plugin, self._plugin.code
        if plugin.definition is not None and not (code and self._fresh):
            return plugin.definition
        if code is None:
            raise ExtensionError("it is not installed. Install the package that provides it.")
        what = f"importing {code.module}" + (plugin.distribution and f" (of {plugin.distribution})")
        limit = asyncio.timeout(self._timeout)
        try:
            async with limit:
                return await in_thread(partial(code.load, fresh=self._fresh), f"import {self.id}")
        except (Exception, SystemExit) as error:
            if limit.expired():
                raise ExtensionError(
                    f"{what} timed out after {self._timeout:g} s. Move slow work out of the import."
                ) from None
            cause = describe(error if isinstance(error, Exception) else contained(error))
            raise ExtensionError(f"{what} failed: {cause}") from error

    async def _activate(
        self, definition: Any, settings: dict[str, Any], facilities: Facilities, scope: Scope
    ) -> None:
        plugin = definition() if isinstance(definition, type) else definition
        file = getattr(inspect.getmodule(definition), "__file__", None)
        folder = Path(file).parent if file else self._facilities.config.base
        keep_class = partial(setattr, self, "settings_class")
        outcome = plugin.activate(PluginApi(scope, settings, facilities, folder, keep_class))
        if inspect.isawaitable(outcome):
            await outcome
        if callable(destroy := getattr(plugin, "destroy", None)):
            scope.defer(destroy)
        scope.register_hooks(plugin)
        for guard in unmarked_guards(plugin):
            scope.report(Level.WARNING, f"its {guard} guards nothing. Mark it with @hookimpl.")


def _text(definition: Any, attribute: str) -> str:
    value = getattr(definition, attribute, "")
    return value if isinstance(value, str) else ""
