"""Listing what an idle extension offers, while none of its code is running."""

from collections.abc import Awaitable, Callable

from attrs import evolve

from hostkit.catalog.catalog import Catalog, Owner
from hostkit.errors import ErrorKind, ToolError
from hostkit.lifecycle.extension import Contributions, Extension, Kind
from hostkit.lifecycle.scope import namespace_of
from hostkit.runtime.resources import Undo


class Standby:
    """Offers that stand in for an extension's own. Using one calls `wake`, which replaces them."""

    def __init__(
        self,
        extension: Extension,
        contributions: Contributions,
        catalog: Catalog,
        wake: Callable[[], Awaitable[None]],
    ) -> None:
        self.requires = contributions.requires
        self.about = contributions.about
        self.has_hooks = contributions.has_hooks
        self.wake = wake
        self._undo: list[Undo] = []
        pending = [(extension.id, contributions)]
        try:
            for id, listed in pending:
                pending += listed.children.items()
                # It outranks the running extension, so that its tools never drop off the list.
                rank = (int(extension.origin), id, 0)
                owner = Owner(id, rank, namespace_of(id), pinned=Kind.of(id) is Kind.MCP)
                owner.screen, owner.serving, owner.wake = extension.screen, True, wake
                self._offer(catalog, owner, listed)
        except BaseException:
            self.withdraw()
            raise

    def withdraw(self) -> None:
        while self._undo:
            self._undo.pop()()

    def _offer(self, catalog: Catalog, owner: Owner, listed: Contributions) -> None:
        # The copies hold none of the extension's objects, so that those can be freed.
        tools = [evolve(tool, handler=_not_running, convert=dict) for tool in listed.tools]
        commands = [evolve(command, expand=_not_running) for command in listed.commands]
        self._undo.append(catalog.add_tools(owner, tools, listed_only=True))
        self._undo.append(catalog.add_skills(owner, listed.skills))
        self._undo.append(catalog.add_for_users(owner, [*commands, *listed.agents]))
        self._undo += [catalog.add_instructions(owner, text) for text in listed.instructions]


def _not_running(*_: object, **__: object) -> str:
    raise ToolError("Its extension is idle. Use it through the host.", ErrorKind.UNAVAILABLE)
