"""Registering a server's listing as the tools, commands and instructions of its scope."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from attrs import asdict

from hostkit.catalog.cache import ListingCache
from hostkit.config.servers import ServerSettings
from hostkit.errors import DefinitionError, ErrorKind, Level, StorageError, ToolError
from hostkit.lifecycle.scope import Scope
from hostkit.mcp.commands import GetPrompt, as_command, command_name
from hostkit.mcp.content import Prompt
from hostkit.mcp.context import ServerSpec
from hostkit.mcp.listing import ListedTool, ServerListing, in_slices
from hostkit.runtime.files import resolve
from hostkit.runtime.resources import Undo
from hostkit.text import clip, matches_a_glob
from hostkit.tools.result import ToolResult
from hostkit.tools.tool import Tool
from hostkit.tools.walk import Json

if TYPE_CHECKING:
    from hostkit.mcp.connection import Connection

# Sends a request on a live connection. The text names the request in messages.
SendRequest = Callable[[Callable[["Connection"], Awaitable[Any]], str], Awaitable[Any]]
T = TypeVar("T")

CACHE_VERSION = 2
# The keyword that carries a call's context. No schema can sensibly have a property of this name.
_CONTEXT = "\0context"
# The hints that make a tool look safer. They count only if the server is trusted.
_REASSURING = {
    "readOnlyHint": True,
    "idempotentHint": True,
    "destructiveHint": False,
    "openWorldHint": False,
}
_NO_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": False}
_LIST_RESOURCES = ListedTool(
    "list_resources",
    "List this server's resources (documents and data), and its templates for URIs.",
    _NO_ARGUMENTS,
    annotations={"readOnlyHint": True},
)
_READ_RESOURCE = ListedTool(
    "read_resource",
    "Read one of this server's resources, by a listed URI or a filled-in template.",
    _NO_ARGUMENTS | {"properties": {"uri": {"type": "string"}}, "required": ["uri"]},
    annotations={"readOnlyHint": True},
)


class Registrar:
    """What one server offers, kept in step with its listing and cached for the next start."""

    def __init__(
        self, spec: ServerSpec, scope: Scope, request: SendRequest, get_prompt: GetPrompt
    ) -> None:
        self._spec = spec
        self._scope = scope
        self._request = request
        self._folders = _folders(spec.settings)
        self._tools = _Registrations(scope, self._register_tool)
        self._commands = _Registrations[Prompt](
            scope, lambda one: scope.register_commands([as_command(scope.prefix, one, get_prompt)])
        )
        self._instructions = _Registrations[str](scope, scope.register_instructions)
        self._reported: set[tuple[str, str]] = set()
        self._cache = _cache(spec)
        self._cached: ServerListing | None = None

    async def restore(self) -> bool:
        """Offer the cached listing, and return whether there was one."""
        self._cached = self._cache.read() if self._cache else None
        await self._update(self._cached or ServerListing())
        return self._cached is not None

    async def publish(self, listing: ServerListing) -> None:
        """Offer and cache a live listing."""
        await self._update(listing)
        if self._cache and listing != self._cached:
            self._cached = listing
            try:
                await asyncio.to_thread(self._cache.write, listing, self._spec.config.secrets.mask)
            except StorageError as error:
                self._scope.report(Level.INFO, f"its tool list is not cached: {error}")

    async def forget(self) -> None:
        """Withdraw everything, and delete this user's cached listings of this server."""
        if self._cache:
            self._cache.clear()
        self._cached = None
        await self._update(ServerListing())

    async def _update(self, listing: ServerListing) -> None:
        for name, note in listing.notes:
            if self._wants(name) and (name, note) not in self._reported:
                self._scope.report(Level.WARNING, f'tool "{name}" {note}.')
        self._reported = set(listing.notes)
        tools = {
            tool.name: tool async for tool in in_slices(listing.tools) if self._wants(tool.name)
        }
        for tool in (_LIST_RESOURCES, _READ_RESOURCE) if listing.has_resources else ():
            if self._wants(tool.name):
                tools.setdefault(tool.name, tool)
        await self._tools.update(tools)
        prefix = self._scope.prefix
        await self._commands.update({command_name(prefix, one): one for one in listing.prompts})
        await self._instructions.update({"": listing.instructions} if listing.instructions else {})

    def _wants(self, name: str) -> bool:
        include, exclude = self._spec.settings.include, self._spec.settings.exclude
        is_included = include is None or matches_a_glob(include, name)
        return is_included and not matches_a_glob(exclude, name)

    def _register_tool(self, listed: ListedTool) -> Undo:
        settings, hints = self._spec.settings, listed.annotations
        read_only = hints.get("readOnlyHint") is True
        # The specification presumes a tool that writes to be destructive.
        destructive = not read_only and hints.get("destructiveHint") is not False
        tool = Tool(
            name=listed.name,
            description=listed.description,
            input_schema=listed.input_schema,
            title=listed.title,
            output_schema=listed.output_schema,
            read_only=settings.trusted and read_only,
            destructive=settings.trusted and destructive,
            untrusted=hints.get("openWorldHint") is True,
            handler=partial(self._call, listed),
            context_parameter=_CONTEXT,
            timeout=settings.timeout,
            external=True,
            folders=self._folders,
            meta=listed.meta,
            annotations=hints if settings.trusted else _without_reassurances(hints),
        )
        return self._scope.register_tools([tool])

    async def _call(self, listed: ListedTool, /, **arguments: Any) -> ToolResult:
        context, shown = arguments.pop(_CONTEXT), clip(listed.name, 200)

        async def send(connection: "Connection") -> ToolResult:
            # The call was validated and permitted against this definition, and no other.
            if not self._tools.holds(listed.name, listed):
                raise ToolError(
                    f'"{shown}" changed on its server, so it was not run. Look it up again.',
                    ErrorKind.UNAVAILABLE,
                )
            if listed is _READ_RESOURCE:
                return ToolResult.of(await connection.read_resource(arguments["uri"], context))
            if listed is _LIST_RESOURCES:
                resources = await connection.resources()
                templates = await connection.resource_templates()
                return ToolResult.of({"resources": resources, "templates": templates})
            return await connection.call(listed.name, arguments, context)

        result: ToolResult = await self._request(send, shown)
        return result


class _Registrations(Generic[T]):
    """Registered things of one kind, by name."""

    def __init__(self, scope: Scope, register: Callable[[T], Undo]) -> None:
        self._scope = scope
        self._register = register
        self._items: dict[str, T] = {}
        self._undos: dict[str, Undo] = {}

    def holds(self, name: str, item: T) -> bool:
        return self._items.get(name) is item

    async def update(self, wanted: Mapping[str, T]) -> None:
        """Register only what has changed, and let other tasks run meanwhile."""
        async for name in in_slices(self._items.keys() - wanted.keys()):
            self._withdraw(name)
        async for name, item in in_slices(wanted.items()):
            if self._items.get(name) != item:
                self._withdraw(name)
                try:
                    self._undos[name], self._items[name] = self._register(item), item
                except DefinitionError as error:
                    self._scope.report(Level.WARNING, str(error))

    def _withdraw(self, name: str) -> None:
        if undo := self._undos.pop(name, None):
            del self._items[name]
            undo()


def _without_reassurances(hints: Json) -> Json:
    """Drop `_REASSURING`, since `serve` passes annotations to clients that would believe them."""
    return {key: value for key, value in hints.items() if _REASSURING.get(key, ...) is not value}


def _cache(spec: ServerSpec) -> ListingCache[ServerListing] | None:
    """The cache of a server's listing. A server object has none, as its code may have changed."""
    if spec.server_object is not None:
        return None
    settings, config = spec.settings, spec.config
    login = [settings.url or settings.command, config.user]
    folder = config.folders.cache / "mcp"
    return ListingCache(folder, ServerListing, login, asdict(settings), CACHE_VERSION)


def _folders(settings: ServerSettings) -> tuple[Path, ...] | None:
    """The folders on which a server might base a relative path: its own, and any it was given."""
    if settings.cwd is None or settings.url:
        return () if settings.url else None
    words = (text for arg in settings.args for text in (arg, arg.partition("=")[2]) if text)
    paths = (resolve(Path(settings.cwd), word) for word in words)
    return tuple(dict.fromkeys([Path(settings.cwd), *filter(os.path.isdir, paths)]))
