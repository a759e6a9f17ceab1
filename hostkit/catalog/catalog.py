"""What extensions have registered: named, cleaned and screened. `View` lists it for a caller."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from attrs import define, evolve

from hostkit.catalog import names
from hostkit.catalog.registry import Registry
from hostkit.catalog.vetting import Verdict, Vetting
from hostkit.config.config import Config
from hostkit.errors import DefinitionError, Diagnostic, HookError, Level, SchemaError
from hostkit.runtime.hooks import Hooks, Implementations
from hostkit.runtime.resources import Undo
from hostkit.text import matches_a_glob, visible
from hostkit.tools.command import Agent, Command
from hostkit.tools.skill import Skill
from hostkit.tools.tool import META_TOOLS, Tool

T = TypeVar("T")

_log = logging.getLogger("hostkit")


class Owner:
    """The extension behind some offers, as far as the catalog needs to know it."""

    def __init__(
        self, id: str, rank: tuple[Any, ...], namespace: tuple[str, ...], *, pinned: bool
    ) -> None:
        self.id = id
        # In a clash of names the lower rank wins.
        self.rank = rank
        self.namespace = namespace
        # Whether the lock file, and the screen, apply to what it offers.
        self.pinned = pinned
        self.screen = True
        # Its offers are listed only while this is true.
        self.serving = False
        # While set, a call awaits this first, and then looks its tool up again.
        self.wake: Callable[[], Awaitable[None]] | None = None
        self.offers: dict[Offer[Any], None] = {}

    @property
    def prefix(self) -> str:
        return names.prefix(self.namespace)


@define(eq=False)
class Offer(Generic[T]):
    """One registered thing: as it was `given`, and as the `item` that callers get."""

    given: T
    item: T
    owner: Owner
    # Commands and agents have none, since no model is shown their descriptions.
    verdict: Verdict | None = None
    withheld: str | None = None
    # Whether the present `screen_text` hooks have all read it.
    screened: bool = True

    def cleared(self) -> bool:
        """Whether it may be offered: its extension is serving, and every screen has passed it."""
        return self.owner.serving and self.screened and not self.withheld


class Catalog:
    """The registry of a host, or of one user's own extensions."""

    def __init__(self, hooks: Hooks, config: Config) -> None:
        self._hooks = hooks
        self._vetting = Vetting(config)
        self._settings = config.settings.tools
        self._screens = hooks.of("screen_text")
        self._subscribers: dict[object, Callable[[], None]] = {}
        self._announcer: asyncio.Task[None] | None = None
        self._screened = asyncio.Event()
        self._screened.set()
        self.tools = Registry[Offer[Tool]](rank)
        # Skills, commands, agents and instructions.
        self.others: dict[Offer[Any], None] = {}
        # It grows whenever what is offered may have changed.
        self.version = 0

    def add_tools(self, owner: Owner, tools: Iterable[Tool], *, listed_only: bool = False) -> Undo:
        """Register all of the tools or, raising `DefinitionError`, none.

        Those that are `listed_only` are never called, so their schemas need no compiling.
        """
        prefix = owner.prefix
        offers: dict[str, Offer[Tool]] = {}
        for given in tools:
            named = self._named(given, owner.id, prefix)
            if named.name in offers or any(o.owner is owner for o in self.tools.claims(named.name)):
                raise DefinitionError(f'tool "{given.name}" is registered twice.')
            try:
                if not listed_only:
                    named.schema  # noqa: B018 (compiling now refuses a bad schema before any call)
            except SchemaError as error:
                raise SchemaError(f'tool "{given.name}" is refused: {error}.') from None
            tool, verdict = self._vetting.tool(named, screen=owner.screen, pinned=owner.pinned)
            tool = evolve(tool, untrusted=True) if verdict.warning else tool
            offers[tool.name] = Offer(given, tool, owner, verdict, verdict.withheld)
        return self._add(list(offers.values()))

    def add_skills(self, owner: Owner, skills: Iterable[Skill]) -> Undo:
        offers = []
        for given in skills:
            named = evolve(given, source=owner.id)
            skill, verdict = self._vetting.skill(named, screen=owner.screen)
            skill = evolve(skill, untrusted=True) if verdict.warning else skill
            offers.append(Offer(given, skill, owner, verdict, verdict.withheld))
        return self._add(offers)

    def add_instructions(self, owner: Owner, text: str) -> Undo:
        shown, verdict = self._vetting.instructions(
            owner.id, text, screen=owner.screen, pinned=owner.pinned
        )
        return self._add([Offer(text, shown, owner, verdict, verdict.withheld)])

    def add_for_users(self, owner: Owner, items: Iterable[Command | Agent]) -> Undo:
        """Register commands or agents."""
        offers = []
        for given in items:
            qualified = given.qualified_name or f"{owner.id.split(':')[-1]}:{given.name}"
            item = evolve(given, source=owner.id, qualified_name=qualified)
            offers.append(Offer(given, item, owner))
        return self._add(offers)

    def reconfigure(self, config: Config) -> None:
        """Apply a new config's `[tools]` table, and have callers list everything again."""
        self._vetting = Vetting(config)
        if config.settings.tools != self._settings:
            self._settings = config.settings.tools
            for offer in self.tools:
                tool = offer.item
                marks = self._marks(offer.given, tool.name, tool.full_name)
                marks["untrusted"] |= bool(offer.verdict and offer.verdict.warning)
                if any(getattr(tool, key) != value for key, value in marks.items()):
                    offer.item = evolve(tool, **marks)
        self.changed()

    def verdicts(self) -> list[Verdict]:
        """What the screens made of everything registered."""
        offers = sorted(self._offers(), key=rank)
        return [evolve(one.verdict, withheld=one.withheld) for one in offers if one.verdict]

    def diagnostics(self) -> Iterator[Diagnostic]:
        for name, holder, loser in self.tools.clashes():
            if holder.owner.id != loser.owner.id:
                message = f'tool "{name}" is not offered: {holder.owner.id} has that name.'
                yield Diagnostic(loser.owner.id, Level.WARNING, message)
        for offer in self._offers():
            if concern := _concern(offer):
                yield Diagnostic(offer.owner.id, Level.WARNING, concern)

    def subscribe(self, callback: Callable[[], None]) -> Undo:
        """Call back on the event loop after each burst of changes."""
        key = object()
        self._subscribers[key] = callback

        def unsubscribe() -> None:
            self._subscribers.pop(key, None)

        return unsubscribe

    def changed(self) -> None:
        """Have what is new screened, and then announce the change."""
        self.version += 1
        screens = self._hooks.of("screen_text")
        if screens != self._screens:
            for offer in self._offers():
                offer.screened = False
        if screens or self._screens:
            self._screens = screens
            self._screened.clear()
        if self._announcer is None:
            self._announcer = asyncio.create_task(self._announce(), name="hostkit catalog")

    def follow_screens(self) -> None:
        """Screen everything again if the `screen_text` hooks are not the ones that read it."""
        if self._hooks.of("screen_text") != self._screens:
            self.changed()

    async def screened(self) -> None:
        """Wait until the `screen_text` hooks have read everything."""
        await self._screened.wait()

    async def settle(self) -> None:
        """Wait until every change so far is screened and announced."""
        if self._announcer and self._announcer is not asyncio.current_task():
            await asyncio.wait([self._announcer])

    def _named(self, tool: Tool, source: str, prefix: str) -> Tool:
        if not isinstance(tool.name, str) or not tool.name:
            raise DefinitionError("a tool needs a name.")
        name, full_name = names.qualify(prefix, tool.name), prefix + tool.name
        if name in META_TOOLS:
            raise DefinitionError(f'the tool name "{name}" is reserved for hostkit. Rename it.')
        marks = self._marks(tool, name, full_name)
        return evolve(
            tool, name=name, original_name=tool.name, full_name=full_name, source=source, **marks
        )

    def _marks(self, given: Tool, name: str, full_name: str) -> dict[str, Any]:
        """The tool's own marks, as the `[tools]` table changes them."""

        def listed(globs: list[str]) -> bool:
            return bool(globs) and matches_a_glob(globs, name, full_name)

        settings = self._settings
        deferred = given.external if given.deferred is None else given.deferred
        return {
            "deferred": (deferred or listed(settings.deferred)) and not listed(settings.resident),
            "untrusted": given.untrusted or listed(settings.untrusted),
            "outbound": given.outbound or listed(settings.outbound),
        }

    def _add(self, offers: list[Offer[Any]]) -> Undo:
        def undo() -> None:
            for offer in offers:
                del offer.owner.offers[offer]
                if isinstance(offer.item, Tool):
                    self.tools.remove(offer.item.name, offer)
                else:
                    del self.others[offer]
            self.changed()

        for offer in offers:
            offer.screened = not self._screens
            offer.owner.offers[offer] = None
            if isinstance(offer.item, Tool):
                self.tools.add(offer.item.name, offer)
            else:
                self.others[offer] = None
            _log_concern(offer)
        self.changed()
        return undo

    def _offers(self) -> list[Offer[Any]]:
        return [*self.tools, *self.others]

    async def _announce(self) -> None:
        try:
            announced = None
            while announced != self.version:
                await self._screen()
                announced = self.version
                for callback in list(self._subscribers.values()):
                    try:
                        callback()
                    except Exception:
                        _log.exception("a subscriber to the catalog failed")
                await self._hooks.notify("tools_changed", {})
        finally:
            self._announcer = None
            self._screened.set()

    async def _screen(self) -> None:
        while not self._screened.is_set():
            await self._hooks.resumed()
            screens, version = self._screens, self.version
            for offer in self._offers():
                if not offer.screened and screens == self._screens:
                    if (verdict := offer.verdict) and offer.owner.screen and not verdict.withheld:
                        offer.withheld = await self._objection(verdict, screens)
                    offer.screened = screens == self._screens
            if version == self.version:
                self._screened.set()
            self.version += 1

    async def _objection(self, verdict: Verdict, screens: Implementations) -> str | None:
        for screen in screens if screens and not verdict.released else ():
            try:
                reason = await self._hooks.ask(
                    screen, str, "screen_text", text=verdict.text, source=verdict.source
                )
            except HookError as error:
                reason = str(error)
            if reason is not None:
                objection = f'plugin "{screen.plugin_name}" objects: {reason.rstrip(".")}'
                return f"{objection}. {verdict.how_to_release}"
        return None


def rank(offer: Offer[Any]) -> tuple[Any, ...]:
    return offer.owner.rank


def _concern(offer: Offer[Any]) -> str | None:
    verdict = offer.verdict
    if verdict and offer.withheld:
        return f'{verdict.kind} "{verdict.name}" is withheld: {offer.withheld}'
    if verdict and verdict.warning:
        return f'{verdict.kind} "{verdict.name}" is offered, but not trusted: {verdict.warning}'
    return None


def _log_concern(offer: Offer[Any]) -> None:
    if concern := _concern(offer):
        _log.warning("[%s] %s", offer.owner.id, visible(concern))
