"""What a host offers now: every source's tools, skills and instructions, named and screened."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Generic, Protocol, TypeVar

from attrs import Factory, define, evolve, field

from hostkit.catalog.names import qualify
from hostkit.catalog.registry import Registry
from hostkit.catalog.vetting import Verdict, Vetting
from hostkit.config.settings import ToolSettings
from hostkit.errors import DefinitionError, Diagnostic, GuardError, Level, SchemaError
from hostkit.pipeline.hooks import Hooks, Implementations
from hostkit.tools.skill import Skill
from hostkit.tools.tool import META_TOOLS, Tool

T = TypeVar("T")
Undo = Callable[[], None]

_log = logging.getLogger("hostkit")


class Owner(Protocol):
    """The scope behind an offer."""

    id: str
    rank: tuple[int, str]
    serving: bool
    wake: Any

    @property
    def prefix(self) -> str: ...


@define(eq=False)
class Offer(Generic[T]):
    """One registered thing, with what the screens made of it."""

    item: T
    owner: Owner
    verdict: Verdict
    # The `screen_text` hooks that have read it.
    screened_by: Implementations = ()
    withheld: str | None = field(default=Factory(lambda self: self.verdict.withheld, True))


class Catalog:
    """The one registry. `version` changes whenever what it offers may have."""

    def __init__(
        self, hooks: Hooks, vetting: Vetting, hides: Callable[[Tool], bool], settings: ToolSettings
    ) -> None:
        self._hooks = hooks
        self._vetting = vetting
        self._hides = hides
        self._settings = settings
        self._tools = Registry[Offer[Tool]](_rank)
        self._skills = Registry[Offer[Skill]](lambda offer: (_rank(offer), offer.item.path))
        self._instructions = Registry[Offer[str]](_rank)
        self._screens: Implementations = ()
        self._listings: dict[str, Any] = {}
        self._subscribers: dict[object, Callable[[], None]] = {}
        self._announcer: asyncio.Task[None] | None = None
        self._screened = asyncio.Event()
        self._screened.set()
        self.version = 0
        # Whatever holds a tool's name, offered or not.
        self.offer: Callable[[str], Offer[Tool] | None] = self._tools.holders.get
        hooks.on_change = self._follow_hooks

    def add_tools(self, owner: Owner, tools: Iterable[Tool]) -> Undo:
        """Register all of the tools or, raising `DefinitionError`, none."""
        prefix = owner.prefix
        offers: dict[str, Offer[Tool]] = {}
        for given in tools:
            named = self._name(given, owner.id, prefix)
            if named.name in offers or any(
                o.owner is owner for o in self._tools.claims(named.name)
            ):
                raise DefinitionError(f'tool "{given.name}" is registered twice.')
            try:
                named.schema  # noqa: B018 (compiling now refuses a bad schema before any call)
            except SchemaError as error:
                raise SchemaError(f'tool "{given.name}" is refused: {error}.') from None
            tool, verdict = self._vetting.tool(named)
            offers[tool.name] = Offer(tool, owner, verdict)
        return self._add(self._tools, list(offers.items()))

    def add_skills(self, owner: Owner, skills: Iterable[Skill]) -> Undo:
        vetted = [self._vetting.skill(evolve(skill, source=owner.id)) for skill in skills]
        return self._add(
            self._skills, [(s.name, Offer(s, owner, verdict)) for s, verdict in vetted]
        )

    def add_instructions(self, owner: Owner, text: str) -> Undo:
        cleaned, verdict = self._vetting.instructions(owner.id, text)
        return self._add(self._instructions, [(owner.id, Offer(cleaned, owner, verdict))])

    def cleared(self, offer: Offer[Any]) -> bool:
        """Whether its extension is serving, and every screen has passed it."""
        return offer.owner.serving and offer.screened_by is self._screens and not offer.withheld

    def tool(self, name: str) -> Tool | None:
        offer = self.offer(name)
        return offer.item if offer and self.cleared(offer) and not self._hides(offer.item) else None

    def tools(self) -> Sequence[Tool]:
        """Every callable tool, by kind of source and then by id."""

        def listed() -> list[Tool]:
            offers = sorted(self._tools.holders.values(), key=_rank)
            return [o.item for o in offers if self.cleared(o) and not self._hides(o.item)]

        return self._listing("tools", listed)

    def registered_tools(self) -> list[Tool]:
        """Every tool that holds a name, the denied and the withheld included."""
        return [offer.item for offer in self._tools.holders.values()]

    def skills(self) -> Sequence[Skill]:
        """Every skill. One that lost its name to another goes by its qualified name."""

        def listed() -> list[Skill]:
            offers = sorted(
                filter(self.cleared, self._skills), key=lambda o: (_rank(o), o.item.name)
            )
            return [
                offer.item
                if self._skills.holders[offer.item.name] is offer
                else evolve(offer.item, name=offer.item.qualified_name)
                for offer in offers
            ]

        return self._listing("skills", listed)

    def skill(self, name: str) -> Skill | None:
        """A skill by its plain or its qualified name."""

        def by_name() -> dict[str, Skill]:
            skills = self.skills()[::-1]
            return {s.qualified_name: s for s in skills} | {s.name: s for s in skills}

        return self._listing("skill names", by_name).get(name)

    def instructions(self) -> Mapping[str, str]:
        offers = sorted(filter(self.cleared, self._instructions.holders.values()), key=_rank)
        return {offer.owner.id: offer.item for offer in offers}

    def verdicts(self) -> list[Verdict]:
        """What the screens made of everything registered."""
        return [evolve(o.verdict, withheld=o.withheld) for o in sorted(self._offers(), key=_rank)]

    def diagnostics(self) -> Iterator[Diagnostic]:
        for name, holder, tool in self._tools.clashes():
            message = f'tool "{name}" is not offered: {holder.owner.id} has that name.'
            yield Diagnostic(tool.owner.id, Level.WARNING, message)
        for name, first, skill in self._skills.clashes():
            message = (
                f'skill "{name}" is shadowed by {first.item.path} of {first.owner.id}. '
                f'It is offered as "{skill.item.qualified_name}".'
            )
            yield Diagnostic(skill.owner.id, Level.WARNING, message)
        for offer in self._offers():
            if offer.withheld:
                message = (
                    f'{offer.verdict.kind} "{offer.verdict.name}" is withheld: {offer.withheld}'
                )
                yield Diagnostic(offer.owner.id, Level.WARNING, message)

    def subscribe(self, callback: Callable[[], None]) -> Undo:
        """Call back on the event loop after each burst of changes."""
        key = object()
        self._subscribers[key] = callback

        def unsubscribe() -> None:
            self._subscribers.pop(key, None)

        return unsubscribe

    def changed(self) -> None:
        self._invalidate()
        if self._screens:
            self._screened.clear()
        if self._announcer is None:
            self._announcer = asyncio.create_task(self._announce(), name="hostkit catalog")

    async def screened(self) -> None:
        """Wait until the `screen_text` hooks have read everything."""
        await self._screened.wait()

    async def settle(self) -> None:
        """Wait until every change so far is screened and announced."""
        if self._announcer and self._announcer is not asyncio.current_task():
            await asyncio.wait([self._announcer])

    def _name(self, tool: Tool, source: str, prefix: str) -> Tool:
        if not isinstance(tool.name, str) or not tool.name:
            raise DefinitionError("a tool needs a name.")
        name, full_name = qualify(prefix, tool.name), prefix + tool.name
        if name in META_TOOLS:
            raise DefinitionError(f'the tool name "{name}" is reserved for hostkit. Rename it.')
        deferred = tool.external if tool.deferred is None else tool.deferred
        for globs, setting in ((self._settings.deferred, True), (self._settings.resident, False)):
            if any(fnmatchcase(name, glob) or fnmatchcase(full_name, glob) for glob in globs):
                deferred = setting
        return evolve(
            tool,
            name=name,
            original_name=tool.name,
            full_name=full_name,
            source=source,
            deferred=deferred,
        )

    def _add(self, registry: Registry[Offer[T]], offers: list[tuple[str, Offer[T]]]) -> Undo:
        def undo() -> None:
            for name, offer in offers:
                registry.remove(name, offer)
            self.changed()

        for name, offer in offers:
            registry.add(name, offer)
        self.changed()
        return undo

    def _offers(self) -> list[Offer[Any]]:
        return [*self._tools, *self._skills, *self._instructions]

    def _listing(self, kind: str, make: Callable[[], T]) -> T:
        if kind not in self._listings:
            self._listings[kind] = make()
        listing: T = self._listings[kind]
        return listing

    def _invalidate(self) -> None:
        self.version += 1
        self._listings.clear()

    def _follow_hooks(self) -> None:
        if self._hooks.screens != self._screens:
            self._screens = self._hooks.screens
            self._screened.clear()
            self.changed()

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
                await self._hooks.notify("tools_changed")
        finally:
            self._announcer = None
            self._screened.set()

    async def _screen(self) -> None:
        while not self._screened.is_set():
            await self._hooks.resumed()
            screens, version = self._screens, self.version
            for offer in self._offers():
                if offer.screened_by is not screens and self._screens is screens:
                    offer.withheld = offer.verdict.withheld or await self._objection(offer, screens)
                    offer.screened_by = screens
            if version == self.version:
                self._screened.set()
            self._invalidate()

    async def _objection(self, offer: Offer[Any], screens: Implementations) -> str | None:
        verdict = offer.verdict
        for screen in screens if screens and not verdict.released else ():
            try:
                reason = await self._hooks.ask(
                    screen, str, "screen_text", text=verdict.text, source=offer.owner.id
                )
            except GuardError as error:
                reason = str(error)
            if reason is not None:
                objection = f'plugin "{screen.plugin_name}" objects: {reason.rstrip(".")}'
                return f"{objection}. {verdict.how_to_release}"
        return None


def _rank(offer: Offer[Any]) -> tuple[int, str]:
    return offer.owner.rank
