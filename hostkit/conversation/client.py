"""A conversation as an MCP client gets it, for a program that is itself an MCP server."""

from collections.abc import Mapping
from typing import Any, Unpack

from attrs import evolve, frozen

from hostkit.conversation import calls
from hostkit.conversation.commands import start_command
from hostkit.conversation.core import Core
from hostkit.conversation.discovery import SEARCH_TOOLS, finds_skills
from hostkit.conversation.formats.mcp import call_result, cleaned, with_clean_marks
from hostkit.conversation.instructions import instructions, one_line
from hostkit.conversation.output_schemas import declaration_with_output, held_to_schema
from hostkit.conversation.search import invocable_skills
from hostkit.conversation.skills import LOAD_SKILL, READ_SKILL_FILE
from hostkit.errors import ErrorKind, ToolError
from hostkit.pipeline.request import CallOptions
from hostkit.tools.arguments import RawArguments
from hostkit.tools.command import Command
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

# From this protocol version on, structured output may be any JSON value, not just an object.
_ANY_STRUCTURED = "2026-07-28"
_FIND_SKILLS = "Find skills: instructions for particular tasks. Read one with load_skill."


@frozen
class ClientView:
    """Every tool and whole results, in MCP's JSON. A client defers tools and caps output itself.

    The entries of its lists are shared between conversations, so do not change them.
    """

    _core: Core
    _version: str

    async def settled(self) -> None:
        """Wait until no reload is under way, so that none leaves a gap in the lists."""
        await self._core.host.catch_up()
        access = self._core.access
        await access.view.screened()
        while reloading := access.reloading():
            await reloading.wait()
            await access.view.screened()

    def instructions(self) -> str:
        """The skills, and all that extensions say about their tools."""
        return instructions(self._core, past_budget=True)

    def tools(self) -> list[Json]:
        """The entries of `tools/list`. A tool that is not for models is marked as such."""
        view, any_structured = self._core.access.view, self._version >= _ANY_STRUCTURED

        def declared() -> list[Json]:
            tools = (*view.tools(), *self._skill_tools())
            entries = (declaration_with_output(tool, any_structured) for tool in tools)
            return [with_clean_marks(entry, self._core.access.secrets) for entry in entries]

        return list(view.kept((ClientView, "tools", any_structured), declared))

    def prompts(self) -> list[Json]:
        """The entries of `prompts/list`: one for each command."""
        view = self._core.access.view

        def declared() -> list[Json]:
            offers = [(command, view.command(command.name)) for command in view.commands()]
            kinds = [(one, isinstance(offer and offer.item, Skill)) for one, offer in offers]
            can_load = not view.hides(LOAD_SKILL)
            return [_prompt(one, is_skill) for one, is_skill in kinds if can_load or not is_skill]

        return list(view.kept((ClientView, "prompts"), declared))

    async def call(
        self, name: str, arguments: RawArguments = None, **options: Unpack[CallOptions]
    ) -> Json:
        """The result of `tools/call`. Raises `ToolError` if there is no such tool."""
        result, _ = await calls.call(self._core, name, arguments, {"by_user": True, **options})
        tool, any_structured = self._core.access.view.tool(name), self._version >= _ANY_STRUCTURED
        if tool:
            result = held_to_schema(result, tool, any_structured)
        elif result.error is ErrorKind.UNKNOWN_TOOL:
            raise ToolError(result.text, result.error)
        return call_result(result, any_structured=any_structured)

    async def prompt(
        self, name: str, arguments: Mapping[str, str] | None = None, **options: Unpack[CallOptions]
    ) -> Json:
        """The result of `prompts/get`. Raises `ToolError`."""
        text = " ".join((arguments or {}).values())
        result = await start_command(self._core, name, text, options)
        blocks = call_result(ToolResult.of(result))["content"]
        return {"messages": [{"role": "user", "content": block} for block in blocks]}

    def cleaned(self, data: Any) -> Any:
        """A copy of JSON that a server wrote, such as a question, that is safe to pass on."""
        return cleaned(data, self._core.access.secrets)

    def _skill_tools(self) -> list[Tool]:
        view = self._core.view
        tools = [LOAD_SKILL, READ_SKILL_FILE] if view.skills() else []
        if finds_skills(self._core):
            tools.append(evolve(SEARCH_TOOLS, description=_FIND_SKILLS))
        elif names := ", ".join(one_line(skill.name) for skill in invocable_skills(view)):
            # A client reads the instructions once, if at all, but it follows the list of tools.
            description = f"{LOAD_SKILL.description} The skills: {names}."
            tools[0] = evolve(LOAD_SKILL, description=description)
        return [tool for tool in tools if not view.hides(tool)]


def _prompt(command: Command, is_skill: bool) -> Json:
    """A command takes one text, so its prompt has one argument."""
    name, about = ("task", "What to use it for.") if is_skill else ("arguments", "Any text to add.")
    argument = {"name": name, "description": one_line(command.hint) or about, "required": False}
    description = one_line(command.description)
    return {"name": command.name, "description": description, "arguments": [argument]}
