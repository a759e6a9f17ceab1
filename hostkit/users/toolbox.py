"""What a host and each of its users can do, written once for both."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from attrs import evolve, frozen

from hostkit.config.settings import Style
from hostkit.errors import Diagnostic
from hostkit.lifecycle.extension import Status
from hostkit.lifecycle.info import ExtensionInfo
from hostkit.permissions.approvals import Approver, StoredApproval
from hostkit.permissions.decision import Decision
from hostkit.pipeline.access import Access
from hostkit.pipeline.pipeline import Pipeline
from hostkit.pipeline.request import Caller, CallOptions, Memory
from hostkit.text import visible
from hostkit.tools.arguments import RawArguments
from hostkit.tools.command import Agent, Command
from hostkit.tools.elicitation import Elicit
from hostkit.tools.result import ToolResult
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

if TYPE_CHECKING:
    from hostkit.conversation.conversation import Conversation
    from hostkit.conversation.search import Search
    from hostkit.mcp.handle import Server


@frozen
class HostParts:
    """The parts of a host that serve all of its users."""

    pipeline: Pipeline
    search: Callable[[], "Search"]
    # The host's event loop while it is open.
    loop: Callable[[], asyncio.AbstractEventLoop | None]


class Toolbox(ABC):
    """The tools, skills and commands of one user. A `Host` is the toolbox of its implicit user."""

    def __init__(self, parts: HostParts, approver: Approver | None, elicit: Elicit | None) -> None:
        self._parts = parts
        self.approver = approver
        self.elicit = elicit

    @abstractmethod
    def _caller(self, memory: Memory | None = None) -> Caller:
        """Who makes this toolbox's calls. A conversation passes its state as the `memory`."""

    @abstractmethod
    def server(self, name: str) -> "Server":
        """An MCP server's resources, prompts and login."""

    async def _catch_up(self) -> None:  # noqa: B027 (only a user can be behind)
        """Wait until the user's own extensions are up to date with the host's loads and reloads."""

    @property
    def _access(self) -> Access:
        return self._caller().access

    def tools(self) -> list[Tool]:
        """Every callable tool."""
        return list(self._access.view.tools())

    def tool(self, name: str) -> Tool | None:
        """The callable tool of this name, if there is one."""
        return self._access.view.tool(name)

    def skills(self) -> list[Skill]:
        """Every skill."""
        return list(self._access.view.skills())

    def commands(self) -> list[Command]:
        """Everything that a user can start with `/name`."""
        return list(self._access.view.commands())

    def agents(self) -> list[Agent]:
        """The agents that packages describe."""
        return list(self._access.view.agents())

    async def call(
        self, name: str, arguments: RawArguments = None, **options: Unpack[CallOptions]
    ) -> ToolResult:
        """Call a tool. Its failure is a result, not an exception."""
        request = self._caller().request(name, arguments, options)
        return (await self._parts.pipeline.run(request)).result  # type: ignore[return-value]

    async def check(
        self, name: str, arguments: RawArguments = None, *, context: Any = None
    ) -> Decision:
        """The permission decision for a call, without asking and without running the tool."""
        await self._catch_up()
        request = self._caller().request(name, arguments, {"context": context})
        return await self._parts.pipeline.check(request)

    async def search(self, query: str, limit: int = 5, *, source: str | None = None) -> list[Tool]:
        """The tools that best fit a query, best first."""
        await self._catch_up()
        return await self._parts.search().tools(self._access.model_view, query, limit, source)

    def conversation(
        self, *, style: Style | str | None = None, state: Mapping[str, Any] | None = None
    ) -> "Conversation":
        """A new conversation, or the one that `state` was saved from."""
        from hostkit.conversation.conversation import Conversation
        from hostkit.conversation.core import HostConnection

        parts = self._parts
        host = HostConnection(
            parts.pipeline, parts.search(), parts.loop, self._caller, self._catch_up
        )
        return Conversation(host, style=style, state=state)

    def status(self) -> dict[str, Status]:
        """Each extension's state and the reason for it, by id."""
        return {id: record.status for id, record in sorted(self._access.records().items())}

    def extensions(self) -> list[ExtensionInfo]:
        """Every extension, in the order of their ids."""
        return [ExtensionInfo.of(record) for _, record in sorted(self._access.records().items())]

    async def approvals(self) -> dict[str, StoredApproval]:
        """The approvals that were given for always, by key."""
        return await self._parts.pipeline.consent.approvals(self._access).all()

    async def revoke(self, keys: Iterable[str]) -> None:
        """Take back the approvals that have these keys."""
        await self._parts.pipeline.consent.approvals(self._access).revoke(keys)

    def _with_own_diagnostics(self, others: Iterable[Diagnostic]) -> list[Diagnostic]:
        access = self._access
        found = (*others, *access.view.diagnostics(), *access.rule_diagnostics())
        return [evolve(one, message=visible(access.secrets.mask(one.message))) for one in found]
