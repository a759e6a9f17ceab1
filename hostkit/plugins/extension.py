"""A plugin as an extension."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hostkit.config.config import Config
from hostkit.config.secrets import Secrets
from hostkit.config.settings import PluginSettings
from hostkit.errors import ConfigError, ExtensionError, Level, UserNeeded
from hostkit.lifecycle.extension import Contributions, Extension, Kind, Origin, Prepared
from hostkit.lifecycle.scope import Scope
from hostkit.plugins.activation import activate
from hostkit.plugins.api import Facilities
from hostkit.plugins.code import SourceFiles
from hostkit.plugins.definition import Declaration, Definition
from hostkit.plugins.link import ScopeLink
from hostkit.plugins.plugin import Plugin
from hostkit.plugins.settings import resolve_settings
from hostkit.runtime import imports
from hostkit.runtime.files import resolve

if TYPE_CHECKING:
    from hostkit.plugins.isolation.launcher import Launcher
    from hostkit.plugins.record import RecordCache
    from hostkit.runtime.forks import ForkServer

RESERVED_NAMES = frozenset({"mcp", "meta", "builtin"})

Start = Callable[[ScopeLink], Awaitable[None]]


class PluginExtension(Extension):
    """One instance of a plugin, under the id of its table. The host's users all share this object.

    With `fresh` its code is imported again, and with `lazy` an installed one starts on first use.
    """

    def __init__(
        self,
        id: str,
        plugin: Plugin,
        facilities: Facilities,
        group: str,
        forks: Callable[[], "ForkServer"],
        *,
        fresh: bool = False,
        lazy: bool = False,
    ) -> None:
        settings = facilities.config.settings
        self._table = table = settings.plugins.get(id) or _NO_TABLE
        super().__init__(
            Kind.PLUGIN, id, Origin.PLUGIN, enabled=table.enabled, required=bool(table.required)
        )
        self.screen, self.optional = table.screen, table.required is False
        # The table whose `python` it runs in. An instance without one follows its plugin's.
        used = settings.plugins.get(table.use or "")
        self._python_from = plugin.name if used and not (table.python or used.use) else id
        self._python_path = settings.plugins.get(self._python_from, table).python
        self._plugin = plugin
        self._facilities = facilities
        self._group = group
        self._forks = forks
        self._fresh = fresh
        self._is_lazy = table.start == "lazy" or (lazy and plugin.definition is None)
        self._timeout = table.activate_timeout or settings.timeouts.activate
        # Once it is prepared it has the first of these or, if it is isolated, the second.
        self._definition: Definition | None = None
        self._launcher: Launcher | None = None
        # A lazy plugin's activations, by the secrets of the host or the user that each is for.
        self._links: dict[Secrets, ScopeLink] = {}
        # Reads the defaults of the class that it passed to `get_config`.
        self.class_defaults: Callable[[], dict[str, list[Any]]] = dict

    def paths(self) -> Iterable[Path]:
        if self._python_path:
            return map(Path, self._launcher.files if self._launcher else ())
        return self._plugin.code.paths() if self._plugin.code else ()

    async def prepare(self, config: Config) -> Prepared:
        if self.id in RESERVED_NAMES or ":" in self.id:
            raise ExtensionError("that name is reserved, as is any with a colon. Rename it.")
        if self._table.per_user and config.user is None:
            raise UserNeeded("it has per_user = true, so it runs only for a user.")
        if self._launcher is None and (self._table.isolate or self._python):
            self._launcher = self._make_launcher()
        if self._table.memory_limit_mb and not self._launcher:
            raise ExtensionError("memory_limit_mb needs a process to limit. Add isolate = true.")
        try:
            if self._launcher:
                return await self._prepare_isolated(self._launcher, config)
            return await self._prepare_in_process(config)
        except ConfigError:
            # From a record, the next start fails without an import. But a record does not say
            # that the plugin has a classifier, and calls are denied while such a one is failed.
            if self._is_lazy and config.user is None and not self.has_classifier:
                await self._records(config).write_defaults(self.written, self._sources())
            raise

    def recall(self, config: Config) -> Contributions | None:
        if not self._is_lazy or (self._table.per_user and config.user is None):
            return None
        records = self._records(config)
        if (record := records.read()) is None:
            return None
        self.written = record.defaults
        with self._disabled_if_only_instances_are_set():
            return records.contributions(record)

    async def remember(
        self, contributions: Contributions, config: Config, report: Callable[[Level, str], None]
    ) -> None:
        if link := self._links.get(config.secrets):
            records = self._records(link.config)
            if why := await records.write(contributions, self.written, link, self._sources()):
                report(Level.INFO, f"it starts at once, and not on first use, because {why}")

    def kept_for_rollback(self) -> AbstractAsyncContextManager[None]:
        return self._launcher.kept_for_rollback() if self._launcher else nullcontext()

    def _records(self, config: Config) -> "RecordCache":
        from hostkit.plugins.record import RecordCache

        identity = [self._plugin.identity(), str(self._python), self._table.isolate]
        return RecordCache(self.id, identity, config)

    def _sources(self) -> SourceFiles:
        files, code = self._plugin.source_files(), self._plugin.code
        if self._launcher:
            return SourceFiles([*files, *self._launcher.files], self._launcher.started_at)
        return SourceFiles(files, code.imported_at() if code else None)

    async def _prepare_in_process(self, config: Config) -> Prepared:
        if self._definition is None:
            self._definition = Definition(await self._plugin.load(self._timeout, fresh=self._fresh))
        # Known even if the rest of its definition is not valid.
        self.has_classifier = "classify_call" in self._definition.hooks
        start = partial(self._start_in_process, self._definition)
        return self._prepared(self._definition.declaration, start, config)

    def _prepared(self, declaration: Declaration, start: Start, config: Config) -> Prepared:
        self.written = declaration.defaults
        self.has_classifier = "classify_call" in declaration.hooks
        with self._disabled_if_only_instances_are_set():
            settings = resolve_settings(self.id, declaration.defaults, config)
        distribution = self._plugin.distribution
        about = {
            "name": self.id,
            "version": declaration.version or (distribution and distribution.version) or None,
            "description": declaration.description,
        }

        async def activate_in(scope: Scope) -> None:
            note_class = partial(setattr, self, "class_defaults")
            link = ScopeLink(scope, self._facilities, config, settings, note_class)
            with self._disabled_if_only_instances_are_set():
                await start(link)
            if self._is_lazy:
                self._links[config.secrets] = link
                scope.defer(partial(self._links.pop, config.secrets))

        return Prepared(activate_in, tuple(declaration.requires), self._timeout, settings, about)

    async def _start_in_process(self, definition: Definition, link: ScopeLink) -> None:
        target, copies = definition.target, self._plugin.copies
        async with AsyncExitStack() as turn:
            with _clock_stopped(link.scope):
                if self.id == self._plugin.name and link.config.user is None:
                    copies.before_use(definition, will_be_copied=self._has_others)
                elif copy := copies.copier(definition):
                    target = await self._plugin.run_import(copy, self._timeout)
                if definition.may_import:
                    await turn.enter_async_context(imports.turn())
            if not definition.is_blocking:
                # Nobody can take the next turn before this task awaits, inside its `activate`.
                await turn.aclose()
            await activate(definition, target, link)

    @contextmanager
    def _disabled_if_only_instances_are_set(self) -> Iterator[None]:
        """A plugin that is configured only through `use` tables is disabled, and not failed."""
        try:
            yield
        except ConfigError as error:
            is_unset = type(error) is ConfigError and self._table is _NO_TABLE
            if not (is_unset and self._has_others()):
                raise
            self.enabled = False
            raise ConfigError(f"only its instances are configured: {error}") from None

    def _has_others(self) -> bool:
        """Whether the config makes more instances of this plugin."""
        return any(one.use == self.id for one in self._facilities.config.settings.plugins.values())

    async def _prepare_isolated(self, launcher: "Launcher", config: Config) -> Prepared:
        from hostkit.plugins.isolation.supervisor import Supervisor
        from hostkit.plugins.isolation.values import check_settings

        async def start(link: ScopeLink) -> None:
            with _clock_stopped(link.scope):
                process = await launcher.acquire(config)
            await Supervisor(link, launcher, required=self.required).activate(process)

        prepared = self._prepared(await launcher.declaration(config), start, config)
        check_settings(prepared.settings)
        return prepared

    @cached_property
    def _python(self) -> Path | None:
        if not self._python_path:
            return None
        config = self._facilities.config
        path = config.variables.substitute(self._python_path, "python")
        # A symbolic link is not followed, since the link is what names a virtual environment.
        return resolve(config.base_of("plugins", self._python_from, "python"), path)

    def _make_launcher(self) -> "Launcher":
        from hostkit.plugins.isolation.launcher import Launcher

        return Launcher(
            id=self.id,
            plugin=self._plugin,
            python=self._python,
            group=self._group,
            memory_limit_mb=self._table.memory_limit_mb,
            timeout=self._timeout,
            forks=self._forks(),
            fresh=self._fresh,
        )


_NO_TABLE = PluginSettings()


def _clock_stopped(scope: Scope) -> Any:
    """Pause the activation's deadline, around an import, which has a time-out of its own."""
    task = asyncio.current_task()
    return next(one for one in scope.deadlines.running if one.task is task).paused()
