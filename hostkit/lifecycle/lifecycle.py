"""A set of extensions: the order in which they start and stop, and what depends on what."""

import asyncio
from collections import ChainMap
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from itertools import count

from attrs import evolve

from hostkit.catalog.registry import Registry
from hostkit.errors import NOT_OPEN, Diagnostic, ExtensionError, Level, UserNeeded
from hostkit.lifecycle.extension import CHECKING_HOOKS, Extension, Prepared, State, by_id
from hostkit.lifecycle.record import IDLE, Ending, Phase, Record, ended, prepare
from hostkit.lifecycle.requirements import await_requirements, dependents, in_order
from hostkit.lifecycle.scope import Surroundings
from hostkit.runtime.loops import despite_cancellation, outliving_caller
from hostkit.runtime.resources import Undo


class Lifecycle:
    """Starts, stops and replaces the extensions of a host or of one user, one change at a time.

    `on_status` hears of each new status. A user's lifecycle is also given the host's records as
    `shared`, which its plugins may require, and `before_wake`, which makes room for them to run.
    """

    def __init__(
        self,
        surroundings: Surroundings,
        on_status: Callable[[Record], None],
        shared: Mapping[str, Record] | None = None,
        before_wake: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.surroundings = surroundings
        self._on_status = on_status
        self._before_wake = before_wake
        self._records = Registry[Record](_precedence)
        self._requirable = ChainMap(self._records.holders, shared or {})  # type: ignore[arg-type]
        self._positions = count()
        # The serving records in the order of their starts, and whether each is announced.
        self._serving: dict[Record, bool] = {}
        # Children that were released, and are still cleaning up.
        self._leaving: set[Record] = set()
        self._waking: dict[Record, asyncio.Task[None]] = {}
        self._notifiers: list[object] = []
        # Held for the length of a load, an unload or a reload.
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()
        self.open = False
        # The plugins that are not serving, and without which no call may run.
        self.holding_up_calls: dict[Record, None] = {}
        # While a reload has taken tools away, the event for their coming back.
        self.reloading: asyncio.Event | None = None

    def records(self) -> Mapping[str, Record]:
        return self._records.holders

    def record(self, extension_id: str) -> Record:
        return by_id(self.records(), extension_id)

    def diagnostics(self) -> Iterator[Diagnostic]:
        for _, record in sorted(self.records().items()):
            yield from record.journal.diagnostics
            if record.status.state is State.FAILED:
                yield Diagnostic(record.id, Level.ERROR, record.status.reason)
        for name, holder, loser in self._records.clashes():
            source = holder.parent.id if holder.parent else "the host's config"
            message = f"its {name} is not started: {source} has one of that name."
            yield Diagnostic(loser.parent.id if loser.parent else name, Level.WARNING, message)

    @property
    def changing(self) -> bool:
        """Whether a load, an unload or a reload is under way."""
        return self._turn.locked()

    def enabled(self, extension: Extension) -> bool:
        return extension.enabled and not self.surroundings.config.value.disabled(extension.id)

    def inside_transition(self) -> bool:
        """Whether the caller is an `activate`, a `destroy` or a hook that a change waits for."""
        task = asyncio.current_task()
        return task in self._notifiers or any(record.task is task for record in self._records)

    async def prepare(self, extension: Extension) -> Prepared:
        return await prepare(extension, self.surroundings)

    async def load(self, extensions: Iterable[Extension]) -> None:
        """Start extensions that are not running, and those that were only waiting for them."""
        self._refuse_to_wait_for_itself()
        async with self._transition():
            await self._load(extensions)

    async def unload(self, extension_id: str, state: State = State.STOPPED) -> None:
        """Stop an extension, after its dependents."""
        self._refuse_to_wait_for_itself()
        async with self._transition():
            record, requester = self.record(extension_id), asyncio.current_task()
            await despite_cancellation(partial(self._unload, record, state, requester))

    async def reload(self, extension: Extension) -> None:
        """Put this version in place of the running one, which comes back if this one cannot run.

        If none is running it is simply loaded, and if this one is disabled the old one is unloaded.
        """
        self._refuse_to_wait_for_itself()
        if not self.enabled(extension) and (record := self.records().get(extension.id)):
            record.extension = extension
            return await self.unload(extension.id, State.DISABLED)
        # Given up half way, a reload would leave the extension down.
        return await outliving_caller(partial(self._reload, extension, asyncio.current_task()))

    async def rest(self) -> None:
        """Stop everything that is serving, but go on listing it, to start it again on use."""
        async with self._turn:
            running = [record for record in self._serving if not record.parent]
            for record in running:
                record.stand_by(record.contributions())
            await self._stop(running, IDLE)

    async def all_woken(self) -> None:
        while self._waking:
            await asyncio.wait(self._waking.values())

    async def woken(self, record: Record) -> None:
        """Wait, if the record or an extension that brought it is being woken."""
        while record.parent:
            record = record.parent
        if (task := self._waking.get(record)) and not self.inside_transition():
            await asyncio.shield(task)

    async def ready(self) -> None:
        """Wait until nothing is starting or reloading."""
        self._refuse_to_wait_for_itself()
        while self.reloading or any(one.status.state is State.STARTING for one in self._records):
            self._changed.clear()
            await (self.reloading or self._changed).wait()
        await self.surroundings.catalog.settle()

    async def close(self, close_users: Callable[[], Awaitable[None]] | None = None) -> None:
        """Stop everything. Cancellation waits for that."""
        if self.open:
            self.open = False
            await despite_cancellation(partial(self._close, asyncio.current_task(), close_users))

    # The four methods of `Siblings`, which records call.

    async def await_turn(self, record: Record) -> None:
        """Wait for any earlier holder of its id to end, and for what it requires to start."""
        rivals = (*self._records.claims(record.id), *self._leaving)
        await ended([other for other in rivals if other.id == record.id and other is not record])
        await await_requirements(record, self._requirable)

    async def wake(self, record: Record) -> None:
        """Start an idle extension, once however many ask. It does not wait for other changes."""
        if self._before_wake:
            await self._before_wake()
        if record.phase is Phase.IDLE and record not in self._waking:
            self._start(record)
            self._waking[record] = task = asyncio.create_task(self._finish_waking(record))
            task.add_done_callback(lambda _: self._waking.pop(record))
        current = asyncio.current_task()
        if (waking := self._waking.get(record)) and current not in (record.task, waking):
            await asyncio.shield(waking)

    def adopt(self, parent: Record, extension: Extension) -> Undo:
        """Start an extension that another has brought, such as a plugin's server."""
        child = self._add(extension, parent)
        parent.children.append(child)
        child.stop(Ending(phase=Phase.BLOCKED))
        self._run_best_claim(child.id)

        def forget(_: object = None) -> None:
            self._leaving.discard(child)
            parent.children.remove(child)

        def release() -> None:
            child.stop(Ending(requester=parent.ending.requester))
            self._records.remove(child.id, child)
            if child.task:
                self._leaving.add(child)
                child.task.add_done_callback(forget)
            else:
                forget()
            self._run_best_claim(child.id)

        return release

    def changed(self, record: Record, *, new_status: bool) -> None:
        """Take note of a record's new phase, standby or status."""
        if record.serving:
            self._serving.setdefault(record, False)
        else:
            self._serving.pop(record, None)
        if record.holds_up_calls:
            self.holding_up_calls[record] = None
        else:
            self.holding_up_calls.pop(record, None)
        if new_status:
            self._changed.set()
            self._on_status(record)

    @asynccontextmanager
    async def _transition(self) -> AsyncIterator[None]:
        async with self._turn:
            if not self.open:
                raise ExtensionError(NOT_OPEN)
            yield
        await self.surroundings.catalog.settle()

    def _refuse_to_wait_for_itself(self) -> None:
        if self.inside_transition():
            raise ExtensionError(
                "the host is waiting for this very code, so it cannot load, unload, reload or "
                "become ready here. Do that in a task, with api.spawn."
            )

    def _add(self, extension: Extension, parent: Record | None = None) -> Record:
        record = Record(extension, self.surroundings, self, next(self._positions), parent)
        self._records.add(record.id, record)
        return record

    def _run_best_claim(self, extension_id: str) -> None:
        """Of the extensions that have one id, run the one of highest precedence."""
        for place, record in enumerate(self._records.claims(extension_id)):
            if place and record.task:
                record.stop(Ending(phase=Phase.BLOCKED))
            elif not place and record.phase is Phase.BLOCKED:
                self._start(record)

    def _start(
        self, record: Record, prepared: Prepared | None = None, *, replacing: bool = False
    ) -> None:
        if not self.enabled(record.extension):
            record.stop(Ending(State.DISABLED, _why_disabled(record)))
        elif self.open and self.records()[record.id] is record and record.task is None:
            record.start(prepared, replacing=replacing)

    async def _load(self, extensions: Iterable[Extension]) -> None:
        batch = []
        for extension in extensions:
            record = self.records().get(extension.id)
            if record is None or record.extension.origin != extension.origin:
                record = self._add(extension)
                self._run_best_claim(record.id)
            if record.task is None:
                record.extension = extension
                record.withdraw_standby()
                batch.append(record)
        batch += [one for one in dependents(batch, self.records()) if one.phase is Phase.BLOCKED]
        try:
            await self._run([(record, None) for record in batch])
            await self._announce(batch)
        except BaseException:
            unfinished = [record for record in batch if record.task]
            ending = Ending(reason="its start was interrupted")
            await despite_cancellation(partial(self._stop, unfinished, ending))
            raise

    async def _run(self, versions: list[tuple[Record, Prepared | None]]) -> None:
        """Start these together, and wait for them and their children."""
        for record, prepared in versions:
            self._start(record, prepared)
        await self._await_starts()

    async def _await_starts(self) -> None:
        while pending := [record for record in self._records if not record.settled.is_set()]:
            for record in pending:
                await record.settled.wait()
                _raise_interrupt([record])
        _raise_interrupt(self._records)

    async def _finish_waking(self, record: Record) -> None:
        family = [record]
        for member in family:
            await member.settled.wait()
            family += member.children
        await self._announce([record])

    async def _announce(self, started: Iterable[Record]) -> None:
        """Tell the hooks of each plugin among these that has begun to serve, once."""
        wanted = set(started)
        due = in_order(one for one, done in self._serving.items() if one in wanted and not done)
        for record in due:
            del self._serving[record]
            self._serving[record] = True
        for record in [one for one in due if one.is_plugin]:
            config = self.surroundings.config.value
            await record.extension.remember(record.contributions(), config, record.journal.report)
            await self._notify("plugin_activated", record)

    async def _notify(self, hook: str, record: Record) -> None:
        self._notifiers.append(task := asyncio.current_task())
        try:
            await self.surroundings.hooks.notify(hook, {"name": record.id})
        finally:
            self._notifiers.remove(task)

    async def _stop(self, records: list[Record], ending: Ending) -> None:
        """Stop plugins in the reverse of their activation, and the rest all at once."""
        wanted = set(records)
        plugins = [one for one in reversed(self._serving) if one in wanted and one.is_plugin]
        for record in records:
            if not (record.serving and record.is_plugin):
                record.stop(ending)
        for record in plugins:
            record.stop(ending)
            await ended([record])
            await self._notify("plugin_destroyed", record)
        await ended(records)
        _raise_interrupt(records)

    async def _unload(self, record: Record, state: State, requester: object) -> None:
        running = [one for one in dependents([record], self.records()) if one.task]
        reason = f'it requires "{record.id}", which was unloaded'
        await self._stop(running, Ending(State.STOPPED, reason, Phase.BLOCKED, requester))
        if record.status.state is not State.DISABLED:
            reason = _why_disabled(record) if state is State.DISABLED else ""
            await self._stop([record], Ending(state, reason, requester=requester))

    async def _reload(self, extension: Extension, requester: object) -> None:
        async with self._transition():
            record = self.records().get(extension.id)
            if record:
                await record.settled.wait()
            if record is None or record.phase not in (Phase.SERVING, Phase.PER_USER):
                return await self._load([extension])
            try:
                prepared = await self.prepare(extension)
            except UserNeeded:
                prepared = None  # Starting it will find that it runs only for users.
            except Exception as error:
                return _keep_old(record, record.journal.explain(error))
            family = [record, *(one for one in dependents([record], self.records()) if one.task)]
            hooks = self.surroundings.hooks
            self.reloading = done = asyncio.Event()
            with ExitStack() as stack:
                stack.callback(done.set)
                stack.callback(setattr, self, "reloading", None)
                if hooks.implemented_by([one.id for one in family]) & {*CHECKING_HOOKS}:
                    stack.callback(self.surroundings.catalog.changed)
                    stack.enter_context(hooks.paused())
                async with record.extension.kept_for_rollback():
                    await self._replace(family, extension, prepared, requester)
            return await self._announce(family)

    async def _replace(
        self,
        family: list[Record],
        extension: Extension,
        prepared: Prepared | None,
        requester: object,
    ) -> None:
        """Stop a record and its dependents, and start them again with the record's new version."""
        record, *others = family
        old_extension, old = record.extension, record.prepared
        await self._stop(family, Ending(reason="it is reloading", requester=requester))
        record.extension = extension
        self._start(record, prepared, replacing=True)
        await self._await_starts()
        if record.status.state is State.FAILED and not record.serving and self.open:
            reason = record.status.reason
            record.extension = old_extension
            await self._run([(record, old)])
            _keep_old(record, reason)
        await self._run([(other, other.prepared) for other in others])

    async def _close(
        self, requester: object, close_users: Callable[[], Awaitable[None]] | None
    ) -> None:
        ending = Ending(reason="the host is closed")
        for record in self._records:
            if not record.settled.is_set():
                record.stop(ending)
        async with self._turn:
            # Calls end first, while the hooks that check their results are all still there.
            scopes = {record.scope for record in self._records if record.scope}
            seconds = self.surroundings.config.value.settings.timeouts.drain
            await self.surroundings.deadlines.drain(scopes, seconds, requester)
            try:
                if close_users:  # Their plugins may require these, so they go first.
                    await close_users()
                listed = (
                    one for one in self._records if one.task or one.status.state is State.IDLE
                )
                running = [record for record in listed if not record.parent]
                await self._stop(running, evolve(ending, requester=requester))
            finally:
                await self.surroundings.catalog.settle()


def _precedence(record: Record) -> tuple[int, str]:
    return record.extension.origin, record.parent.id if record.parent else ""


def _why_disabled(record: Record) -> str:
    return "HOSTKIT_DISABLE names it" if record.extension.enabled else "enabled = false"


def _keep_old(record: Record, reason: str) -> None:
    if record.phase in (Phase.SERVING, Phase.PER_USER):
        message = f"the reload failed, so the old version is serving: {reason}"
        record.journal.set_state(record.status.state, message)
    else:
        message = f"the reload failed, and the old version did not come back: {reason}"
    record.journal.report(Level.ERROR, message)


def _raise_interrupt(records: Iterable[Record]) -> None:
    for record in records:
        if interrupt := record.interrupt:
            record.interrupt = None
            raise interrupt
