"""`search_tools` and `call_tool`, with which a model finds and runs what it was not shown."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from attrs import evolve

from hostkit.config.settings import Style
from hostkit.conversation.core import Core
from hostkit.conversation.instructions import (
    one_line,
    skill_lines,
    skills_are_listed,
    source_sections,
)
from hostkit.conversation.meta import meta_tool, text
from hostkit.conversation.search import invocable_skills, source_label
from hostkit.errors import ErrorKind, ToolError
from hostkit.text import clip, suggest
from hostkit.tools.arguments import RawArguments, accept
from hostkit.tools.result import TextBlock, ToolResult
from hostkit.tools.tool import Tool

MAX_RESULTS = 20
# The first semantic search may download a model and embed every tool.
SEARCH_SECONDS = 600


async def _find(core: Core, query: str, source: str | None = None, limit: int = 5) -> ToolResult:
    search, view = core.host.search, core.view
    if source:
        _check_source(source, view.tools())
    tools = await search.tools(view, query, int(limit), source)
    skills = await search.skills(view, query, int(limit)) if finds_skills(core) else []
    for tool in tools:
        core.state.touch(tool.name)
    nothing = "No tools match." if skills else "No tools match. Try other words."
    texts = [_listing(tools, core.state.style) if tools else nothing, *_briefings(core, tools)]
    if skills:
        texts.append(f"Skills, for load_skill:\n{skill_lines(skills)}")
    return ToolResult(tuple(map(TextBlock, texts)), {"tools": [tool.name for tool in tools]})


def unwrapped(core: Core, name: str, arguments: RawArguments) -> tuple[str, RawArguments]:
    """For `call_tool`, the call inside it, which is the only one that rules and hooks see."""
    if name != "call_tool" or core.state.style is not Style.PROXY:
        return name, arguments
    outer, _ = accept(CALL_TOOL.schema, arguments)
    return outer["name"], outer.get("arguments")


SEARCH_TOOLS = meta_tool(
    "search_tools",
    "Find tools that are not listed yet. Search before you decide that a task cannot be done, "
    "once for each thing that you need.",
    _find,
    {"query": text("What the tool should do, in a few words, or its name.")},
    {
        "source": text("Search only this source."),
        "limit": {"type": "integer", "minimum": 1, "maximum": MAX_RESULTS, "default": 5},
    },
    timeout=SEARCH_SECONDS,
)
CALL_TOOL = meta_tool(
    "call_tool",
    "Run a tool that search_tools found.",
    unwrapped,
    {"name": text("The tool's name.")},
    {"arguments": {"type": "object", "additionalProperties": True}},
    read_only=False,
)


def finds_skills(core: Core) -> bool:
    """Whether there are too many skills to list, so that they are left to search."""
    return not skills_are_listed(invocable_skills(core.view), core.settings)


def search_tool_for(core: Core, unlisted: Sequence[Tool]) -> Tool:
    """`search_tools`, with a description that says what there is to find."""
    skills = "It also finds skills." if finds_skills(core) else ""
    parts = (SEARCH_TOOLS.description, skills, _sources(unlisted, core.settings.sources_budget))
    return _described(" ".join(filter(None, parts)))


@lru_cache(maxsize=64)  # Each new `Tool` has its rules matched and its schema adapted again.
def _described(description: str) -> Tool:
    return evolve(SEARCH_TOOLS, description=description)


def _check_source(source: str, tools: Sequence[Tool]) -> None:
    ids = {tool.source.casefold() for tool in tools}
    labels = set(map(source_label, ids))
    if source.casefold() not in ids | labels:
        shown = one_line(clip(source, 100))
        message = f'There is no source "{shown}".{suggest(shown, labels)} Or leave source out.'
        raise ToolError(message, ErrorKind.INVALID_ARGUMENTS)


def _listing(tools: Sequence[Tool], style: Style) -> str:
    if style is Style.PROXY:
        return "\n".join(["Run these tools with call_tool:", *map(_definition, tools)])
    lines = (f"- {tool.name}: {clip(one_line(tool.description), 200)}" for tool in tools)
    return "\n".join(["You can now call these tools:", *lines])


def _briefings(core: Core, tools: Sequence[Tool]) -> list[str]:
    """Instructions that had no room in the system prompt go out once, with their tools."""
    _, waiting = source_sections(core.view.instructions(), core.settings)
    sources = dict.fromkeys(tool.source for tool in tools)
    due = [name for name in sources if name in waiting and name not in core.state.briefed]
    core.state.briefed += due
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
