"""Which tools a model is shown, and in what order."""

from collections.abc import Callable, Sequence

from hostkit.catalog.view import View
from hostkit.config.settings import Style
from hostkit.conversation.discovery import MAX_RESULTS
from hostkit.conversation.state import ConversationState
from hostkit.tools.tool import Tool

MetaTools = Callable[[Sequence[Tool]], list[Tool]]
"""Given the tools that are not listed, the meta tools that have something to do."""


def choose(
    view: View, state: ConversationState, meta_tools: MetaTools, limit: int, *, defers: bool = False
) -> tuple[list[Tool], list[Tool]]:
    """The menu, and the resident tools for which the provider's `limit` leaves no room.

    Tools keep the order in which they first appeared, so each menu starts with the last one.
    `defers` says that the provider can load found tools by itself.
    """
    everything = view.tools()
    resident = [tool for tool in everything if not tool.deferred]
    reveals = state.style is Style.REVEAL or (state.style is Style.NATIVE and not defers)
    found = [tool for name in state.found if (tool := view.tool(name))] if reveals else []
    meta = meta_tools([tool for tool in everything if tool.deferred])
    # The newest finds outrank resident tools, or a full menu would make search useless.
    newest_first = found[::-1]
    ranked = _by_name([*newest_first[: min(MAX_RESULTS, limit // 2)], *resident, *newest_first])
    if any(not tool.deferred for tool in list(ranked.values())[limit - len(meta) :]):
        meta = meta_tools(everything)
    chosen = dict(list((_by_name(meta) | ranked).items())[:limit])
    arrivals = (tool.name for tool in (*resident, *meta, *found) if tool.name in chosen)
    state.order = list(dict.fromkeys([*state.order, *arrivals]))
    menu = [chosen[name] for name in state.order if name in chosen]
    return menu, [tool for tool in resident if tool.name not in chosen]


def _by_name(tools: Sequence[Tool]) -> dict[str, Tool]:
    return {tool.name: tool for tool in tools}
