"""Which tools a model is shown, and in what order."""

from collections.abc import Sequence

from hostkit.config.settings import Style
from hostkit.conversation.core import Core
from hostkit.conversation.discovery import CALL_TOOL, MAX_RESULTS, finds_skills, search_tool_for
from hostkit.conversation.formats.base import Format, Reply, Request
from hostkit.conversation.outputs import READ_OUTPUT, capped
from hostkit.conversation.search import invocable_skills
from hostkit.conversation.skills import LOAD_SKILL, READ_SKILL_FILE
from hostkit.tools.result import ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


def choose(core: Core, limit: int, *, native: bool = False) -> tuple[list[Tool], list[Tool]]:
    """The menu, and the resident tools for which the provider's `limit` leaves no room.

    Tools keep the order in which they first appeared, so each menu starts with the last one.
    With `native`, the provider loads found tools by itself.
    """
    view, state = core.view, core.state
    everything = view.tools()
    resident = [tool for tool in everything if not tool.deferred]
    reveals = not native and state.style is not Style.PROXY
    found = [tool for name in state.found if (tool := view.tool(name))] if reveals else []
    meta = _meta_tools(core, [tool for tool in everything if tool.deferred])
    # The newest finds outrank resident tools, or a full menu would make search useless.
    newest_first = found[::-1]
    ranked = _by_name([*newest_first[: min(MAX_RESULTS, limit // 2)], *resident, *newest_first])
    if any(not tool.deferred for tool in list(ranked.values())[limit - len(meta) :]):
        meta = _meta_tools(core, everything)
    chosen = dict(list((_by_name(meta) | ranked).items())[:limit])
    arrivals = [tool.name for tool in (*resident, *meta, *found) if tool.name in chosen]
    state.order = list(dict.fromkeys(state.order + arrivals))
    menu = [chosen[name] for name in state.order if name in chosen]
    return menu, [tool for tool in resident if tool.name not in chosen]


def provider_menu(core: Core, provider: Format) -> tuple[list[Json], list[Tool]]:
    """As `choose`, with the menu in a provider's format."""
    native = _is_native(core, provider)
    tools, left_out = choose(core, provider.max_tools, native=native)
    if not native:
        return provider.menu(tools), left_out
    listed = {tool.name for tool in tools}
    deferred = [tool for tool in core.view.tools() if tool.name not in listed]
    return provider.native_menu(tools, deferred, core.state.referenced), left_out


def reply(core: Core, provider: Format, request: Request, result: ToolResult) -> Reply:
    """A result as the model gets it: capped, and naming any tools for the provider to load."""
    searched = request.name == "search_tools" and result.ok and _is_native(core, provider)
    if found := _tools_to_load(core, provider, result) if searched else []:
        result = ToolResult(result.content[1:])
    return Reply(request, capped(core, result, for_client=provider.is_for_client), found)


def _tools_to_load(core: Core, provider: Format, result: ToolResult) -> list[Tool]:
    """The tools in a search's result that are not on the provider's menu."""
    names = result.structured.get("tools", ()) if isinstance(result.structured, dict) else ()
    listed = _by_name(choose(core, provider.max_tools, native=True)[0])
    found = [tool for name in names if name not in listed and (tool := core.view.tool(name))]
    if provider.needs_declarations:
        core.state.referenced |= {tool.name: provider.declare(tool) for tool in found}
    return found


def _meta_tools(core: Core, unlisted: Sequence[Tool]) -> list[Tool]:
    """The meta tools that have something to do."""
    view, state = core.view, core.state
    proxied = state.style is Style.PROXY
    tools = []
    # Anthropic refuses a menu in which every tool is deferred, as it could be after an unload.
    if proxied or unlisted or state.referenced or finds_skills(core):
        tools.append(search_tool_for(core, unlisted))
    if proxied:
        tools.append(CALL_TOOL)
    if invocable_skills(view) or any(map(view.skill, state.skills)):
        tools += [LOAD_SKILL, READ_SKILL_FILE]
    if state.outputs and not proxied:
        tools.append(READ_OUTPUT)
    return [tool for tool in tools if tool is CALL_TOOL or not view.hides(tool)]


def _is_native(core: Core, provider: Format) -> bool:
    return core.state.style is Style.NATIVE and provider.defers


def _by_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    return {tool.name: tool for tool in tools}
