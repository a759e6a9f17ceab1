"""Skills for a client: tools and instructions for its model, and prompts for its user."""

from collections.abc import Mapping

from attrs import evolve

from hostkit.conversation.discovery import SEARCH_SECONDS
from hostkit.conversation.formats.mcp import call_result
from hostkit.conversation.instructions import (
    one_line,
    skill_lines,
    skills_are_listed,
    skills_section,
)
from hostkit.conversation.meta import meta_tool, text
from hostkit.conversation.search import invocable_skills
from hostkit.conversation.skills import SkillTools
from hostkit.errors import ErrorKind, ToolError
from hostkit.host import Host
from hostkit.text import clip, suggest
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool

_FOUND = 10
_TASK = {"name": "task", "description": "What to use the skill for.", "required": False}


class Skills:
    """What a user starts is remembered only for `one_client`, so it opens nothing to others."""

    def __init__(self, host: Host, *, one_client: bool) -> None:
        self._host = host
        self._settings = host.config.settings.conversation
        self._one_client = one_client
        self._started: list[str] = []
        about = "Find skills: instructions for particular tasks. Read one with load_skill."
        query = {"query": text("The task, in a few words.")}
        self._search = evolve(
            meta_tool("search_tools", about, self._find, query), timeout=SEARCH_SECONDS
        )

    def tools(self) -> list[Tool]:
        """The tools to list beside the registry's."""
        if not self._host.catalog.skills():
            return []
        own = self._tools()
        load, listed = own.load_skill, own.listed()
        tools = [load, own.read_skill_file]
        if not skills_are_listed(listed, self._settings):
            tools.append(self._search)
        elif listed:
            # A client reads the instructions once, if at all, but it follows the list of tools.
            names = ", ".join(one_line(skill.name) for skill in listed)
            tools[0] = evolve(load, description=f"{load.description} The skills: {names}.")
        return [tool for tool in tools if not self._host.catalog.hides(tool)]

    def tool(self, name: str) -> Tool | None:
        """The one of those to run for a call."""
        match name:
            case "load_skill":
                return self._tools().load_skill
            case "read_skill_file":
                return self._tools().read_skill_file
            case "search_tools":
                return self._search
        return None

    def instructions(self) -> str:
        listed = invocable_skills(self._host.catalog) if self._loadable() else []
        return skills_section(listed, self._settings)

    def prompts(self) -> list[Json]:
        """The entries of `prompts/list`, which a client shows as commands."""
        skills = self._host.catalog.skills() if self._loadable() else ()
        return [
            {"name": skill.name, "description": one_line(skill.description), "arguments": [_TASK]}
            for skill in skills
        ]

    def starter(self, name: str) -> Tool:
        """`load_skill` for the user, who may also start a skill that is closed to the model."""
        skill = self._host.catalog.skill(name)
        if skill is None:
            shown = one_line(clip(self._host.config.secrets.mask(name), 100))
            hint = suggest(shown, (skill.name for skill in self._host.catalog.skills()))
            raise ToolError(f'There is no prompt "{shown}".{hint}', ErrorKind.INVALID_ARGUMENTS)
        own = self._tools()
        own.admit(skill)
        return own.load_skill

    def _tools(self) -> SkillTools:
        return SkillTools(self._host.catalog, self._started if self._one_client else [], [])

    def _loadable(self) -> bool:
        return not self._host.catalog.hides(self._tools().load_skill)

    async def _find(self, query: str) -> str:
        found = await self._host.searcher.skills(self._host.catalog, query, _FOUND)
        return skill_lines(found) or "No skills match. Try other words."


def prompt_result(skill: ToolResult, arguments: Mapping[str, str]) -> Json:
    """The result of `prompts/get`: the skill, and then what the user added."""
    blocks = call_result(skill)["content"]
    if added := "\n".join(f"{name}: {value}" for name, value in arguments.items() if value):
        blocks.append({"type": "text", "text": added})
    return {"messages": [{"role": "user", "content": block} for block in blocks]}
