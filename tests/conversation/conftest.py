from collections.abc import Sequence
from contextlib import AsyncExitStack
from typing import Any

import pytest

from hostkit import Host, Tool
from tests.conversation.corpus import echo

PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8"
    "z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def stub(name: str, description: str = "", *, deferred: bool = True, **fields: Any) -> Tool:
    """A tool that answers with its arguments."""
    return Tool(
        name=name, description=description, deferred=deferred, **{"handler": echo, **fields}
    )


def returning(value: Any, name: str = "give") -> Tool:
    return Tool(name=name, handler=lambda: value)


def names(conversation: Any, format: str = "anthropic") -> list[str]:
    menu = conversation.menu(format)
    if format == "gemini":
        menu = menu[0]["function_declarations"]
    return [entry.get("function", entry)["name"] for entry in menu]


def use(name: str, id: str = "t1", /, **arguments: Any) -> dict[str, Any]:
    """An Anthropic tool call."""
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


class Plugin:
    def __init__(self, name: str, *tools: Tool) -> None:
        self.name = name
        self.tools = tools

    def activate(self, api: Any) -> None:
        api.register_tools(self.tools)


@pytest.fixture
async def open_host():
    async with AsyncExitStack() as stack:

        async def open_host(tools: Sequence[Any] = (), config: Any = None, **options: Any) -> Host:
            host = Host(config or {}, tools=tools, discover=False, **options)
            return await stack.enter_async_context(host)

        yield open_host
