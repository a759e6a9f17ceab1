"""What a plugin is given when it is activated."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, overload

from attrs import frozen

from hostkit.errors import DefinitionError, ExtensionError
from hostkit.plugins.definition import layers
from hostkit.plugins.log import PluginLog
from hostkit.plugins.registration import Registration
from hostkit.plugins.runner import Runner
from hostkit.runtime.resources import Resources, Undo
from hostkit.runtime.threads import Lane
from hostkit.text import suggest
from hostkit.tools.command import Command, takes_conversation
from hostkit.tools.docstrings import read_docstring
from hostkit.tools.functions import ToolLike, as_tool
from hostkit.tools.tool import Tool
from hostkit.tools.walk import Json

if TYPE_CHECKING:
    from hostkit.config.config import Config
    from hostkit.lifecycle.extension import Extension

T = TypeVar("T")


@frozen
class Facilities:
    """The host's config, and functions that make extensions of a plugin's skills and servers."""

    config: "Config"
    make_skills: Callable[[str, str, Path], "Extension"]
    make_server: Callable[[str, Any], "Extension"]


class HostLink(Protocol):
    """What a plugin needs of its host, which may be in another process."""

    name: str
    resources: Resources
    settings: dict[str, Any]
    log: PluginLog
    data_dir: Path
    # The folder at which a relative path starts, by the setting's dotted key. "" is for the rest.
    bases: dict[str, str]
    hook_names: Collection[str]

    def own_thread(self) -> Lane: ...
    def register(self, registration: Registration) -> Undo: ...
    def register_hooks(self, plugin: object) -> None: ...
    def warn(self, message: str) -> None: ...
    def provide(self, name: str, value: object) -> Undo: ...
    def service(self, name: str) -> Any: ...
    def add_secret(self, value: str, lasting: bool) -> None: ...
    def variables(self, prefixes: list[str]) -> Mapping[str, str]: ...
    def note_settings_class(self, read_defaults: Callable[[], Json], /) -> None: ...


class PluginApi:
    """Whatever a plugin registers or starts through this, from any thread, ends with the plugin."""

    def __init__(self, link: HostLink, runner: Runner, folder: Path | None) -> None:
        self._link = link
        self._runner = runner
        self._folder = folder or Path(link.bases[""])
        self.name = link.name
        self.log = link.log

    def register_tools(self, tools: Iterable[ToolLike]) -> Undo:
        """Offer functions or `Tool`s as `<plugin>__<tool>`: all or none. Returns the undo."""
        if callable(tools) or isinstance(tools, Tool | str) or not isinstance(tools, Iterable):
            raise ExtensionError("register_tools takes a list: api.register_tools([my_tool]).")
        made = [as_tool(one) for one in tools]
        self._runner.registered.update(function for one in made for function in layers(one))
        return self._link.register(Registration(tools=made))

    def register_commands(self, functions: Iterable[Callable[..., str | Awaitable[str]]]) -> Undo:
        """Offer each `function(arguments: str) -> str`, sync or async, as `/<its name>`.

        One that has a parameter called `conversation` is given that too.
        """
        if callable(functions) or isinstance(functions, str):
            raise ExtensionError("register_commands takes a list: api.register_commands([review]).")
        made = [self._command(one) for one in functions]
        self._runner.registered.update(function for one in made for function in layers(one.expand))
        return self._link.register(Registration(commands=made))

    def register_instructions(self, text: str) -> Undo:
        """Add to the instructions of every conversation."""
        if not isinstance(text, str):
            raise ExtensionError("register_instructions takes text.")
        return self._link.register(Registration(instructions=text))

    def register_skills(self, folder: str | PathLike[str]) -> Undo:
        """Offer the skills in a folder. A relative path starts at the plugin's module."""
        return self._link.register(Registration(skills=(self._folder / folder).absolute()))

    def register_mcp_server(self, name: str, config: Mapping[str, Any] | object) -> Undo:
        """Start a server: an `[mcp.<name>]` table, or a server object of the MCP SDK or FastMCP."""
        return self._link.register(Registration(server=(name, config)))

    @overload
    def get_config(self) -> dict[str, Any]: ...
    @overload
    def get_config(self, cls: type[T]) -> T: ...
    def get_config(self, cls: type[T] | None = None) -> dict[str, Any] | T:
        """The settings with placeholders substituted: as a dict, or checked and built as `cls`."""
        settings: dict[str, Any] = _copy(self._link.settings)
        if cls is None:
            return settings
        from hostkit.plugins.class_defaults import class_defaults
        from hostkit.plugins.config_classes import ConfigBuilder

        self._link.note_settings_class(partial(class_defaults, cls))
        return ConfigBuilder(self._link).build(settings, cls)

    registerTools = register_tools
    getConfig = get_config

    def add_secret(self, value: str) -> None:
        """Mask a secret that did not come from the settings, while the plugin is active."""
        if not isinstance(value, str):
            raise ExtensionError(f"add_secret takes text, not {type(value).__name__}.")
        self._link.add_secret(value, False)

    def on_destroy(self, callback: Callable[[], object]) -> None:
        """Call a sync or async function when the plugin ends, even if `activate` fails."""
        self._runner.defer(callback)

    @overload
    def enter(self, manager: AbstractAsyncContextManager[T]) -> Awaitable[T]: ...
    @overload
    def enter(self, manager: AbstractContextManager[Any]) -> Any: ...
    def enter(self, manager: Any) -> Any:
        """Enter a context manager, and leave it when the plugin ends.

        In an `async def`, await this. In a plain `def` it returns the manager's value at once.
        """
        return self._runner.enter(manager)

    def spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run a task that is cancelled when the plugin ends."""
        return self._link.resources.spawn(coroutine)

    def provide(self, name: str, value: object) -> Undo:
        """Share a value with the host, and with the plugins that require this one."""
        return self._link.provide(name, value)

    def service(self, name: str) -> Any:
        """A value that the host or an active plugin provides."""
        return self._link.service(name)

    @property
    def data_dir(self) -> Path:
        """A persistent folder of the plugin's own, created on first use."""
        self._link.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._link.data_dir

    def _command(self, function: Callable[..., Any]) -> Command:
        name = getattr(function, "__name__", "")
        try:
            extra = {"conversation": None} if takes_conversation(function) else {}
            parameter = next(iter(inspect.signature(function).bind("", **extra).arguments))
        except (TypeError, ValueError):
            parameter = ""
        if not parameter or not name.isidentifier():
            raise DefinitionError(
                f'command "{name or function}" is refused: it must be a named function that '
                "takes the text after the command, and may take `conversation` too."
            )
        description, notes = read_docstring(inspect.getdoc(function))
        return Command(
            name=name,
            description=description,
            hint=notes.get(parameter, ""),
            expand=function,
            qualified_name=f"{self.name}:{name}",
        )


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
