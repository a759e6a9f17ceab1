"""What the server lists, and telling clients when that changes."""

import asyncio
from collections.abc import Sequence

from attrs import frozen
from mcp.server.subscriptions import InMemorySubscriptionBus, PromptsListChanged, ToolsListChanged

from hostkit.bridges.server.skills import Skills
from hostkit.bridges.server.tools import Shapes
from hostkit.conversation.instructions import source_sections
from hostkit.host import Host
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


@frozen(eq=False)
class Lists:
    """The answers to the list requests, at one version of the catalog."""

    version: int
    tools: dict[Tool, Json]
    prompts: Sequence[Json]


class Offering:
    """The lists are rebuilt in one place, so no client can see a change that goes unannounced."""

    def __init__(self, host: Host, skills: Skills, shapes: Shapes) -> None:
        self._host = host
        self._skills = skills
        self._shapes = shapes
        self._lists: Lists | None = None
        self.changes = InMemorySubscriptionBus()

    def instructions(self) -> str | None:
        settings = self._host.config.settings.conversation
        # Those past the budget too: no search will bring them later.
        fitting, rest = source_sections(self._host.catalog.instructions(), settings)
        sections = [self._skills.instructions(), *fitting.values(), *rest.values()]
        return "\n\n".join(filter(None, sections)) or None

    async def lists(self) -> Lists:
        """The lists as they are once any reload is over, so that no tool is missing for it."""
        catalog, lifecycle = self._host.catalog, self._host.lifecycle
        await catalog.screened()
        while lifecycle.reloading:
            await lifecycle.reloading.wait()
            await catalog.screened()
        old = self._lists
        if old and (old.version == catalog.version or not lifecycle.open):
            return old
        known = old.tools if old else {}
        tools = {
            tool: known.get(tool) or self._shapes.declare(tool)
            for tool in (*catalog.tools(), *self._skills.tools())
        }
        self._lists = new = Lists(catalog.version, tools, self._skills.prompts())
        if old:
            # The request that found the change may be cancelled, and the others must still hear.
            await asyncio.shield(self._announce(old, new))
        return new

    async def follow(self) -> None:
        """Announce changes until cancelled."""
        stale = asyncio.Event()
        unsubscribe = self._host.subscribe(stale.set)
        try:
            while True:
                await self.lists()
                await stale.wait()
                stale.clear()
        finally:
            unsubscribe()

    async def _announce(self, old: Lists, new: Lists) -> None:
        if list(old.tools.values()) != list(new.tools.values()):
            await self.changes.publish(ToolsListChanged())
        if old.prompts != new.prompts:
            await self.changes.publish(PromptsListChanged())
