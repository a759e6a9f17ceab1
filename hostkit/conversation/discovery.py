"""`search_tools`, with which a model finds the tools and skills that it was not shown."""

import json
from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from hostkit.catalog.view import View
from hostkit.config.settings import ConversationSettings, Style
from hostkit.conversation.instructions import (
    one_line,
    skill_lines,
    skills_are_listed,
    source_sections,
)
from hostkit.conversation.meta import meta_tool, text
from hostkit.conversation.search import Search, invocable_skills, source_label
from hostkit.conversation.state import ConversationState
from hostkit.errors import ErrorKind, ToolError
from hostkit.text import clip, suggest
from hostkit.tools.result import TextBlock, ToolResult
from hostkit.tools.tool import Tool

MAX_RESULTS = 20
# The first semantic search may download a model and embed every tool.
SEARCH_SECONDS = 600


class Discovery:
    """One conversation's search tool."""

    def __init__(
        self, view: View, search: Search, settings: ConversationSettings, state: ConversationState
    ) -> None:
        self._view = view
        self._search = search
        self._settings = settings
        self._state = state
        tool = meta_tool(
            "search_tools",
            "Find tools that are not listed yet. Search before you decide that a task cannot be "
            "done, once for each thing that you need.",
            self._find,
            {"query": text("What the tool should do, in a few words, or its name.")},
            {
                "source": text("Search only this source."),
                "limit": {"type": "integer", "minimum": 1, "maximum": MAX_RESULTS, "default": 5},
            },
        )
        self.tool = evolve(tool, timeout=SEARCH_SECONDS)

    @property
    def finds_skills(self) -> bool:
        return not skills_are_listed(invocable_skills(self._view), self._settings)

    def described_for(self, unlisted: Sequence[Tool]) -> Tool:
        """The tool, with a description that says what there is to find."""
        skills = "It also finds skills." if self.finds_skills else ""
        parts = (self.tool.description, skills, _sources(unlisted, self._settings.sources_budget))
        return evolve(self.tool, description=" ".join(filter(None, parts)))

    async def _find(self, query: str, source: str | None = None, limit: int = 5) -> ToolResult:
        if source:
            self._check(source)
        tools = await self._search.tools(self._view, query, int(limit), source)
        skills = (
            await self._search.skills(self._view, query, int(limit)) if self.finds_skills else []
        )
        for tool in tools:
            self._state.touch(tool.name)
        nothing = "No tools match." if skills else "No tools match. Try other words."
        texts = [self._describe(tools) if tools else nothing, *self._held_back_instructions(tools)]
        if skills:
            texts.append(f"Skills, for load_skill:\n{skill_lines(skills)}")
        return ToolResult(tuple(map(TextBlock, texts)), {"tools": [tool.name for tool in tools]})

    def _check(self, source: str) -> None:
        ids = {tool.source.casefold() for tool in self._view.tools()}
        labels = set(map(source_label, ids))
        if source.casefold() not in ids | labels:
            shown = one_line(clip(source, 100))
            message = f'There is no source "{shown}".{suggest(shown, labels)} Or leave source out.'
            raise ToolError(message, ErrorKind.INVALID_ARGUMENTS)

    def _describe(self, tools: Sequence[Tool]) -> str:
        if self._state.style is Style.PROXY:
            return "\n".join(["Run these tools with call_tool:", *map(_definition, tools)])
        lines = (f"- {tool.name}: {clip(one_line(tool.description), 200)}" for tool in tools)
        return "\n".join(["You can now call these tools:", *lines])

    def _held_back_instructions(self, tools: Sequence[Tool]) -> list[str]:
        """Instructions that had no room in the system prompt go out once, with their tools."""
        _, waiting = source_sections(self._view.instructions(), self._settings)
        sources = dict.fromkeys(tool.source for tool in tools)
        due = [name for name in sources if name in waiting and name not in self._state.briefed]
        self._state.briefed += due
        return [waiting[source] for source in due]


def _definition(tool: Tool) -> str:
    definition = {"name": tool.name, "description": tool.description, "schema": tool.input_schema}
    return json.dumps(definition, ensure_ascii=False, separators=(",", ":"))


def _sources(tools: Sequence[Tool], budget: int) -> str:
    """Name the largest sources that fit. Counts change often, and would spoil a prompt cache."""
    sizes = Counter[str]()
    for source, size in Counter([tool.source for tool in tools]).items():
        sizes[source_label(source)] += size
    named = []
    for label in sorted(sizes, key=lambda label: (-sizes[label], label)):
        budget -= len(shown := one_line(label)) + len(", ")
        if budget >= 0:
            named.append(shown)
    more = [f"and {len(sizes) - len(named)} more"] if len(named) < len(sizes) else []
    return f"Sources: {', '.join(sorted(named) + more)}." if sizes else ""
