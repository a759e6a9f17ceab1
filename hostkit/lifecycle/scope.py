"""Everything that one activation of an extension has registered, and the undoing of it."""

from asyncio import CancelledError
from collections.abc import Callable, Coroutine, Iterable, MutableMapping
from functools import partial
from math import inf
from typing import Any, TypeVar

from attrs import frozen

from hostkit.catalog.catalog import Catalog, Owner
from hostkit.config.config import CurrentConfig
from hostkit.errors import ExtensionError, HostkitError, Level
from hostkit.lifecycle.extension import Extension, Kind, State
from hostkit.lifecycle.journal import Journal
from hostkit.runtime.deadlines import Deadline, Deadlines
from hostkit.runtime.hooks import Hooks
from hostkit.runtime.resources import Resources, Undo
from hostkit.runtime.threads import Lane, Threads
from hostkit.tools.command import Agent, Command
from hostkit.tools.functions import ToolLike, as_tool
from hostkit.tools.skill import Skill

T = TypeVar("T")


@frozen
class Surroundings:
    """What extensions run in: the host's, or one user's."""

    config: CurrentConfig
    catalog: Catalog
    hooks: Hooks
    services: MutableMapping[str, Any]
    deadlines: Deadlines
    threads: Threads


def namespace_of(id: str) -> tuple[str, ...]:
    """The parts that the names of an extension's tools start with."""
    return () if id == Kind.BUILTIN else tuple(id.split(":", 1))


class Scope(Owner, Resources):
    """One activation of an extension. What it registers is undone in reverse when it closes."""

    def __init__(
        self,
        extension: Extension,
        surroundings: Surroundings,
        journal: Journal,
        position: int,
        adopt: Callable[[Extension], Undo],
    ) -> None:
        id, pinned = extension.id, extension.kind is Kind.MCP
        Owner.__init__(self, id, (int(extension.origin), id, 1), namespace_of(id), pinned=pinned)
        Resources.__init__(self, extension.label, journal.report)
        self._extension = extension
        self._catalog = surroundings.catalog
        self._hooks = surroundings.hooks
        self._threads = surroundings.threads
        self._journal = journal
        self._position = position
        self._adopt = adopt
        self._lanes: dict[str, Lane] = {}
        self._stuck: dict[str, str] = {}
        self._blamed: set[str] = set()
        self.origin = extension.origin
        self.services = surroundings.services
        self.deadlines = surroundings.deadlines
        self.hook_names = surroundings.hooks.names
        self.report = journal.report
        # The resolved settings that it was activated with.
        self.settings: Any = None
        # The thread of a blocking plugin.
        self.thread: Lane | None = None
        # What `host.server` gives for an MCP server.
        self.handle: Any = None
        self.has_services = False
        # Whether this is a reload, whose failure would bring the old version back.
        self.replacing = False
        # Whether the extension keeps its own state up to date, as a server does.
        self.sets_state = False

    def set_state(self, state: State, reason: str = "") -> None:
        self.sets_state = True
        self._journal.set_state(state, reason)

    def register_tools(self, tools: Iterable[ToolLike]) -> Undo:
        """Register all of the tools, or none."""
        made = [as_tool(one) for one in tools]
        return self.own(lambda: self._catalog.add_tools(self, made))

    def register_skills(self, skills: Iterable[Skill]) -> Undo:
        return self.own(lambda: self._catalog.add_skills(self, skills))

    def register_commands(self, commands: Iterable[Command]) -> Undo:
        return self.own(lambda: self._catalog.add_for_users(self, commands))

    def register_agents(self, agents: Iterable[Agent]) -> Undo:
        return self.own(lambda: self._catalog.add_for_users(self, agents))

    def register_instructions(self, text: str) -> Undo:
        return self.own(lambda: self._catalog.add_instructions(self, text))

    def register_hooks(self, plugin: object) -> Undo:
        def register() -> Undo:
            remove = self._hooks.add(self.id, plugin, self._position, self)

            def undo() -> None:
                remove()
                self._catalog.changed()

            return undo

        return self.own(register)

    def provide(self, name: str, value: object) -> Undo:
        """Share a service, whose name must be free."""

        def register() -> Undo:
            if name in self.services:
                raise ExtensionError(f'the service "{name}" is provided already.')
            self.services[name], self.has_services = value, True
            return partial(self.services.__delitem__, name)

        return self.own(register)

    def adopt(self, extension: Extension) -> Undo:
        """Start a child, which has its own status, fails alone and ends with this scope."""
        extension.screen = extension.screen and self.screen
        return self.own(lambda: self._adopt(extension))

    def own_thread(self) -> Lane:
        """Give the scope one thread, on which its sync tools and commands then take turns."""
        self.thread = Lane(self.id, on_stuck=partial(self._show_stuck, ""))
        self.defer(self.thread.close)
        return self.thread

    def lane(self, name: str) -> Lane:
        """Where the sync tool or command of this name runs."""
        if lane := self.thread or self._lanes.get(name):
            return lane
        lane = self._lanes[name] = Lane(name, self._threads, partial(self._show_stuck, name))
        return lane

    def blame(self, what: str, seconds: float) -> None:
        """Report, once, that some of this extension's code blocked the event loop."""
        if self._extension.kind in (Kind.PLUGIN, Kind.BUILTIN) and what not in self._blamed:
            self._blamed.add(what)
            message = (
                f"{what} blocked the event loop for {seconds:.1f} s, which held up every other "
                "call. Move blocking work to a plain `def` tool, or to asyncio.to_thread."
            )
            self.report(Level.WARNING, message, loud=True)

    def _show_stuck(self, lane: str, what: str | None) -> None:
        self._stuck.pop(lane, None)
        self._stuck |= {lane: what} if what else {}
        if not self.serving:
            return
        if not self._stuck:
            self._journal.set_state(State.ACTIVE)
            return
        whose = "the plugin's calls" if self.thread else "further calls to it"
        reason = (
            f"{', '.join(self._stuck.values())} is stuck: it is still running past its deadline, "
            f'so {whose} fail until it ends or "{self.id}" is reloaded.'
        )
        self._journal.set_state(State.FAILED if self.thread else State.ACTIVE, reason)

    async def _watch(self, coroutine: Coroutine[Any, Any, T]) -> T:
        deadline = Deadline(self.deadlines, inf)
        try:
            return await deadline.run(coroutine, "a background task", self.blame)
        except HostkitError as error:
            # A deadline turns a stray cancellation into an error, so that a call gets a result.
            # A background task that awaits something cancelled should just end, as in asyncio.
            if type(error) is HostkitError and isinstance(error.__cause__, CancelledError):
                raise error.__cause__ from None
            raise
