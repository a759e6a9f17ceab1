"""A conversation as an MCP client gets it, for a program that is itself an MCP server."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Unpack

from attrs import evolve, frozen

from hostkit.conversation.context import ModelContext
from hostkit.conversation.formats.mcp import call_result, cleaned, with_clean_marks
from hostkit.conversation.instructions import one_line
from hostkit.conversation.output_schemas import declaration_with_output, held_to_schema
from hostkit.errors import ErrorKind, ToolError
from hostkit.pipeline.access import Access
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

    _version: str
    _access: Callable[[], Access]
    _context: Callable[[], ModelContext]
    _catch_up: Callable[[], Awaitable[None]]
    _call: Callable[[str, RawArguments, Mapping[str, Any]], Awaitable[tuple[ToolResult, object]]]
    _start_command: Callable[[str, str, Mapping[str, Any]], Awaitable[str | ToolResult]]

    async def settled(self) -> None:
        """Wait until no reload is under way, so that none leaves a gap in the lists."""
        await self._catch_up()
        access = self._access()
        await access.view.screened()
        while reloading := access.reloading():
            await reloading.wait()
            await access.view.screened()

    def instructions(self) -> str:
        """The skills, and all that extensions say about their tools."""
        return self._context().instructions(past_budget=True)

    def tools(self) -> list[Json]:
        """The entries of `tools/list`. A tool that is not for models is marked as such."""
        view, any_structured = self._access().view, self._version >= _ANY_STRUCTURED

        def declared() -> list[Json]:
            tools = (*view.tools(), *self._skill_tools())
            entries = (declaration_with_output(tool, any_structured) for tool in tools)
            return [with_clean_marks(entry, self._access().secrets) for entry in entries]

        return list(view.kept((ClientView, "tools", any_structured), declared))

    def prompts(self) -> list[Json]:
        """The entries of `prompts/list`: one for each command."""
        view = self._access().view

        def declared() -> list[Json]:
            can_load = not view.hides(self._context().skills.load_skill)
            offers = ((command, view.command(command.name)) for command in view.commands())
            kinds = ((one, isinstance(offer and offer.item, Skill)) for one, offer in offers)
            return [_prompt(one, is_skill) for one, is_skill in kinds if can_load or not is_skill]

        return list(view.kept((ClientView, "prompts"), declared))

    async def call(
        self, name: str, arguments: RawArguments = None, **options: Unpack[CallOptions]
    ) -> Json:
        """The result of `tools/call`. Raises `ToolError` if there is no such tool."""
        result, _ = await self._call(name, arguments, {"by_user": True, **options})
        tool, any_structured = self._access().view.tool(name), self._version >= _ANY_STRUCTURED
        if tool:
            result = held_to_schema(result, tool, any_structured)
        elif result.error is ErrorKind.UNKNOWN_TOOL:
            raise ToolError(result.text, result.error)
        return call_result(result, any_structured=any_structured)

    async def prompt(
        self, name: str, arguments: Mapping[str, str] | None = None, **options: Unpack[CallOptions]
    ) -> Json:
        """The result of `prompts/get`. Raises `ToolError`."""
        result = await self._start_command(name, " ".join((arguments or {}).values()), options)
        blocks = call_result(ToolResult.of(result))["content"]
        return {"messages": [{"role": "user", "content": block} for block in blocks]}

    def cleaned(self, data: Any) -> Any:
        """A copy of JSON that a server wrote, such as a question, that is safe to pass on."""
        return cleaned(data, self._access().secrets)

    def _skill_tools(self) -> list[Tool]:
        context = self._context()
        if not context.view.skills():
            return []
        load, listed = context.skills.load_skill, context.skills.listed()
        tools = [load, context.skills.read_skill_file]
        if context.discovery.finds_skills:
            tools.append(evolve(context.discovery.tool, description=_FIND_SKILLS))
        elif listed:
            # A client reads the instructions once, if at all, but it follows the list of tools.
            names = ", ".join(one_line(skill.name) for skill in listed)
            tools[0] = evolve(load, description=f"{load.description} The skills: {names}.")
        return [tool for tool in tools if not context.view.hides(tool)]


def _prompt(command: Command, is_skill: bool) -> Json:
    """A command takes one text, so its prompt has one argument."""
    name, about = ("task", "What to use it for.") if is_skill else ("arguments", "Any text to add.")
    argument = {"name": name, "description": one_line(command.hint) or about, "required": False}
    description = one_line(command.description)
    return {"name": command.name, "description": description, "arguments": [argument]}
