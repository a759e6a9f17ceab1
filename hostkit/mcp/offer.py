"""Turning a server's listing into the tools and instructions of its scope."""

import asyncio
import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import asdict

from hostkit.catalog.cache import ListingCache
from hostkit.config.servers import ServerSettings
from hostkit.errors import DefinitionError, ErrorKind, Level, StorageError, ToolError
from hostkit.lifecycle.scope import Scope
from hostkit.mcp.listing import Definition, Listing
from hostkit.mcp.supervisor import Supervisor
from hostkit.text import clip
from hostkit.tools.result import ToolResult
from hostkit.tools.tool import Tool

if TYPE_CHECKING:
    from hostkit.mcp.connection import Connection

# No schema can sensibly have a property of this name.
_CONTEXT = "\0context"


class Offer:
    """What one server offers now, and will be taken to offer at the next start."""

    def __init__(self, scope: Scope, supervisor: Supervisor) -> None:
        self._scope = scope
        self._supervisor = supervisor
        self._settings = supervisor.settings
        self._folders = _folders(self._settings)
        self._listing = Listing()
        self._definitions: dict[str, Definition] = {}
        self._undo: list[Callable[[], None]] = []
        self._cache = ListingCache(
            supervisor.context.config.folders.cache / "mcp",
            Listing,
            self._settings.url or self._settings.command,
            asdict(self._settings),
        )
        self._cached: Listing | None = None
        supervisor.publish = self._publish

    def restore(self) -> bool:
        """Offer the cached listing, if there is one."""
        self._cached = self._cache.read()
        self._replace(self._cached or Listing())
        return self._cached is not None

    def forget(self) -> None:
        self._cache.clear()
        self._cached = None
        self._replace(Listing())

    async def _publish(self, listing: Listing) -> None:
        self._replace(listing)
        if listing != self._cached:
            self._cached = listing
            try:
                await asyncio.to_thread(
                    self._cache.write, listing, self._supervisor.context.config.secrets.mask
                )
            except StorageError as error:
                self._scope.report(Level.INFO, f"its tool list is not cached: {error}")

    def _replace(self, listing: Listing) -> None:
        if listing == self._listing:
            return
        told = set(map(tuple, self._listing.notes))
        for name, note in listing.notes:
            if self._wants(name) and (name, note) not in told:
                self._scope.report(Level.WARNING, f'tool "{name}" {note}.')
        self._listing = listing
        self._definitions = {definition.name: definition for definition in listing.tools}
        while self._undo:
            self._undo.pop()()
        tools = [self._tool(each, self._caller(each), _CONTEXT) for each in listing.tools]
        if listing.has_resources:
            tools += [tool for tool in self._resource_tools() if tool.name not in self._definitions]
        for tool in tools:
            try:
                if self._wants(tool.name):
                    self._undo.append(self._scope.register_tools([tool]))
            except DefinitionError as error:
                self._scope.report(Level.WARNING, str(error))
        if listing.instructions:
            self._undo.append(self._scope.register_instructions(listing.instructions))

    def _wants(self, name: str) -> bool:
        def matches(globs: list[str]) -> bool:
            return any(fnmatchcase(name, glob) for glob in globs)

        include = self._settings.include
        return (include is None or matches(include)) and not matches(self._settings.exclude)

    def _tool(
        self, definition: Definition, handler: Callable[..., Any], context: str | None = None
    ) -> Tool:
        trusted = self._settings.trusted
        return Tool(
            name=definition.name,
            description=definition.description,
            input_schema=definition.input_schema,
            title=definition.title,
            output_schema=definition.output_schema,
            read_only=trusted and definition.read_only,
            destructive=trusted and definition.destructive,
            handler=handler,
            context_parameter=context,
            timeout=self._settings.timeout,
            external=True,
            folders=self._folders,
        )

    def _caller(self, definition: Definition) -> Callable[..., Any]:
        name, shown = definition.name, clip(definition.name, 200)

        async def call(**arguments: Any) -> ToolResult:
            context = arguments.pop(_CONTEXT)

            async def send(connection: "Connection") -> ToolResult:
                # The call was checked and permitted against this definition, and no other.
                if self._definitions.get(name) != definition:
                    raise ToolError(
                        f'"{shown}" changed on its server, so it was not run. Look it up again.',
                        ErrorKind.UNAVAILABLE,
                    )
                return await connection.call(name, arguments, context)

            return await self._supervisor.request(send, shown)

        return call

    def _resource_tools(self) -> Iterator[Tool]:
        request = self._supervisor.request

        async def list_resources() -> dict[str, Any]:
            return {
                "resources": await request(lambda it: it.resources(), "list_resources"),
                "templates": await request(lambda it: it.resource_templates(), "list_resources"),
            }

        async def read_resource(uri: str) -> ToolResult:
            return ToolResult.of(await request(lambda it: it.read_resource(uri), "read_resource"))

        closed = {"type": "object", "properties": {}, "additionalProperties": False}
        uri = {"properties": {"uri": {"type": "string"}}, "required": ["uri"]}
        about = "List this server's resources (documents and data), and its templates for URIs."
        yield self._tool(
            Definition("list_resources", about, closed, read_only=True), list_resources
        )
        about = "Read one of this server's resources, by a listed URI or a filled-in template."
        yield self._tool(
            Definition("read_resource", about, closed | uri, read_only=True), read_resource
        )


def _folders(settings: ServerSettings) -> tuple[Path, ...]:
    """Where a server might take a relative path to start: its own folder, or one it was given."""
    if settings.cwd is None:
        return ()
    words = (text for arg in settings.args for text in (arg, arg.partition("=")[2]) if text)
    paths = (Path(settings.cwd, os.path.expanduser(word)) for word in words)  # noqa: PTH111
    return tuple(dict.fromkeys([Path(settings.cwd), *filter(os.path.isdir, paths)]))
