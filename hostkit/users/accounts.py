"""The users whom a host has seen lately, and keeping their extensions up to date."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import monotonic
from weakref import WeakValueDictionary

from hostkit.config.config import Config
from hostkit.errors import NOT_OPEN, ExtensionError
from hostkit.lifecycle.extension import Extension
from hostkit.lifecycle.lifecycle import Lifecycle
from hostkit.lifecycle.record import Phase, Record
from hostkit.pipeline.audit import Audit
from hostkit.runtime.loops import despite_cancellation
from hostkit.users.pool import Pool
from hostkit.users.space import Space

MAX_RECENT = 10_000
_SWEEP_SECONDS = 10


class Account:
    """One user's present `space`, which is brought up to date when it is `stale`.

    `extensions` gives the latest versions of those that run for each user.
    """

    def __init__(
        self,
        variables: Mapping[str, str],
        extensions: Callable[[], Sequence[Extension]],
        make_space: Callable[[Mapping[str, str], Sequence[Extension]], Space],
        pool: Pool,
    ) -> None:
        self._extensions = extensions
        self._make_space = make_space
        self._pool = pool
        self._renewing = asyncio.Lock()
        self._started = False
        self.variables = variables
        self.space = make_space(variables, extensions())
        self.stale = True

    @property
    def up_to_date(self) -> bool:
        return not (self.stale or self._renewing.locked() or self.space.retry_is_due)

    async def catch_up(self) -> None:
        """Start the user's extensions, or replace them if they or the variables have changed."""
        while not self.up_to_date:
            async with self._renewing:
                if self.stale:
                    await self._renew()
                elif self.space.retry_is_due:
                    await self.space.retry()

    async def _renew(self) -> None:
        extensions, self.stale = self._extensions(), False
        try:
            if not self._started:
                self._started = True
                await self.space.start()
            elif self.space.can_reload(self.variables, extensions):
                await self.space.reload(extensions)
            else:
                await self._replace(self._make_space(self.variables, extensions))
        except BaseException:
            self.stale = True
            raise

    async def _replace(self, new: Space) -> None:
        """The old space stays in place, listed, until the new one is ready to take calls."""
        old = self.space
        try:
            if old.lifecycle:
                await self._pool.rest(old)
            await new.start()
        except BaseException:
            await self._pool.retire(new)
            raise
        self.space = new
        await self._pool.retire(old)


class Accounts:
    """A host's users. Each is kept while active, or while the application holds their `User`."""

    def __init__(self, shared: Lifecycle, audit: Audit) -> None:
        self._shared = shared
        self._audit = audit
        self._pool = Pool(shared.surroundings.config)
        self._known: WeakValueDictionary[tuple[str, bool], Account] = WeakValueDictionary()
        # The most recently asked for is last.
        self._recent: dict[Account, None] = {}
        self._extensions: list[Extension] = []
        self._timer: asyncio.TimerHandle | None = None
        self._closed = False
        self._may_have_changed = True
        shared.surroundings.catalog.subscribe(self._follow_screens)

    async def get(self, user: str, variables: Mapping[str, str] | None) -> Account:
        """The user's account, once each of its extensions has started or is listed as idle."""
        if self._closed or not self._shared.open:
            raise ExtensionError(NOT_OPEN)
        self._notice_changes()
        # A user has a second account for requests that bring no variables, so that those neither
        # use nor stop the extensions that run with them.
        key, given = (user, variables is None), dict(variables or {})
        if (account := self._known.get(key)) is None:
            account = Account(given, self._latest, partial(self._space, user), self._pool)
            self._known[key] = account
        elif account.variables != given:
            account.variables, account.stale = given, True
        self._recent.pop(account, None)
        self._recent[account] = None
        if len(self._recent) > MAX_RECENT:
            del self._recent[next(iter(self._recent))]
        self._keep_sweeping()
        await account.catch_up()
        await account.space.notice_logins()
        account.space.activity.last_used = monotonic()
        return account

    def host_changed(self, record: Record) -> None:
        """One of the host's own extensions has a new status."""
        self._may_have_changed = True
        # A per-user plugin may check calls, so users get it before the whole change is over.
        if record.phase is Phase.PER_USER and record.extension not in self._extensions:
            others = [one for one in self._extensions if one.id != record.id]
            self._run_for_users([*others, record.extension])

    async def refresh(self) -> None:
        """After a change to the host, replace the extensions of the users who are active.

        The others' are replaced when they next call.
        """
        self._notice_changes()
        limit = self._shared.surroundings.config.value.settings.users.max_active
        stale = [account for account in self._recent if account.stale]
        due = [a for a in stale if a.space in self._pool.running or not a.space.lifecycle]
        for account in due[-limit:]:
            await account.catch_up()

    def reconfigure(self, config: Config) -> None:
        for account in list(self._known.values()):
            account.space.reconfigure(config)

    async def close(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()
        spaces = {*self._pool.running, *(account.space for account in self._known.values())}
        self._recent.clear()

        async def close_all() -> None:
            await asyncio.gather(*(space.close() for space in spaces if space.lifecycle))
            if stopping := [space.stopping for space in spaces if space.stopping]:
                await asyncio.wait(stopping)
            self._pool.running.clear()

        if spaces:
            await despite_cancellation(close_all)

    def _latest(self) -> Sequence[Extension]:
        return [] if self._closed else self._extensions

    def _space(
        self, user: str, variables: Mapping[str, str], extensions: Sequence[Extension]
    ) -> Space:
        return Space(
            user, variables, extensions, self._shared, self._audit, self._admit, self._pool.quiet
        )

    async def _admit(self, space: Space) -> None:
        await self._pool.admit(space)
        self._keep_sweeping()

    def _notice_changes(self) -> None:
        # In the middle of a reload, an extension is missing that will be back in a moment.
        if not self._may_have_changed or self._shared.changing:
            return
        self._may_have_changed = False
        records = self._shared.records().values()
        self._run_for_users([one.extension for one in records if one.phase is Phase.PER_USER])

    def _run_for_users(self, extensions: list[Extension]) -> None:
        self._extensions, ids = extensions, {one.id for one in extensions}
        for account in list(self._known.values()):
            space = account.space
            account.stale |= {*space.extensions} != {*extensions} or space.outlived_requirements
            # A call that is under way may use the old version of one, but not a different set.
            space.activity.outdated |= {one.id for one in space.extensions} != ids

    def _follow_screens(self) -> None:
        for account in list(self._known.values()):
            if account.space.lifecycle:
                account.space.lifecycle.surroundings.catalog.follow_screens()

    def _keep_sweeping(self) -> None:
        if self._timer is None and not self._closed and (self._recent or self._pool.running):
            idle = self._shared.surroundings.config.value.settings.users.idle_timeout
            self._timer = asyncio.get_running_loop().call_later(
                min(idle / 2, _SWEEP_SECONDS), self._sweep
            )

    def _sweep(self) -> None:
        """Stop the extensions of idle users, and forget those users."""
        self._timer = None
        self._pool.stop_idle()
        since = monotonic() - self._shared.surroundings.config.value.settings.users.idle_timeout
        activities = ((account, account.space.activity) for account in self._recent)
        self._recent = {a: None for a, one in activities if one.open or one.last_used > since}
        self._keep_sweeping()
