"""All of a host's extensions: their order, and the transitions between their states."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Coroutine, Iterable, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from itertools import count
from math import inf
from typing import Any

from hostkit.catalog.catalog import Catalog
from hostkit.catalog.registry import Registry
from hostkit.config.config import Config
from hostkit.errors import Diagnostic, ExtensionError, Level
from hostkit.lifecycle.extension import Extension, Kind, Prepared, State, Status, by_id
from hostkit.lifecycle.record import Record
from hostkit.lifecycle.requirements import await_requirements, dependents
from hostkit.pipeline.audit import Audit
from hostkit.pipeline.hooks import Hooks
from hostkit.runtime.deadlines import Deadline, Deadlines


class Lifecycle:
    """Starts, stops and replaces extensions, one transition at a time."""

    def __init__(
        self, config: Config, catalog: Catalog, hooks: Hooks, deadlines: Deadlines, audit: Audit
    ) -> None:
        self.config = config
        self.catalog = catalog
        self.hooks = hooks
        self.deadlines = deadlines
        self.tick = count(1).__next__
        self.open = False
        # The required plugins, without which no call may run.
        self.vital: list[Record] = []
        # Off for a host that is opened only to find out what is wrong with it.
        self.insists_on_required = True
        # While this is set, a reload has taken tools away and will bring them back.
        self.reloading: asyncio.Event | None = None
        self._audit = audit
        self._records = Registry[Record](_precedence)
        self._leaving: set[Record] = set()
        self._turn = asyncio.Lock()
        self._notifier: object = None
        self._changed = asyncio.Event()

    def records(self) -> Mapping[str, Record]:
        return self._records.holders

    def record(self, extension_id: str) -> Record:
        return by_id(self.records(), extension_id)

    def diagnostics(self) -> Iterator[Diagnostic]:
        for _, record in sorted(self.records().items()):
            yield from record.diagnostics
            if record.status.state is State.FAILED:
                yield Diagnostic(record.id, Level.ERROR, record.status.reason)
        for name, holder, loser in self._records.clashes():
            message = f"its {name} is not started: {_bringer(holder)} has one of that name."
            yield Diagnostic(loser.parent.id if loser.parent else name, Level.WARNING, message)

    async def load(self, extensions: Iterable[Extension]) -> None:
        """Start extensions that are not running, and those that were only waiting for them."""
        self._refuse_to_wait_for_itself()
        async with self._transition():
            await self._load(extensions)

    async def unload(self, extension_id: str, state: State = State.STOPPED) -> None:
        """Stop an extension, after its dependents."""
        self._refuse_to_wait_for_itself()
        async with self._transition():
            record = self.record(extension_id)
            await _to_the_end(self._unload(record, state, asyncio.current_task()))

    async def reload(self, extension: Extension) -> None:
        """Replace a running version. If the new one cannot run, the old one does."""
        self._refuse_to_wait_for_itself()
        if not self.enabled(extension) and (record := self.records().get(extension.id)):
            self._assign(record, extension)
            return await self.unload(extension.id, State.DISABLED)
        # Given up half way, a reload would leave the extension down; so it outlives its caller.
        task = asyncio.create_task(_capture(self._reload(extension, asyncio.current_task())))
        if error := await asyncio.shield(task):
            raise error
        return None

    async def ready(self) -> None:
        """Wait until nothing is starting."""
        self._refuse_to_wait_for_itself()
        while any(record.status.state is State.STARTING for record in self._records):
            self._changed.clear()
            await self._changed.wait()
        await self.catalog.settle()

    async def close(self) -> None:
        """Stop everything. Cancellation waits for that."""
        if self.open:
            self.open = False
            await _to_the_end(self._close(asyncio.current_task()))

    def enabled(self, extension: Extension) -> bool:
        return extension.enabled and not self.config.disabled(extension.id)

    def inside_transition(self) -> bool:
        """Whether a transition waits for the caller: an `activate`, a `destroy` or their hooks."""
        task = asyncio.current_task()
        return task is self._notifier or any(record.task is task for record in self._records)

    # What records ask of their lifecycle.

    async def prepare(self, extension: Extension) -> Prepared:
        with Deadline(self.deadlines, inf):
            return await extension.prepare(self.config)

    def status_changed(self, record: Record) -> None:
        self._changed.set()
        if self._audit.wanted:
            status = record.status
            self._audit.lifecycle(record.id, status.state, status.reason, status.seconds)

    def adopt(self, extension: Extension, parent: Record) -> Record:
        child = self._add(extension, parent)
        child.blocked = True
        self._elect(child.id)
        return child

    def release(self, child: Record, spare: object) -> None:
        child.stop(Status(State.STOPPED), spare)
        self._records.remove(child.id, child)
        if child.task:
            self._leaving.add(child)
            child.task.add_done_callback(lambda _: self._leaving.discard(child))
        self._elect(child.id)

    @asynccontextmanager
    async def _transition(self) -> AsyncIterator[None]:
        async with self._turn:
            if not self.open:
                raise ExtensionError("the host is not open. Use it inside `async with`.")
            yield
        await self.catalog.settle()

    def _add(self, extension: Extension, parent: Record | None = None) -> Record:
        record = Record(self, extension, self.tick(), parent)
        self._records.add(record.id, record)
        self._assign(record, extension)
        return record

    def _assign(self, record: Record, extension: Extension) -> None:
        record.extension = extension
        self.vital = [one for one in self.vital if one is not record]
        if extension.required and extension.kind is Kind.PLUGIN:
            self.vital.append(record)

    def _refuse_to_wait_for_itself(self) -> None:
        if self.inside_transition():
            raise ExtensionError(
                "the host is waiting for this very code, so it cannot load, unload, reload or "
                "become ready here. Do that in a task, with api.spawn."
            )

    async def _notify(self, hook: str, record: Record) -> None:
        self._notifier = asyncio.current_task()
        try:
            await self.hooks.notify(hook, name=record.id)
        finally:
            self._notifier = None

    def _elect(self, extension_id: str) -> None:
        """Let the best claim to an id run, whichever came first."""
        for place, record in enumerate(self._records.claims(extension_id)):
            if place and record.task:
                record.stop(Status(State.STOPPED))
                record.blocked = True
            elif not place and record.blocked and not record.task and self.open:
                self._start(record)

    def _start(self, record: Record, prepared: Prepared | None = None) -> None:
        if not self.enabled(record.extension):
            record.set_state(State.DISABLED, _why_disabled(record))
        elif self.open and self.records()[record.id] is record:
            record.start(prepared, partial(self._await_turn, record))

    async def _await_turn(self, record: Record) -> None:
        rivals = (*self._records.claims(record.id), *self._leaving)
        await _ended(other for other in rivals if other.id == record.id and other is not record)
        await await_requirements(record, self.records())

    async def _load(self, extensions: Iterable[Extension]) -> None:
        batch = []
        for extension in extensions:
            record = self.records().get(extension.id)
            if record is None or record.extension.origin != extension.origin:
                record = self._add(extension)
                self._elect(record.id)
            if record.task is None:
                self._assign(record, extension)
                batch.append(record)
        waiting = [one for one in dependents(batch, self.records()) if one.blocked]
        try:
            await self._run([(record, None) for record in batch + waiting])
            await self._announce(batch + waiting)
        except BaseException:
            unfinished = [record for record in batch + waiting if record.task]
            await _to_the_end(self._stop(unfinished, "its start was interrupted", None))
            raise
        self._check_required(batch)

    async def _run(self, versions: list[tuple[Record, Prepared | None]]) -> None:
        """Start these together, and wait for them and their children."""
        for record, prepared in versions:
            self._start(record, prepared)
        while pending := [record for record in self._records if not record.settled.is_set()]:
            for record in pending:
                await record.settled.wait()
                _pass_on_interrupt([record])
        _pass_on_interrupt(self._records)

    async def _announce(self, started: Iterable[Record]) -> None:
        for record in sorted(started, key=_activation):
            if record.serving and record.extension.kind is Kind.PLUGIN:
                await self._notify("plugin_activated", record)

    async def _stop(self, records: list[Record], reason: str, spare: object) -> None:
        """Stop plugins in the reverse of their activation, and the rest all at once."""
        status = Status(State.STOPPED, reason)
        for record in records:
            if not (record.serving and record.extension.kind is Kind.PLUGIN):
                record.stop(status, spare)
        for record in sorted(records, key=_activation, reverse=True):
            if record.serving:
                record.stop(status, spare)
                await _ended([record])
                await self._notify("plugin_destroyed", record)
        await _ended(records)
        _pass_on_interrupt(records)

    async def _unload(self, record: Record, state: State, spare: object) -> None:
        running = [one for one in dependents([record], self.records()) if one.task]
        await self._stop(running, f'it requires "{record.id}", which was unloaded', spare)
        for one in running:
            one.blocked = True
        record.blocked = False
        if record.status.state is not State.DISABLED:
            await self._stop([record], "", spare)
            cause = _why_disabled(record) if state is State.DISABLED else ""
            record.set_state(state, record.status.reason or cause)

    async def _reload(self, extension: Extension, spare: object) -> None:
        async with self._transition():
            record = self.records().get(extension.id)
            if record is None or not record.serving:
                return await self._load([extension])
            try:
                prepared = await self.prepare(extension)
            except Exception as error:
                return _keep_old(record, record.explain(error))
            family = [record, *(one for one in dependents([record], self.records()) if one.task)]
            self.reloading = done = asyncio.Event()
            with ExitStack() as stack:
                stack.callback(done.set)
                stack.callback(setattr, self, "reloading", None)
                if self.hooks.guards_of(one.id for one in family):
                    stack.enter_context(self.hooks.paused())
                await self._replace(family, extension, prepared, spare)
            await self._announce(family)
            return self._check_required([record])

    async def _replace(
        self, family: list[Record], extension: Extension, prepared: Prepared, spare: object
    ) -> None:
        record, *others = family
        old_extension, old = record.extension, record.prepared
        await self._stop(family, "it is reloading", spare)
        self._assign(record, extension)
        await self._run([(record, prepared)])
        if not record.serving and self.open:
            reason = record.status.reason
            self._assign(record, old_extension)
            await self._run([(record, old)])
            _keep_old(record, reason)
        await self._run([(other, other.prepared) for other in others])

    def _check_required(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.missed and self.insists_on_required:
                label, reason = record.extension.label, record.status.reason
                raise ExtensionError(f"{label} is required, but is not active: {reason}")

    async def _close(self, spare: object) -> None:
        for record in self._records:
            if not record.settled.is_set():
                record.stop(Status(State.STOPPED, "the host is closed"))
        async with self._turn:
            # Calls end first, while the hooks that guard their results are all still there.
            scopes = {record.scope for record in self._records if record.scope}
            await self.deadlines.drain(scopes, self.config.settings.timeouts.drain, spare)
            try:
                running = [one for one in self._records if one.task and not one.parent]
                await self._stop(running, "the host is closed", spare)
            finally:
                await self.catalog.settle()
                self.deadlines.close()


def _precedence(record: Record) -> tuple[int, str]:
    return record.extension.origin, record.parent.id if record.parent else ""


def _activation(record: Record) -> int:
    return record.activated_at


def _bringer(record: Record) -> str:
    return record.parent.id if record.parent else "the host's config"


def _why_disabled(record: Record) -> str:
    return "HOSTKIT_DISABLE names it" if record.extension.enabled else "enabled = false"


def _keep_old(record: Record, reason: str) -> None:
    message = f"the reload failed, so the old version is serving: {reason}"
    record.report(Level.ERROR, message)
    if record.serving:
        record.set_state(record.status.state, message)


def _pass_on_interrupt(records: Iterable[Record]) -> None:
    for record in records:
        if interrupt := record.interrupt:
            record.interrupt = None
            raise interrupt


async def _ended(records: Iterable[Record]) -> None:
    if tasks := [record.task for record in records if record.task]:
        await asyncio.wait(tasks)


async def _capture(work: Awaitable[None]) -> BaseException | None:
    try:
        await work
    except (Exception, KeyboardInterrupt) as error:
        return error
    return None


async def _to_the_end(work: Coroutine[Any, Any, None]) -> None:
    """Finish the work even if the caller is cancelled, and only then pass the cancellation on."""
    task = asyncio.create_task(_capture(work))
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if failure := cancellation or task.result():
        raise failure
