"""What goes into one conversation's context: its menu, its meta tools and its instructions."""

from collections.abc import Sequence
from functools import cached_property

from hostkit.catalog.view import View
from hostkit.config.settings import ConversationSettings, Style
from hostkit.conversation.discovery import Discovery
from hostkit.conversation.formats.base import Format, Reply, Request
from hostkit.conversation.instructions import skills_section, source_sections
from hostkit.conversation.menu import choose
from hostkit.conversation.meta import CALL_TOOL, unwrap
from hostkit.conversation.outputs import Outputs
from hostkit.conversation.search import Search
from hostkit.conversation.skills import SkillTools
from hostkit.conversation.state import ConversationState
from hostkit.tools.arguments import RawArguments
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


class ModelContext:
    """One conversation's menu, meta tools and instructions, under one view and one config.

    All that it remembers is in `state`. Its parts are made on first use.
    """

    def __init__(
        self, view: View, settings: ConversationSettings, search: Search, state: ConversationState
    ) -> None:
        self._state = state
        self._search = search
        self.view = view
        self.settings = settings

    @cached_property
    def discovery(self) -> Discovery:
        return Discovery(self.view, self._search, self.settings, self._state)

    @cached_property
    def skills(self) -> SkillTools:
        return SkillTools(self.view, self._state.skills, self._state.untrusted)

    @cached_property
    def outputs(self) -> Outputs:
        return Outputs(self._state, self.settings)

    def meta_tool(self, name: str) -> Tool | None:
        """The meta tool that a call to this name runs, if there is one."""
        match name:
            case "search_tools":
                return self.discovery.tool
            case "load_skill":
                return self.skills.load_skill
            case "read_skill_file":
                return self.skills.read_skill_file
            case "read_output":
                return self.outputs.tool
        return None

    def choose(self, limit: int, *, defers: bool = False) -> tuple[list[Tool], list[Tool]]:
        """The menu, and the resident tools for which the limit leaves no room."""
        return choose(self.view, self._state, self._meta_tools, limit, defers=defers)

    def menu(self, provider: Format) -> tuple[list[Json], list[Tool]]:
        tools, left_out = self.choose(provider.max_tools, defers=provider.defers)
        if not self._is_native(provider):
            return provider.menu(tools), left_out
        listed = {tool.name for tool in tools}
        deferred = [tool for tool in self.view.tools() if tool.name not in listed]
        return provider.native_menu(tools, deferred, self._state.referenced), left_out

    def instructions(self, *, past_budget: bool = False) -> str:
        """`past_budget` adds the texts that would otherwise go out with a search's result."""
        sources, rest = source_sections(self.view.instructions(), self.settings)
        can_load = self.view.skills() and not self.view.hides(self.skills.load_skill)
        skills = skills_section(self.skills.listed(), self.settings) if can_load else ""
        sections = [skills, *sources.values()]
        return "\n\n".join(filter(None, [*sections, *(rest.values() if past_budget else ())]))

    def unwrapped(self, name: str, arguments: RawArguments) -> tuple[str, RawArguments]:
        """For `call_tool`, the call inside it, which is the only one that rules and hooks see."""
        proxied = name == CALL_TOOL.name and self._state.style is Style.PROXY
        return unwrap(arguments) if proxied else (name, arguments)

    def reply(self, provider: Format, request: Request, result: ToolResult) -> Reply:
        """A result as the model gets it: capped, and naming any tools for the provider to load."""
        searched = request.name == "search_tools" and result.ok and self._is_native(provider)
        if found := self._tools_to_load(provider, result) if searched else []:
            result = ToolResult(result.content[1:])
        return Reply(request, self.outputs.cap(result, for_client=provider.is_for_client), found)

    def _tools_to_load(self, provider: Format, result: ToolResult) -> list[Tool]:
        """The tools in a search's result that the provider has yet to load."""
        names = result.structured.get("tools", ()) if isinstance(result.structured, dict) else ()
        listed = {t.name for t in self.choose(provider.max_tools, defers=provider.defers)[0]}
        found = [tool for name in names if name not in listed and (tool := self.view.tool(name))]
        if provider.needs_declarations:
            self._state.referenced |= {tool.name: provider.declare(tool) for tool in found}
        return found

    def _meta_tools(self, unlisted: Sequence[Tool]) -> list[Tool]:
        proxied = self._state.style is Style.PROXY
        tools = []
        # Anthropic refuses a menu in which every tool is deferred, as it could be after an unload.
        if proxied or unlisted or self._state.referenced or self.discovery.finds_skills:
            tools.append(self.discovery.described_for(unlisted))
        if proxied:
            tools.append(CALL_TOOL)
        tools += self.skills.tools()
        if self._state.outputs and not proxied:
            tools.append(self.outputs.tool)
        return [tool for tool in tools if tool is CALL_TOOL or not self.view.hides(tool)]

    def _is_native(self, provider: Format) -> bool:
        return self._state.style is Style.NATIVE and provider.defers
