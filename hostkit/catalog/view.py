"""What one caller is offered: the host's catalog and their own, less what their rules deny."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from attrs import evolve

from hostkit.catalog.catalog import Catalog, Offer, rank
from hostkit.catalog.vetting import Verdict
from hostkit.errors import Diagnostic, Level
from hostkit.tools.command import Agent, Command
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

T = TypeVar("T")


class View:
    """What one caller can see: the host's offers and their own, less those denied outright.

    Each list is made once, and kept until a catalog changes.
    """

    def __init__(self, shared: Catalog, own: Catalog | None, hides: Callable[[Tool], bool]) -> None:
        self._shared = shared
        self._own = own
        self._catalogs = (shared, own) if own else (shared,)
        self.hides = hides
        # Whatever holds a tool's name, whether it is offered or not.
        self.offer: Callable[[str], Offer[Tool] | None]
        self.offer = self._best_offer if own else shared.tools.holders.get
        self._lists: dict[object, Any] = {}
        self._listed_at = -1

    @property
    def version(self) -> int:
        """It grows whenever what is offered may have changed."""
        return self._shared.version + (self._own.version if self._own else 0)

    def tool(self, name: str) -> Tool | None:
        offer = self.offer(name)
        return offer.item if offer and offer.cleared() and not self.hides(offer.item) else None

    def tools(self) -> Sequence[Tool]:
        """Every callable tool, by kind of source and then by id."""

        def listed() -> list[Tool]:
            offers = sorted(self._holders(), key=rank)
            return [one.item for one in offers if one.cleared() and not self.hides(one.item)]

        return self.kept("tools", listed)

    def registered_tools(self) -> list[Tool]:
        """Every tool that holds a name, the denied and the withheld included."""
        return [offer.item for offer in self._holders()]

    def skills(self) -> Sequence[Skill]:
        """Every skill. One that lost its name to another goes by its qualified name."""
        return self.kept("skills", lambda: [one.item for one in self._settled(Skill)])

    def skill(self, name: str) -> Skill | None:
        """A skill by its plain or its qualified name."""
        offer = self._by_name(Skill).get(name)
        return offer.item if offer else None

    def commands(self) -> Sequence[Command]:
        """Every command, and every skill that a user may start. Names are settled as for skills."""
        return [_as_command(offer.item) for offer in self._settled(Command)]

    def command(self, name: str) -> Offer[Command | Skill] | None:
        return self._by_name(Command).get(name)

    def agents(self) -> Sequence[Agent]:
        return [offer.item for offer in self._settled(Agent)]

    def instructions(self) -> Mapping[str, str]:
        """What each source says about its tools, by its id."""
        texts: dict[str, list[str]] = {}
        for offer in sorted(self._cleared(str), key=rank):
            texts.setdefault(offer.owner.id, []).append(offer.item)
        return {source: "\n\n".join(parts) for source, parts in texts.items()}

    def verdicts(self) -> list[Verdict]:
        """What the screens made of everything registered."""
        return [verdict for catalog in self._catalogs for verdict in catalog.verdicts()]

    def diagnostics(self) -> Iterator[Diagnostic]:
        for catalog in self._catalogs:
            yield from catalog.diagnostics()
        for kind in (Skill, Command, Agent):
            for offer in self._settled(kind):
                name = offer.given.name
                holder = self._by_name(kind).get(name)
                if holder is None or holder is offer:
                    continue
                if (
                    kind is Command
                    and isinstance(offer.item, Skill)
                    and isinstance(holder.item, Skill)
                ):
                    continue
                place = f"{holder.item.path} of " if isinstance(holder.item, Skill) else ""
                message = (
                    f'{kind.__name__.lower()} "{name}" is shadowed by {place}{holder.owner.id}. '
                    f'It is offered as "{offer.item.name}".'
                )
                # Instances of one plugin have the same commands, which is nothing to warn of.
                described = isinstance(offer.item, Command) and offer.item.description
                twins = described and described == holder.item.description
                yield Diagnostic(offer.owner.id, Level.INFO if twins else Level.WARNING, message)

    async def screened(self) -> None:
        """Wait until the `screen_text` hooks have read everything."""
        for catalog in self._catalogs:
            await catalog.screened()

    def kept(self, key: object, make: Callable[[], T]) -> T:
        """Cache what `make` returns under this key, until what is offered changes."""
        if self._listed_at != (version := self.version):
            self._lists, self._listed_at = {}, version
        if key not in self._lists:
            self._lists[key] = make()
        kept: T = self._lists[key]
        return kept

    def _best_offer(self, name: str) -> Offer[Tool] | None:
        shared = self._shared.tools.holders.get(name)
        if self._own and (own := self._own.tools.holders.get(name)):
            return min(shared, own, key=rank) if shared else own
        return shared

    def _holders(self) -> list[Offer[Tool]]:
        names = (name for catalog in self._catalogs for name in catalog.tools.holders)
        return list(filter(None, map(self.offer, dict.fromkeys(names))))

    def _cleared(self, kind: type) -> list[Offer[Any]]:
        def wanted(item: object) -> bool:
            starts = kind is Command and isinstance(item, Skill) and item.user_invocable
            return starts or isinstance(item, kind)

        return [o for c in self._catalogs for o in c.others if wanted(o.item) and o.cleared()]

    def _settled(self, kind: type) -> list[Offer[Any]]:
        """The offers of one kind. Where names clash, all but the winner get their qualified one."""

        def order(offer: Offer[Any]) -> tuple[Any, ...]:
            item = offer.item
            # As in Claude Code, a package's skill wins over its command of the same name.
            return rank(offer), item.name, isinstance(item, Command), str(getattr(item, "path", ""))

        def listed() -> list[Offer[Any]]:
            settled: dict[str, Offer[Any]] = {}
            for offer in sorted(self._cleared(kind), key=order):
                if offer.item.name in settled:
                    offer = evolve(offer, item=evolve(offer.item, name=offer.item.qualified_name))
                settled.setdefault(offer.item.name, offer)
            return list(settled.values())

        return self.kept(kind, listed)

    def _by_name(self, kind: type) -> dict[str, Offer[Any]]:
        def indexed() -> dict[str, Offer[Any]]:
            offers = self._settled(kind)[::-1]
            # A qualified name wins over another source's plain name. If a skill and a command
            # have the same qualified name, it leads to the one that is listed under it.
            listed_last = sorted(offers, key=lambda o: o.item.name == o.item.qualified_name)
            qualified = {o.item.qualified_name: o for o in listed_last}
            return {o.item.name: o for o in offers} | qualified

        return self.kept((kind, "by name"), indexed)


def _as_command(item: Command | Skill) -> Command:
    if isinstance(item, Command):
        return item
    return Command(
        name=item.name,
        description=item.description,
        hint=item.hint,
        qualified_name=item.qualified_name,
        source=item.source,
    )
