"""The host: the wiring of everything else, and what an application calls."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, overload

from hostkit.catalog.catalog import Catalog
from hostkit.config.config import Config, CurrentConfig, Source, StrPath
from hostkit.errors import NOT_OPEN, OPENED_ALREADY, ConfigError, Diagnostic, ExtensionError
from hostkit.lifecycle.extension import Extension, Kind, State, Status, by_id
from hostkit.lifecycle.lifecycle import Lifecycle
from hostkit.lifecycle.record import Record
from hostkit.lifecycle.scope import Surroundings
from hostkit.lifecycle.tables import waiting_edits, with_own_table, without_waiting_edits
from hostkit.mcp.context import ServerContext, Startup
from hostkit.permissions.approvals import Approver
from hostkit.permissions.policies import Policies, read_user_rules
from hostkit.permissions.policy import Classifier, Policy
from hostkit.pipeline.access import Access
from hostkit.pipeline.audit import Audit, check_audit_file
from hostkit.pipeline.hooks import HookSpecs
from hostkit.pipeline.pipeline import Pipeline
from hostkit.pipeline.request import Caller, Memory
from hostkit.plugins.api import find_service
from hostkit.plugins.discovery import DEFAULT_GROUP
from hostkit.runtime.deadlines import Deadlines
from hostkit.runtime.hooks import Hooks
from hostkit.runtime.loops import despite_cancellation
from hostkit.runtime.resources import Undo
from hostkit.runtime.threads import Threads
from hostkit.sources import Sources
from hostkit.tools.elicitation import Elicit
from hostkit.tools.functions import ToolLike
from hostkit.users.accounts import Accounts
from hostkit.users.space import Space
from hostkit.users.toolbox import HostParts, Toolbox
from hostkit.users.user import User, server_of, server_record

if TYPE_CHECKING:
    from hostkit.admin.admin import Admin
    from hostkit.conversation.search import Embedder, Search
    from hostkit.mcp.handle import Server
    from hostkit.packages.manager import Packages

_log = logging.getLogger("hostkit")


class Host(Toolbox):
    """One registry of tools and skills, and one way to call them. Use it with `async with`."""

    def __init__(
        self,
        config: Source | Sequence[Source] | Config | None = None,
        *,
        name: str = "hostkit",
        home: StrPath | None = None,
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
            config = Config.load(config, host_name=name, env_files=env_files, home=home)
        group = DEFAULT_GROUP if discover is True else discover or None
        self._current = current = CurrentConfig(config)
        # What the config's files last said. Its edits to extensions' tables may not be in force.
        self._latest = config
        self._loop: asyncio.AbstractEventLoop | None = None
        self._embedder = embedder
        self._warned_of: set[Diagnostic] = set()
        self._sources = Sources(
            tools,
            plugins,
            group,
            lambda c: ServerContext(c, self.elicit, startup, self.pipeline.consent.store(c)),
        )

        deadlines, threads = Deadlines(), Threads("tool")
        hooks = Hooks(
            (HookSpecs, *hookspecs), deadlines, lambda: self.config.settings.timeouts.hook
        )
        self._surroundings = Surroundings(
            current, Catalog(hooks, config), hooks, dict(services or {}), deadlines, threads
        )
        self._audit = Audit(current)
        self._policies = Policies(classifier, threads)
        self.lifecycle = Lifecycle(self._surroundings, self._status_changed)
        self.pipeline = Pipeline(deadlines, self._audit)
        self.pipeline.consent.store(config)
        self._own_access = Access(self.lifecycle, self._policies)
        self._accounts = Accounts(self.lifecycle, self._audit)
        self.catalog = self._own_access.view
        parts = HostParts(self.pipeline, lambda: self.searcher, lambda: self.loop)
        super().__init__(parts, approver, elicit)

    async def __aenter__(self) -> Self:
        return await self._open(required=True)

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @asynccontextmanager
    async def opened(self, *, required: bool = True) -> AsyncIterator[Self]:
        """Keep the host open for a block, opening and closing it unless it is open already.

        With `required=False` it opens even if a required extension fails, to show what is wrong.
        """
        if self.lifecycle.open:
            yield self
            return
        await self._open(required=required)
        try:
            yield self
        finally:
            await self.close()

    async def close(self) -> None:
        """Let calls finish for a bounded time, then stop every extension. Safe to repeat."""
        if not self.lifecycle.open:
            return
        try:
            await self.lifecycle.close(self._accounts.close)
        finally:
            await despite_cancellation(self._release)

    @property
    def config(self) -> Config:
        """The config that is in force."""
        return self._current.value

    @property
    def policy(self) -> Policy:
        """What decides the host's own calls, under the config that is in force."""
        return self._own_access.policy

    @property
    def loop(self) -> asyncio.AbstractEventLoop | None:
        """The event loop on which to use the host; None unless it is open."""
        return self._loop if self.lifecycle.open else None

    async def for_user(
        self,
        id: str,
        *,
        variables: Mapping[str, str] | None = None,
        permissions: Mapping[str, Any] | None = None,
        approver: Approver | None = None,
        elicit: Elicit | None = None,
    ) -> User:
        """The host as one user has it, with their own credentials, rules and approvals."""
        if not isinstance(id, str) or not id:
            raise ConfigError("a user's id must be text, and not empty.")
        rules = read_user_rules(permissions)
        policy = self._policies.get(self.config, rules)
        account = await self._accounts.get(id, variables)

        def access_to(space: Space) -> Access:
            # An `Access` caches its lists of tools, so the next request with these rules reuses it.
            if space.last_access is None or space.last_access.policy is not policy:
                space.last_access = Access(
                    self.lifecycle,
                    self._policies,
                    user=id,
                    own=space.lifecycle,
                    rules=rules,
                    secrets=space.secrets,
                    hooks=space.hooks,
                    activity=space.activity,
                )
            return space.last_access

        return User(id, self, account, access_to, approver, elicit)

    async def load(self, definition_or_id: Any) -> Status:
        """Start a plugin definition, or an extension by its id, even a newly installed one."""
        if isinstance(definition_or_id, str):
            return await self._start(definition_or_id, lambda one: self.lifecycle.load([one]))
        id = self._sources.plugins.give(definition_or_id)
        return await self._start(id, self.lifecycle.reload)

    async def unload(self, id: str) -> Status:
        """Stop an extension and its dependents."""
        record = self.lifecycle.record(id)
        await self.lifecycle.unload(id)
        await self._follow_change()
        return record.status

    @overload
    async def reload(self, id: str) -> Status: ...
    @overload
    async def reload(self, id: None = None) -> None: ...
    async def reload(self, id: str | None = None) -> Status | None:
        """Read the config again, and put its rules, time-outs and other host-wide keys in force.

        With an id, also restart that extension with its present code and table. If the new version
        cannot run, the old one serves with its old table, and the host-wide keys stay in force.
        """
        if id is not None:
            self.lifecycle.record(id)  # Unlike `load`, this refuses an id that was never loaded.
            return await self._start(id, self.lifecycle.reload, fresh=True)
        self._apply(self.config.reread())
        await self._surroundings.catalog.settle()
        await self._follow_change()
        return None

    async def watch(self) -> None:
        """Reload whatever is edited, until the host closes or this is cancelled."""
        from hostkit.lifecycle.watch import Watcher

        watcher = Watcher(
            self.lifecycle, self._sources.extensions, self._apply, self._follow_change
        )
        await watcher.run()

    async def ready(self) -> None:
        """Wait until nothing is still connecting or reloading."""
        await self.lifecycle.ready()

    def diagnostics(self) -> list[Diagnostic]:
        """Everything that was skipped, repaired or ignored."""
        unused = self._sources.diagnostics(self._latest, self.config, self.lifecycle.records())
        return self._with_own_diagnostics([*unused, *self.lifecycle.diagnostics()])

    def snapshot(self, id: str | None = None) -> dict[str, Any]:
        """A deterministic, JSON-ready inventory of one extension, or of all."""
        from hostkit.lifecycle.snapshot import take_snapshot

        return take_snapshot(self.lifecycle.records(), self.catalog, self.config.secrets, id)

    def server(self, name: str) -> "Server":
        """An MCP server's resources, prompts and login."""
        return server_of(server_record(self.lifecycle.records(), name))

    def service(self, name: str) -> Any:
        """A value that the host or an active plugin provides."""
        return find_service(self._surroundings.services, name)

    async def call_hook(self, hook: str, /, **arguments: Any) -> Any:
        """Call a hook from `hookspecs`: a list of answers or, with `firstresult`, the first."""
        return await self._surroundings.hooks.notify(hook, arguments)

    def subscribe(self, callback: Callable[[], None]) -> Undo:
        """Call back whenever the tools, skills or commands on offer may have changed."""
        return self._surroundings.catalog.subscribe(callback)

    @property
    def admin(self) -> "Admin":
        """Looks into settings and faults, pins servers, and releases what is withheld."""
        from hostkit.admin.admin import Admin

        def diagnostics() -> list[Diagnostic]:
            return [*self.diagnostics(), *self._sources.plugins.unmet_requirements()]

        return Admin(self, self._own_access, diagnostics, self.snapshot)

    @property
    def packages(self) -> "Packages":
        """Installs, lists, updates and removes packages. The host need not be open."""
        from hostkit.packages.manager import Packages

        return Packages(self.config)

    @cached_property
    def searcher(self) -> "Search":
        """The index behind `search`, which finds skills too."""
        from hostkit.conversation.search import Search

        return Search(self.config, self._embedder)

    def _caller(self, memory: Memory | None = None) -> Caller:
        return Caller(self._own_access, self.approver, self.elicit, memory)

    async def _open(self, *, required: bool) -> Self:
        if self._loop:
            raise ExtensionError(OPENED_ALREADY)
        check_audit_file(self.config)
        self._loop = asyncio.get_running_loop()
        self._sources.plugins.discover()
        self.lifecycle.open = True
        try:
            await self.lifecycle.load(self._sources.extensions(self.config))
            for record in self.lifecycle.records().values() if required else ():
                _raise_if_required_but_down(record)
            await self._follow_change()
        except BaseException:
            await self.close()
            raise
        return self

    async def _release(self) -> None:
        """Give up what the extensions ran on: template processes, threads, timers and stores."""
        await self._sources.plugins.close()
        self._surroundings.threads.close()
        self._surroundings.deadlines.close()
        await self.pipeline.consent.close()

    def _apply(self, latest: Config) -> None:
        """Put a new reading of the config in force, apart from edits to extensions' tables.

        Raises `ConfigError` before changing anything.
        """
        config = self._without_waiting_edits(latest)
        self._policies.get(config)
        self.pipeline.consent.store(config)
        check_audit_file(config)
        if config.settings.conversation.semantic != self.config.settings.conversation.semantic:
            vars(self).pop("searcher", None)
        self._latest, self._current.value = latest, config
        self._surroundings.catalog.reconfigure(config)
        self._accounts.reconfigure(config)

    def _without_waiting_edits(self, latest: Config) -> Config:
        records = self.lifecycle.records().values()
        loaded = [one.extension for one in records if one.status.state is not State.STOPPED]
        return without_waiting_edits(latest, self.config, loaded)

    async def _start(
        self, id: str, start: Callable[[Extension], Awaitable[None]], *, fresh: bool = False
    ) -> Status:
        """Read the config again, and `start` the extension of this id as that describes it."""
        if not self.lifecycle.open:
            raise ExtensionError(NOT_OPEN)
        latest = self.config.reread()
        known = {id: record.extension for id, record in self.lifecycle.records().items()}
        if id not in known or known[id].kind is Kind.PLUGIN:
            self._sources.plugins.discover()
        wanted = {one.id: one for one in reversed(self._sources.extensions(latest, fresh=fresh))}
        extension = by_id(known | wanted, id)
        self._apply(latest)
        if id not in wanted and id in dict(waiting_edits(latest, self.config)):
            return await self.unload(id)  # Only its table asked for it, and that has been removed.
        await start(extension)
        await self._follow_change()
        record = self.lifecycle.record(id)
        _raise_if_required_but_down(record)
        return record.status

    async def _follow_change(self) -> None:
        """Bring the config's tables and the users up to date, and warn of faulty rules."""
        if (config := self._without_waiting_edits(self._latest)).settings != self.config.settings:
            self._current.value = config
        await self._accounts.refresh()
        for found in self._own_access.rule_diagnostics():
            if found not in self._warned_of:
                self._warned_of.add(found)
                _log.warning("%s", found.message)

    def _status_changed(self, record: Record) -> None:
        """Show the table of the version that the record now holds, and pass the news on."""
        if record.status.state is not State.STOPPED:
            self._current.value = with_own_table(record.extension, self.config)
        self._audit.lifecycle(record, None)
        self._accounts.host_changed(record)


def _raise_if_required_but_down(record: Record) -> None:
    if record.required_but_down and not record.parent:
        label, reason = record.extension.label, record.status.reason
        raise ExtensionError(f"{label} is required, but is not active: {reason}")
