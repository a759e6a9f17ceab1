"""The host: the wiring of everything else, and what an application calls."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from attrs import evolve

from hostkit.catalog.catalog import Catalog, Undo
from hostkit.catalog.vetting import Vetting
from hostkit.config.config import Config, StrPath
from hostkit.config.conversation import Style
from hostkit.errors import Diagnostic, ExtensionError, Level
from hostkit.lifecycle.extension import Extension, Status, by_id
from hostkit.lifecycle.lifecycle import Lifecycle
from hostkit.mcp.context import ServerContext, Startup
from hostkit.permissions.approvals import Approver
from hostkit.permissions.decision import Decision
from hostkit.permissions.policy import Classifier, Policy
from hostkit.pipeline.audit import Audit
from hostkit.pipeline.hooks import Hooks
from hostkit.pipeline.pipeline import Pipeline
from hostkit.plugins.api import find_service
from hostkit.plugins.discovery import DEFAULT_GROUP
from hostkit.runtime.deadlines import Deadlines
from hostkit.sources import Sources
from hostkit.text import visible
from hostkit.tools.arguments import RawArguments
from hostkit.tools.context import OnProgress
from hostkit.tools.elicitation import Elicit
from hostkit.tools.functions import ToolLike
from hostkit.tools.result import ToolResult
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

if TYPE_CHECKING:
    from hostkit.conversation.conversation import Conversation
    from hostkit.conversation.search import Embedder, Search
    from hostkit.mcp.handle import Server


class Host:
    """One registry of tools and skills, and one way to call them. Use it with `async with`."""

    def __init__(
        self,
        config: StrPath | Mapping[str, Any] | Config | None = None,
        *,
        name: str = "hostkit",
        tools: Iterable[ToolLike] = (),
        plugins: Iterable[Any] = (),
        discover: bool | str = True,
        env_files: Iterable[StrPath] | None = None,
        approver: Approver | None = None,
        classifier: Classifier | None = None,
        elicit: Elicit | None = None,
        hookspecs: Iterable[Any] = (),
        services: Mapping[str, Any] | None = None,
        embedder: "Embedder | None" = None,
        startup: Startup = "cached",
    ) -> None:
        if not isinstance(config, Config):
            config = Config.load(config, host_name=name, env_files=env_files)
        settings = config.settings
        group = DEFAULT_GROUP if discover is True else discover or None
        deadlines = Deadlines()
        self._loop: asyncio.AbstractEventLoop | None = None
        self.approver = approver
        self._embedder = embedder
        self._services = dict(services or {})
        self._sources = Sources(
            tools, plugins, group, self._services, lambda c: ServerContext(c, elicit, startup)
        )
        self._hooks = Hooks(hookspecs, deadlines, settings.timeouts.hook, self._report)
        audit_file = config.resolve(settings.audit_file) if settings.audit_file else None
        self._audit = Audit(config.secrets, audit_file)
        self.policy = Policy(config, self._hooks, approver=approver, classifier=classifier)
        self.catalog = Catalog(self._hooks, Vetting(config), self.policy.hides, settings.tools)
        self.lifecycle = Lifecycle(config, self.catalog, self._hooks, deadlines, self._audit)
        self.pipeline = Pipeline(self.lifecycle, self.policy, self._audit)

    async def __aenter__(self) -> Self:
        if self.lifecycle.open or self.lifecycle.records():
            raise ExtensionError("this host has been opened already. Make a new one.")
        self._loop = asyncio.get_running_loop()
        self._audit.open()
        self._sources.discover()
        self.lifecycle.open = True
        try:
            await self.lifecycle.load(self._sources.extensions(self.config))
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Let calls finish for a bounded time, then stop every extension. Safe to repeat."""
        try:
            await self.lifecycle.close()
        finally:
            self.pipeline.close()

    @property
    def config(self) -> Config:
        """The config and env files, as last read."""
        return self.lifecycle.config

    def tools(self) -> list[Tool]:
        """Every callable tool."""
        return list(self.catalog.tools())

    def skills(self) -> list[Skill]:
        """Every skill."""
        return list(self.catalog.skills())

    def call(
        self,
        name: str,
        arguments: RawArguments = None,
        *,
        approved: bool = False,
        context: Any = None,
        on_progress: OnProgress | None = None,
        approver: Approver | None = None,
    ) -> Coroutine[Any, Any, ToolResult]:
        """Call a tool. Its failure is a result. `approved` answers an ask, never a deny."""
        return self.pipeline.call(name, arguments, approved, context, on_progress, approver)

    async def check(self, name: str, arguments: RawArguments = None) -> Decision:
        """The permission decision for a call, without asking and without running the tool."""
        return await self.pipeline.check(name, arguments)

    async def search(self, query: str, limit: int = 5, *, source: str | None = None) -> list[Tool]:
        """The tools that best fit a query, best first."""
        return await self.searcher.tools(query, limit, source)

    def conversation(
        self, *, style: Style | str | None = None, state: Mapping[str, Any] | None = None
    ) -> "Conversation":
        """A new conversation, or the one that `state` was saved from."""
        from hostkit.conversation.conversation import Conversation

        return Conversation(
            self.catalog,
            self.pipeline,
            self.searcher,
            self.config.settings.conversation,
            lambda: self._loop if self.lifecycle.open else None,
            style=style,
            state=state,
        )

    async def load(self, definition_or_id: Any) -> Status:
        """Start a plugin definition, or an extension by its id, even a newly installed one."""
        if isinstance(definition_or_id, str):
            extension = self._reread(definition_or_id)
            await self.lifecycle.load([extension])
        else:
            extension = self._reread(self._sources.give(definition_or_id))
            await self.lifecycle.reload(extension)
        return self.lifecycle.record(extension.id).status

    async def unload(self, id: str) -> Status:
        """Stop an extension and its dependents."""
        record = self.lifecycle.record(id)
        await self.lifecycle.unload(id)
        return record.status

    async def reload(self, id: str) -> Status:
        """Pick up changed code and config. If the new version cannot run, the old one serves."""
        record = self.lifecycle.record(id)
        await self.lifecycle.reload(self._reread(id, fresh=True))
        return record.status

    async def watch(self) -> None:
        """Reload whatever is edited, until the host closes or this is cancelled."""
        from hostkit.lifecycle.watch import Watcher

        await Watcher(self.lifecycle, self._sources).run()

    async def ready(self) -> None:
        """Wait until nothing is still connecting."""
        await self.lifecycle.ready()

    def status(self) -> dict[str, Status]:
        """Each extension's state and the reason for it, by id."""
        return {id: record.status for id, record in sorted(self.lifecycle.records().items())}

    def diagnostics(self) -> list[Diagnostic]:
        """Everything that was skipped, repaired or ignored."""
        found = (
            *self._sources.diagnostics(self.config, self.lifecycle.records()),
            *self.lifecycle.diagnostics(),
            *self.catalog.diagnostics(),
            *self.policy.diagnostics(self.catalog.registered_tools()),
        )
        mask = self.config.secrets.mask
        return [evolve(one, message=visible(mask(one.message))) for one in found]

    def snapshot(self, id: str | None = None) -> dict[str, Any]:
        """A deterministic, JSON-ready inventory of one extension, or of all."""
        from hostkit.lifecycle.snapshot import take_snapshot

        return take_snapshot(self.lifecycle.records(), self.catalog, self.config.secrets, id)

    def server(self, name: str) -> "Server":
        """An MCP server's resources and prompts."""
        record = self.lifecycle.record(f"mcp:{name.removeprefix('mcp:')}")
        if record.scope is None or record.scope.handle is None:
            reason = record.status.reason or f"it is {record.status.state}."
            raise ExtensionError(f"{record.extension.label} is not active: {reason}")
        server: Server = record.scope.handle
        return server

    def service(self, name: str) -> Any:
        """A value that an active plugin provides."""
        return find_service(self._services, name)

    async def call_hook(self, hook: str, /, **arguments: Any) -> Any:
        """Call a hook from `hookspecs`: a list of answers or, with `firstresult`, the first."""
        return await self._hooks.notify(hook, **arguments)

    def subscribe(self, callback: Callable[[], None]) -> Undo:
        """Call back whenever the tools or skills on offer may have changed."""
        return self.catalog.subscribe(callback)

    @cached_property
    def searcher(self) -> "Search":
        """The index behind `search`, which finds skills too."""
        from hostkit.conversation.search import Search

        return Search(self.catalog, self.config, self._embedder)

    def _reread(self, id: str, *, fresh: bool = False) -> Extension:
        """The extension of this id, as the files describe it now."""
        config = self.lifecycle.config = self.config.reread()
        if ":" not in id:
            self._sources.discover()
        known = {id: record.extension for id, record in self.lifecycle.records().items()}
        known |= {one.id: one for one in reversed(self._sources.extensions(config, fresh=fresh))}
        return by_id(known, id)

    def _report(self, plugin: str, message: str) -> None:
        self.lifecycle.record(plugin).report(Level.ERROR, message)
