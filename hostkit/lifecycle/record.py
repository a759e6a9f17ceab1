"""The life of one extension, as a state machine."""

import asyncio
from collections.abc import Mapping
from enum import Enum, auto
from functools import partial
from math import inf
from typing import Any, Protocol

from attrs import evolve, frozen

from hostkit.errors import ConfigError, ExtensionError, Level, UserNeeded
from hostkit.lifecycle.extension import Contributions, Extension, Kind, Prepared, State, Status
from hostkit.lifecycle.journal import Journal
from hostkit.lifecycle.scope import Scope, Surroundings
from hostkit.lifecycle.standby import Standby
from hostkit.lifecycle.tables import with_own_table
from hostkit.runtime.deadlines import Deadline, Expired
from hostkit.runtime.resources import Cleanup, Undo
from hostkit.tools.command import Agent, Command
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool


class Phase(Enum):
    """Where a record stands. Its `Status` is what people are told about that.

        at rest -> STARTING -> SERVING -> STOPPING -> at rest
                       |                      ^
                       +- fails or is stopped +

    A record has a task and a scope in the first three phases. The other four are at rest.
    """

    STARTING = auto()
    SERVING = auto()
    STOPPING = auto()
    # Stopped, disabled or failed. It stays so until it is loaded.
    DOWN = auto()
    # Down because of another extension. It starts when that one is back, or out of its way.
    BLOCKED = auto()
    # Listed by a `Standby`. It starts on first use.
    IDLE = auto()
    # It runs only for users, each of whom has a record of their own for it.
    PER_USER = auto()


_AT_REST = frozenset({Phase.DOWN, Phase.BLOCKED, Phase.IDLE, Phase.PER_USER})
_NEXT = {
    **dict.fromkeys(_AT_REST, _AT_REST | {Phase.STARTING}),
    Phase.STARTING: frozenset({Phase.SERVING, Phase.STOPPING}),
    Phase.SERVING: frozenset({Phase.STOPPING}),
    Phase.STOPPING: _AT_REST,
}


@frozen
class Ending:
    """Where a record comes to rest. `requester` is the task that asked, and is not waited for."""

    state: State = State.STOPPED
    reason: str = ""
    phase: Phase = Phase.DOWN
    requester: object = None


IDLE = Ending(State.IDLE, "It starts on the next call.", Phase.IDLE)
PER_USER = Ending(State.IDLE, "It runs once for each user. See host.for_user.", Phase.PER_USER)


class Blocked(ExtensionError):
    """An extension cannot start because of another."""


class Siblings(Protocol):
    """What concerns more than one record, and is therefore left to their lifecycle."""

    async def await_turn(self, record: "Record") -> None: ...
    async def wake(self, record: "Record") -> None: ...
    def adopt(self, parent: "Record", extension: Extension) -> Undo: ...
    def changed(self, record: "Record", *, new_status: bool) -> None: ...


class Record:
    """An extension, its phase, and the task that owns it while it runs.

    One task both activates and cleans up, since some context managers, anyio's among them, must
    be left by the task that entered them.
    """

    def __init__(
        self,
        extension: Extension,
        surroundings: Surroundings,
        siblings: Siblings,
        position: int,
        parent: "Record | None",
    ) -> None:
        self._surroundings = surroundings
        self._siblings = siblings
        self.position = position
        self._has_classifier = False
        self._stop_requested = asyncio.Event()
        self.extension = extension
        self.id = extension.id
        self.parent = parent
        self.children: list[Record] = []
        self.phase = Phase.DOWN
        self.ending = Ending()
        config = surroundings.config.value
        self.journal = Journal(
            self.id,
            extension.label if config.user is None else f"{extension.label} of {config.user!r}",
            config.secrets,
            lambda: siblings.changed(self, new_status=True),
        )
        self.prepared: Prepared | None = None
        self.scope: Scope | None = None
        self.standby: Standby | None = None
        self.task: asyncio.Task[None] | None = None
        # Set once a start has succeeded, or has failed and been cleaned up.
        self.settled = asyncio.Event()
        self.settled.set()
        # Ctrl-C, kept for the lifecycle's caller. Raised in the task, it would end the loop.
        self.interrupt: KeyboardInterrupt | None = None

    @property
    def status(self) -> Status:
        return self.journal.status

    @property
    def serving(self) -> bool:
        return self.phase is Phase.SERVING

    @property
    def is_plugin(self) -> bool:
        return self.extension.kind is Kind.PLUGIN

    @property
    def requires(self) -> tuple[str, ...]:
        known = self.prepared or self.standby
        return known.requires if known else ()

    @property
    def about(self) -> Mapping[str, Any]:
        """Its name, version and the like, for listings."""
        known = self.prepared or self.standby
        return known.about if known else {}

    @property
    def required_but_down(self) -> bool:
        """Whether it is required, and neither serves nor is only waiting to be used."""
        if not self.extension.required or self.phase in (Phase.IDLE, Phase.PER_USER):
            return False
        return not self.serving or self.status.state is State.FAILED

    @property
    def why_inactive(self) -> str:
        """A sentence for whoever wanted to use it."""
        status = self.status
        return f"{self.extension.label} is not active: {status.reason or f'it is {status.state}.'}"

    @property
    def holds_up_calls(self) -> bool:
        """Whether no call may run without this plugin, which is not there to check them."""
        if self.standby:
            return self.standby.has_hooks
        if not self.is_plugin or self.phase is Phase.PER_USER:
            return False
        relied_on = self._has_classifier and not self.extension.optional
        is_down = self.status.state in (State.FAILED, State.STARTING)
        if self.scope and self.serving:
            # An isolated plugin stays in this phase while its process is down.
            return self.scope.sets_state and is_down and (self.extension.required or relied_on)
        return self.extension.required or (relied_on and is_down)

    def start(self, prepared: Prepared | None = None, *, replacing: bool = False) -> None:
        """Begin to activate `prepared`. Without that, the extension is prepared first."""
        self.prepared = prepared
        self.journal.diagnostics.clear()
        self.settled.clear()
        self._stop_requested.clear()
        self._enter(Phase.STARTING)
        self.journal.set_state(State.STARTING)
        self.task = asyncio.create_task(self._live(replacing), name=f"hostkit {self.id}")

    def stop(self, ending: Ending) -> None:
        """Begin to close. `task` ends when that is done."""
        if self.task is None:
            self._come_to_rest(ending)
        elif self.phase is not Phase.STOPPING:
            is_activating = self.phase is Phase.STARTING and self.scope is not None
            self._begin_to_stop(ending)
            if is_activating:
                self.task.cancel()

    def stand_by(self, contributions: Contributions) -> None:
        """List these in the extension's place, until it is started or stopped for good."""
        catalog, wake = self._surroundings.catalog, partial(self._siblings.wake, self)
        self.standby = Standby(self.extension, contributions, catalog, wake)
        self._siblings.changed(self, new_status=False)

    def withdraw_standby(self) -> None:
        if standby := self.standby:
            self.standby = None
            standby.withdraw()

    def contributions(self) -> Contributions:
        """What it and its children have registered."""
        given = [offer.given for offer in self.scope.offers] if self.scope else []

        def every(kind: type) -> tuple[Any, ...]:
            return tuple(one for one in given if isinstance(one, kind))

        return Contributions(
            tools=every(Tool),
            skills=every(Skill),
            commands=every(Command),
            agents=every(Agent),
            instructions=every(str),
            requires=self.requires,
            about=self.about,
            has_hooks=bool(self._surroundings.hooks.implemented_by([self.id])),
            has_services=bool(self.scope and self.scope.has_services),
            children={child.id: child.contributions() for child in self.children},
        )

    def _enter(self, phase: Phase) -> None:
        if phase not in _NEXT[self.phase]:
            raise AssertionError(f"{self.id} cannot go from {self.phase} to {phase}")
        self.phase = phase
        if self.scope and self.scope.serving != self.serving:
            self.scope.serving = self.serving
            self._surroundings.catalog.changed()
        self._siblings.changed(self, new_status=False)

    def _begin_to_stop(self, ending: Ending) -> None:
        self.ending = ending
        self._stop_requested.set()
        if self.phase is not Phase.STOPPING:
            self._enter(Phase.STOPPING)

    def _come_to_rest(self, ending: Ending) -> None:
        self._has_classifier |= self.extension.has_classifier
        if ending.phase is not Phase.IDLE:
            self.withdraw_standby()
        self._enter(ending.phase)
        self.journal.set_state(ending.state, ending.reason)

    async def _live(self, replacing: bool) -> None:
        """The record's task: activate, serve until told to stop, and clean up."""
        adopt = partial(self._siblings.adopt, self)
        scope = Scope(self.extension, self._surroundings, self.journal, self.position, adopt)
        self.scope, scope.replacing = scope, replacing
        try:
            if self.phase is Phase.STARTING:
                await self._activate(scope)
                await self._stop_requested.wait()
        except (Exception, KeyboardInterrupt, asyncio.CancelledError) as error:
            scope.failure = error
            self._begin_to_stop(self._ending_after(error))
        try:
            await self._close(scope)
        finally:
            self.scope = self.task = None
            ending, self.ending = self.ending, Ending()
            self._come_to_rest(ending)
            self.settled.set()

    async def _activate(self, scope: Scope) -> None:
        config = with_own_table(self.extension, self._surroundings.config.value)
        if not (self.prepared or self.standby) and (recalled := self.extension.recall(config)):
            self.stand_by(recalled)
            return self._begin_to_stop(IDLE)
        prepared = self.prepared = self.prepared or await prepare(
            self.extension, self._surroundings
        )
        await self._siblings.await_turn(self)
        scope.settings, scope.screen = prepared.settings, self.extension.screen
        timeout = prepared.timeout or inf
        try:
            await self._surroundings.deadlines.run(
                partial(prepared.activate, scope), timeout, "its activate", scope.blame
            )
        except Expired:
            raise ExtensionError(
                f"activate timed out after {timeout:g} s. Move slow work to api.spawn, "
                "or raise its activate_timeout."
            ) from None
        if self.phase is Phase.STARTING:  # It may have swallowed the request to stop.
            self._has_classifier = "classify_call" in self._surroundings.hooks.implemented_by(
                [self.id]
            )
            self.withdraw_standby()
            self._enter(Phase.SERVING)
            if not scope.sets_state:
                self.journal.set_state(State.ACTIVE)
            self.settled.set()
        return None

    def _ending_after(self, error: BaseException) -> Ending:
        if isinstance(error, UserNeeded) and self._surroundings.config.value.user is None:
            return PER_USER
        if isinstance(error, ConfigError) and not self.extension.enabled:
            # Preparing showed that it is not meant to run, as when only its instances are set up.
            return Ending(State.DISABLED, self.journal.explain(error))
        if isinstance(error, Exception):
            phase = Phase.BLOCKED if isinstance(error, Blocked) else Phase.DOWN
            return Ending(State.FAILED, self.journal.explain(error), phase)
        if isinstance(error, KeyboardInterrupt):
            self.interrupt = error
            return Ending(reason="it was interrupted")
        _uncancel()
        was_asked = self.phase is Phase.STOPPING
        return self.ending if was_asked else Ending(State.FAILED, "its task was cancelled")

    async def _close(self, scope: Scope) -> None:
        timeouts = self._surroundings.config.value.settings.timeouts
        deadlines, requester = self._surroundings.deadlines, self.ending.requester

        async def clean(cleanup: Cleanup, seconds: float = timeouts.destroy) -> None:
            """Run one step of clean-up. Whatever it does, the next one runs too."""
            try:
                await deadlines.run(cleanup, seconds, "its clean-up", scope.blame)
            except Exception as error:
                message = f"clean-up failed: {self.journal.explain(error)}"
                self.journal.report(Level.ERROR, message)
                if self.ending.state is not State.FAILED:
                    self.ending = evolve(self.ending, reason=message)
            except KeyboardInterrupt as interrupt:
                self.interrupt = interrupt
            except asyncio.CancelledError:
                _uncancel()

        await clean(partial(deadlines.drain, [scope], timeouts.drain, requester), inf)
        await scope.close(clean, requester)
        await ended(self.children)


async def prepare(extension: Extension, surroundings: Surroundings) -> Prepared:
    """Prepare an extension, turning a `sys.exit` in its code into an ordinary exception."""
    with Deadline(surroundings.deadlines, inf):
        return await extension.prepare(with_own_table(extension, surroundings.config.value))


async def ended(records: list[Record]) -> None:
    """Wait until these records, which have been told to stop, are at rest."""
    if tasks := [record.task for record in records if record.task]:
        await asyncio.wait(tasks)


def _uncancel() -> None:
    if task := asyncio.current_task():
        task.uncancel()
