"""A conversation: what one chat sees of the host, and what it remembers."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from hostkit.catalog.catalog import Catalog
from hostkit.config.conversation import ConversationSettings, Style
from hostkit.conversation.discovery import Discovery
from hostkit.conversation.formats import format_named
from hostkit.conversation.formats.base import Format, Reply, Request
from hostkit.conversation.formats.dialect import with_own_names
from hostkit.conversation.instructions import skills_section, source_sections
from hostkit.conversation.menu import choose
from hostkit.conversation.meta import CALL_TOOL, unwrap
from hostkit.conversation.outputs import Outputs
from hostkit.conversation.search import Search
from hostkit.conversation.skills import SkillTools
from hostkit.conversation.state import State
from hostkit.conversation.turns import Turns
from hostkit.errors import Diagnostic, ErrorKind, Level, ToolError
from hostkit.permissions.approvals import Approver
from hostkit.pipeline.pipeline import Pipeline
from hostkit.tools.arguments import RawArguments
from hostkit.tools.context import OnProgress
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool

_Call = Callable[[str, RawArguments], Awaitable[ToolResult]]


class Conversation:
    """One chat's revealed tools, loaded skills, remembered approvals and oversized outputs."""

    def __init__(
        self,
        catalog: Catalog,
        pipeline: Pipeline,
        search: Search,
        settings: ConversationSettings,
        loop: Callable[[], asyncio.AbstractEventLoop | None],
        *,
        style: Style | str | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        self._catalog = catalog
        self._pipeline = pipeline
        self._settings = settings
        self._loop = loop
        self._state = State(style=settings.style) if state is None else State.restore(state)
        self._state.style = Style(style or self._state.style)
        self._discovery = Discovery(catalog, search, settings, self._state)
        self._skills = SkillTools(catalog, self._state.skills)
        self._outputs = Outputs(self._state, settings)
        own = (self._discovery.tool, self._outputs.tool)
        self._meta = {
            t.name: t for t in (*own, self._skills.load_skill, self._skills.read_skill_file)
        }
        self._left_out: dict[str, list[Tool]] = {}

    @property
    def style(self) -> Style:
        return self._state.style

    @property
    def loop(self) -> asyncio.AbstractEventLoop | None:
        """The event loop on which to use this conversation; none unless its host is open."""
        return self._loop()

    def state(self) -> dict[str, Any]:
        """A JSON-ready copy of the conversation, for `Host.conversation(state=...)`."""
        return self._state.save()

    def tools(self, limit: int = sys.maxsize) -> list[Tool]:
        """The menu as `Tool`s, for a framework that declares them itself. Run them with `call`."""
        return choose(self._catalog, self._state, self._meta_tools, limit)[0]

    def knows(self, name: str) -> bool:
        """Whether a call to this name is for the host, be the tool unlisted, denied or gone."""
        return name in self._meta or name in self._state.order or bool(self._catalog.offer(name))

    def is_read_only(self, name: str, arguments: RawArguments = None) -> bool:
        """Whether a call may overlap with others like it."""
        try:
            name, _ = self._inner(name, arguments)
        except ToolError:
            return False
        tool = self._meta.get(name) or self._catalog.tool(name)
        return tool is not None and tool.read_only

    def menu(self, format: str) -> list[Json]:
        """The provider's `tools` parameter. Ask for it again before each request."""
        provider = format_named(format)
        tools, self._left_out[format] = self._choose(provider)
        if not self._is_native(provider):
            return provider.menu(tools)
        listed = {tool.name for tool in tools}
        deferred = [tool for tool in self._catalog.tools() if tool.name not in listed]
        return provider.native_menu(tools, deferred, self._state.referenced)

    def instructions(self) -> str:
        """Text for the system prompt: the skills, and what servers say about their tools."""
        sources, _ = source_sections(self._catalog.instructions(), self._settings)
        skills = skills_section(self._skills.listed(), self._settings)
        return "\n\n".join(filter(None, [skills, *sources.values()]))

    def diagnostics(self) -> list[Diagnostic]:
        """The resident tools that the latest menu in each format had no room for."""
        return [
            Diagnostic(
                tool.source,
                Level.WARNING,
                f'"{tool.name}" is not in the {format} menu, which holds at most '
                f"{format_named(format).max_tools} tools. A model can still find it by search.",
            )
            for format, tools in self._left_out.items()
            for tool in tools
        ]

    async def call(
        self,
        name: str,
        arguments: RawArguments = None,
        *,
        approved: bool = False,
        context: Any = None,
        on_progress: OnProgress | None = None,
        approver: Approver | None = None,
    ) -> ToolResult:
        """`Host.call` with the meta tools, this chat's approvals and the output cap."""
        result = await self._uncapped(
            name,
            arguments,
            approved=approved,
            context=context,
            on_progress=on_progress,
            approver=approver,
        )
        return self._outputs.cap(result)

    async def use_skill(self, name: str) -> ToolResult:
        """Load a skill because the user asked, even one with `disable-model-invocation`."""
        if skill := self._catalog.skill(name):
            self._skills.admit(skill)
        return await self.call("load_skill", {"name": name})

    async def run(
        self,
        format: str,
        tool_calls: Iterable[Any] | None,
        *,
        context: Any = None,
        on_progress: OnProgress | None = None,
        approver: Approver | None = None,
    ) -> list[Json]:
        """Run one turn's calls and return the messages that answer them: none, if there are none.

        Neighbouring calls to read-only tools run at once, and every other call in its turn.
        """
        provider = format_named(format)
        requests = provider.requests(tool_calls)
        call = partial(self._uncapped, context=context, on_progress=on_progress, approver=approver)
        answer = partial(self._answer, provider, call, Turns())
        if len(requests) < 2:  # A task would cost more than a quick tool does.
            return provider.messages([await answer(requests[0])]) if requests else []
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(answer(request)) for request in requests]
        return provider.messages([task.result() for task in tasks])

    async def _uncapped(self, name: str, arguments: RawArguments, **options: Any) -> ToolResult:
        try:
            name, arguments = self._inner(name, arguments)
        except ToolError as error:
            return ToolResult.failure(error.kind, str(error))
        if offer := self._catalog.offer(name):
            arguments = with_own_names(offer.item, arguments)
        result = await self._pipeline.call(
            self._meta.get(name, name), arguments, remembered=self._state.approvals, **options
        )
        if result.error is not ErrorKind.DENIED and (tool := self._catalog.tool(name)):
            self._state.touch(tool.name)
        return result

    async def _answer(self, provider: Format, call: _Call, turns: Turns, request: Request) -> Reply:
        name, arguments = request.name, request.arguments
        read_only = self.is_read_only(name, arguments)
        result = await turns.take(partial(call, name, arguments), read_only=read_only)
        searched = name == "search_tools" and result.ok and self._is_native(provider)
        if found := self._refer(provider, result) if searched else []:
            result = ToolResult(result.content[1:])
        return Reply(request, self._outputs.cap(result), found)

    def _refer(self, provider: Format, result: ToolResult) -> list[Tool]:
        """The tools in a search's result that the provider has yet to load."""
        names = result.structured.get("tools", ()) if isinstance(result.structured, dict) else ()
        listed = {tool.name for tool in self._choose(provider)[0]}
        found = [
            tool for name in names if name not in listed and (tool := self._catalog.tool(name))
        ]
        if provider.needs_declarations:
            self._state.referenced |= {tool.name: provider.declare(tool) for tool in found}
        return found

    def _choose(self, provider: Format) -> tuple[list[Tool], list[Tool]]:
        return choose(
            self._catalog, self._state, self._meta_tools, provider.max_tools, defers=provider.defers
        )

    def _meta_tools(self, unlisted: Sequence[Tool]) -> list[Tool]:
        proxied = self.style is Style.PROXY
        tools = []
        # Anthropic refuses a menu in which every tool is deferred, as it could be after an unload.
        if proxied or unlisted or self._state.referenced or self._discovery.finds_skills:
            tools.append(self._discovery.offering(unlisted))
        if proxied:
            tools.append(CALL_TOOL)
        tools += self._skills.tools()
        if self._state.outputs and not proxied:
            tools.append(self._outputs.tool)
        return [tool for tool in tools if tool is CALL_TOOL or not self._pipeline.hides(tool)]

    def _is_native(self, provider: Format) -> bool:
        return self.style is Style.NATIVE and provider.defers

    def _inner(self, name: str, arguments: RawArguments) -> tuple[str, RawArguments]:
        """The call that a proxy call stands for, which is all that rules and hooks see."""
        proxied = name == CALL_TOOL.name and self.style is Style.PROXY
        return unwrap(arguments) if proxied else (name, arguments)
