"""What a plugin is given when it is activated."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, overload

from attrs import frozen

from hostkit.catalog.catalog import Undo
from hostkit.catalog.names import namespace
from hostkit.config.config import Config, StrPath
from hostkit.config.structure import is_record, structure
from hostkit.config.variables import shield
from hostkit.errors import ExtensionError
from hostkit.lifecycle.extension import Extension
from hostkit.lifecycle.scope import Scope
from hostkit.plugins.log import PluginLog
from hostkit.text import suggest
from hostkit.tools.functions import ToolLike
from hostkit.tools.tool import Tool

T = TypeVar("T")


@frozen
class Facilities:
    """What the host lends to its plugins."""

    config: Config
    make_skills: Callable[[str, str, Path], Extension]
    make_server: Callable[[str, Mapping[str, Any]], Extension]


class PluginApi:
    """Whatever a plugin registers or starts through this, from any thread, ends with the plugin."""

    def __init__(
        self,
        scope: Scope,
        settings: dict[str, Any],
        facilities: Facilities,
        folder: Path,
        on_settings_class: Callable[[type], None],
    ) -> None:
        self._scope = scope
        self._settings = settings
        self._facilities = facilities
        self._folder = folder
        self._skill_folders: dict[str, Path] = {}
        self._on_settings_class = on_settings_class
        self.name = scope.id
        self.log = PluginLog(scope.id, facilities.config.secrets)

    def register_tools(self, tools: Iterable[ToolLike]) -> Undo:
        """Offer functions or `Tool`s as `<plugin>__<tool>`: all or none. Returns the undo."""
        if callable(tools) or isinstance(tools, Tool | str):
            raise ExtensionError("register_tools takes a list: api.register_tools([my_tool]).")
        return self._scope.register_tools(tools)

    @overload
    def get_config(self) -> dict[str, Any]: ...
    @overload
    def get_config(self, cls: type[T]) -> T: ...
    def get_config(self, cls: type[T] | None = None) -> dict[str, Any] | T:
        """The settings with placeholders substituted; given a class, strictly as that."""
        settings: dict[str, Any] = _copy(self._settings)
        if cls is None:
            return settings
        if not is_record(cls):
            raise ExtensionError("get_config takes an attrs class, a dataclass or a TypedDict.")
        self._on_settings_class(cls)
        return structure(settings, cls, "its config", self._facilities.config.resolve)

    registerTools = register_tools
    getConfig = get_config

    def on_destroy(self, callback: Callable[[], object]) -> None:
        """Call a sync or async function when the plugin ends, even if `activate` fails."""
        self._scope.defer(callback)

    async def enter(self, manager: AbstractAsyncContextManager[T] | AbstractContextManager[T]) -> T:
        """Enter a sync or async context manager, and leave it when the plugin ends."""
        return await self._scope.enter(manager)

    def spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run a task that is cancelled when the plugin ends."""
        return self._scope.spawn(coroutine)

    def register_skills(self, folder: StrPath) -> Undo:
        """Offer the skills in a folder. A relative path starts at the plugin's module."""
        path = (self._folder / folder).absolute()
        # Named by the shortest ending that none of its other folders has taken.
        endings = (Path(*path.parts[-length:]).as_posix() for length in count(1))
        name = next(one for one in endings if self._skill_folders.setdefault(one, path) == path)
        return self._scope.adopt(self._facilities.make_skills(self.name, name, path))

    def register_mcp_server(self, name: str, config: Mapping[str, Any]) -> Undo:
        """Start a server, given as an `[mcp.<name>]` table would give it."""
        table = shield(config, self._settings)
        return self._scope.adopt(self._facilities.make_server(name, table))

    def provide(self, name: str, value: object) -> Undo:
        """Share a value with the host, and with the plugins that require this one."""
        return self._scope.provide(name, value)

    def service(self, name: str) -> Any:
        """A value that the host or an active plugin provides."""
        return find_service(self._scope.services, name)

    @property
    def data_dir(self) -> Path:
        """A persistent folder of the plugin's own, created on first use."""
        folder = self._facilities.config.folders.data / "plugins" / namespace(self.name)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder


def find_service(services: Mapping[str, Any], name: str) -> Any:
    if name not in services:
        raise ExtensionError(
            f'there is no service "{name}".{suggest(name, services)} '
            "If a plugin provides it, name that plugin in `requires`."
        )
    return services[name]


def _copy(value: Any) -> Any:
    """Copy the containers alone, since a setting from a host's mapping can be any object."""
    if isinstance(value, dict):
        return {key: _copy(inner) for key, inner in value.items()}
    return [_copy(inner) for inner in value] if isinstance(value, list) else value
