"""Finding the tool behind a name, waiting for it if it is on its way."""

from collections.abc import Callable

from hostkit.catalog import names
from hostkit.catalog.catalog import Offer
from hostkit.errors import ErrorKind, ToolError
from hostkit.lifecycle.lifecycle import Lifecycle
from hostkit.lifecycle.record import Record
from hostkit.text import clip, suggest, visible
from hostkit.tools.tool import Tool


class Admission:
    """Decides whether a call can begin."""

    def __init__(self, lifecycle: Lifecycle, hides: Callable[[Tool], bool]) -> None:
        self._lifecycle = lifecycle
        self._catalog = lifecycle.catalog
        self._hides = hides

    def at_once(self, name: str) -> Offer[Tool] | None:
        """The offer, if nothing has to be waited for or explained."""
        offer = self._catalog.offer(name)
        if offer and not offer.owner.wake and self._lifecycle.open and self.guarded():
            return offer if self._catalog.cleared(offer) else None
        return None

    async def find(self, name: str) -> Offer[Tool]:
        """Wait for a reload, a server or a screen. Raises `ToolError` if there is no way in."""
        while True:
            await self.enter(after_any_reload=True)
            offer, record = self._catalog.offer(name), self._owner(name)
            scope = offer.owner if offer else record and record.scope
            # A tool that is denied outright is no reason to start its server.
            if scope and scope.serving and scope.wake and not (offer and self._hides(offer.item)):
                await scope.wake()
            await self._catalog.screened()
            if not self._lifecycle.reloading or self._lifecycle.inside_transition():
                break
        await self.enter()
        offer = self._catalog.offer(name)
        if offer and self._catalog.cleared(offer):
            return offer
        if offer and offer.withheld:
            # The reason quotes the very text that the model must not see.
            raise ToolError(
                f"{name} is withheld until the user has reviewed it (hostkit doctor says why).",
                ErrorKind.DENIED,
            )
        raise self._unknown(name)

    async def enter(self, *, after_any_reload: bool = False) -> None:
        """Wait while guards reload, and refuse while the host is closed or unguarded."""
        await self.guards(after_any_reload=after_any_reload)
        if not self._lifecycle.open:
            raise ToolError("The host is not open, so no tool can run.", ErrorKind.UNAVAILABLE)

    async def guards(self, *, after_any_reload: bool = False) -> None:
        """Wait until `guarded`, or deny."""
        lifecycle = self._lifecycle
        while lifecycle.reloading and (after_any_reload or not self.guarded()):
            if lifecycle.inside_transition():
                break
            await lifecycle.reloading.wait()
        if lifecycle.open and not self.guarded():
            down = [record for record in lifecycle.vital if not record.serving]
            cause = f'the required plugin "{down[0].id}" is not active' if down else "guards reload"
            raise ToolError(f"No tool can run while {cause}. Tell the user.", ErrorKind.DENIED)

    def guarded(self) -> bool:
        """Whether every guard that should see a call is in place."""
        vital = self._lifecycle.vital
        return not self._lifecycle.hooks.pause and (not vital or all(r.serving for r in vital))

    def _owner(self, name: str) -> Record | None:
        for record in self._lifecycle.records().values():
            namespace = record.scope.namespace if record.scope else tuple(record.id.split(":", 1))
            if namespace and names.belongs(names.prefix(namespace), name):
                return record
        return None

    def _unknown(self, name: str) -> ToolError:
        name = clip(visible(self._lifecycle.config.secrets.mask(name)), 2 * names.MAX_NAME)
        record = self._owner(name)
        if record and not record.serving:
            status = record.status
            hint = f" {record.extension.label} is not active: "
            hint += status.reason or f"it is {status.state}."
        else:
            hint = suggest(name, (tool.name for tool in self._catalog.tools()))
        return ToolError(f'There is no tool "{name}".{hint}', ErrorKind.UNKNOWN_TOOL)
