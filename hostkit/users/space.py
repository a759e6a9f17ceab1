"""One user's own extensions, as they run with one set of that user's variables."""

import asyncio
from collections import ChainMap
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, cast

from attrs import evolve

from hostkit.catalog.catalog import Catalog
from hostkit.config.config import Config, CurrentConfig
from hostkit.errors import ToolError
from hostkit.lifecycle.extension import Extension, State
from hostkit.lifecycle.lifecycle import Lifecycle
from hostkit.lifecycle.record import Record
from hostkit.pipeline.access import Access, Activity
from hostkit.pipeline.audit import Audit

RETRY_SECONDS = 60


class Space:
    """A lifecycle, a catalog and secrets for one user. When it is dropped, so are the secrets.

    `admit` waits until there is room for it to run, and `on_quiet` hears when its calls end.
    """

    def __init__(
        self,
        user: str,
        variables: Mapping[str, str],
        extensions: Sequence[Extension],
        shared: Lifecycle,
        audit: Audit,
        admit: Callable[["Space"], Awaitable[None]],
        on_quiet: Callable[["Space"], None],
    ) -> None:
        host = shared.surroundings
        self._user = user
        self._audit = audit
        self._has_failures = False
        self._hosts_records = shared.records()
        self._admit = partial(admit, self)
        self._built_on: dict[str, object] = {}
        self._loaded_at = 0.0
        self.variables = variables
        self.extensions = extensions
        self.secrets = host.config.value.secrets.child()
        self.hooks = host.hooks.for_user(self.secrets.mask)
        self.activity = Activity(partial(on_quiet, self))
        self.lifecycle: Lifecycle | None = None
        self.last_access: Access | None = None
        # A newer space has taken its place, so it is closed when its calls have ended.
        self.retired = False
        # While its extensions are being stopped, the task that does that.
        self.stopping: asyncio.Task[None] | None = None
        # The handles of the servers that needed a login when they were stopped.
        self._rested_servers: dict[str, Any] = {}
        config = host.config.value.for_user(user, variables, self.secrets)
        if extensions:
            own = evolve(
                host,
                config=CurrentConfig(config),
                catalog=Catalog(self.hooks, config),
                hooks=self.hooks,
                services=ChainMap({}, host.services),
            )
            self.lifecycle = Lifecycle(own, self._status_changed, self._hosts_records, self._admit)
            self.lifecycle.open = True

    @property
    def records(self) -> Mapping[str, Record]:
        return self.lifecycle.records() if self.lifecycle else {}

    @property
    def is_open(self) -> bool:
        return self.lifecycle is not None and self.lifecycle.open

    @property
    def outlived_requirements(self) -> bool:
        """Whether a shared plugin that its own require has been restarted or stopped since."""
        return any(self._scope_of(name) is not scope for name, scope in self._built_on.items())

    def needs_login(self, id: str) -> bool:
        server = self._servers().get(id)
        return bool(server and server.needs_login)

    async def start(self) -> None:
        await self._load(self.extensions)

    def can_reload(self, variables: Mapping[str, str], extensions: Sequence[Extension]) -> bool:
        """Whether all that has changed is the version of extensions that serve, and are not in use.

        After any other change the whole space is replaced.
        """
        if self.activity.open or self.activity.outdated or self.stopping:
            return False
        serving = {id for id, record in self.records.items() if record.serving}
        changed = {one.id for one in extensions if one not in self.extensions}
        is_same = variables == self.variables and not self.outlived_requirements
        return is_same and bool(changed) and changed <= serving

    async def reload(self, extensions: Sequence[Extension]) -> None:
        """Run these versions. Where one cannot start, the old one goes on, as in the host."""
        changed = [one for one in extensions if one not in self.extensions]
        with self.activity:
            for extension in changed:
                await cast(Lifecycle, self.lifecycle).reload(extension)
        self.extensions = extensions
        self._note_requirements()

    @property
    def retry_is_due(self) -> bool:
        return self._has_failures and monotonic() > self._loaded_at + RETRY_SECONDS

    async def retry(self) -> None:
        """Give the extensions that failed another try."""
        self._has_failures = False
        failed = (one for one in self.records.values() if one.status.state is State.FAILED)
        await self._load([one.extension for one in failed if not (one.task or one.parent)])

    async def notice_logins(self) -> None:
        """Connect the servers whose login has come since they asked for it."""
        for id, server in self._servers().items():
            # The login may have been finished by another worker.
            if server.needs_login and await server.has_new_login():
                record = self.records.get(id)
                sleeper = record and (record.standby or record.scope)
                if sleeper and sleeper.wake:
                    with self.activity, suppress(ToolError):
                        await sleeper.wake()

    async def rest(self) -> None:
        """Stop the extensions, and keep listing what they offer."""
        self._rested_servers = {id: one for id, one in self._servers().items() if one.needs_login}
        if self.lifecycle:
            await self.lifecycle.rest()
        self.last_access = None  # Its lists of tools would keep the stopped plugins in memory.

    async def close(self) -> None:
        if self.lifecycle:
            await self.lifecycle.close()

    def reconfigure(self, config: Config) -> None:
        if self.lifecycle:
            own = self.lifecycle.surroundings
            own.config.value = config.for_user(self._user, self.variables, self.secrets)
            own.catalog.reconfigure(own.config.value)

    async def _load(self, extensions: Sequence[Extension]) -> None:
        self._loaded_at = monotonic()
        if self.lifecycle and extensions:
            with self.activity:
                await self._admit()
                await self.lifecycle.load(extensions)
            self._note_requirements()

    def _note_requirements(self) -> None:
        required = {name for record in self.records.values() for name in record.requires}
        self._built_on = {name: self._scope_of(name) for name in required}

    def _status_changed(self, record: Record) -> None:
        self._has_failures |= record.status.state is State.FAILED
        self._audit.lifecycle(record, self._user)

    def _servers(self) -> dict[str, Any]:
        """The handle of each server that is running, or was stopped while it needed a login."""
        scopes = {id: record.scope for id, record in self.records.items() if record.scope}
        return self._rested_servers | {id: one.handle for id, one in scopes.items() if one.handle}

    def _scope_of(self, name: str) -> object:
        return self._hosts_records[name].scope if name in self._hosts_records else None
