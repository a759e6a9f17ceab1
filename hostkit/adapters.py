"""For people who write a bridge: what it needs besides the names in `hostkit` itself."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from hostkit.config.recognition import UNMISTAKABLE
from hostkit.conversation.calls import Waiting
from hostkit.conversation.client import ClientView
from hostkit.conversation.conversation import Conversation
from hostkit.conversation.formats import format_named
from hostkit.conversation.formats.dialect import Dialect, data_url
from hostkit.conversation.formats.gemini import Gemini
from hostkit.conversation.turns import Turns
from hostkit.errors import ExtensionError, describe
from hostkit.pipeline.request import CallOptions
from hostkit.runtime.loops import result_of, run_on, submit
from hostkit.runtime.threads import Threads, consult, in_thread
from hostkit.text import visible
from hostkit.tools.arguments import MAX_ARGUMENT_BYTES, decode as decode_arguments
from hostkit.tools.result import ImageBlock, ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool

__all__ = [
    "ERROR_PREFIX",
    "MAX_ARGUMENT_BYTES",
    "UNMISTAKABLE",
    "CallOptions",
    "ClientView",
    "Json",
    "Threads",
    "Turns",
    "Waiting",
    "block_on_host",
    "consult",
    "data_url",
    "decode_arguments",
    "describe",
    "in_thread",
    "on_host",
    "run_on",
    "schema",
    "text_and_images",
    "visible",
]

ERROR_PREFIX = "Error: "


class _AnyProvider(Dialect):
    """The narrowest of each limit, since a framework can switch providers at any step."""

    image_types = Gemini.image_types
    takes_any_parameter_name = False
    error_prefix = ERROR_PREFIX


_ANY_PROVIDER = _AnyProvider()


def schema(tool: Tool, format: str | None = None) -> Json:
    """A copy of the tool's input schema that one format's provider accepts, or by default any."""
    return _dialect(format).schema(tool)


def text_and_images(result: ToolResult, format: str | None = None) -> tuple[str, list[ImageBlock]]:
    """A result as one format's provider takes it, or by default as any does.

    By default, the text of a failure starts with `ERROR_PREFIX`.
    """
    return _dialect(format).text_and_images(result)


def on_host(conversation: Conversation, function: Callable[[], Any]) -> Awaitable[Any]:
    """Call a sync or async function on the event loop of the conversation's host, from any loop."""
    return run_on(_loop_of(conversation), function)


def block_on_host(conversation: Conversation, function: Callable[[], Any]) -> Any:
    """`on_host` for a thread that cannot await."""
    loop = _loop_of(conversation)
    with suppress(RuntimeError):  # This thread has no loop.
        if loop is asyncio.get_running_loop():
            raise ExtensionError("A blocking run cannot start from async code that its host runs.")
    return result_of(submit(loop, function))


def _dialect(format: str | None) -> Dialect:
    return format_named(format) if format else _ANY_PROVIDER


def _loop_of(conversation: Conversation) -> asyncio.AbstractEventLoop:
    loop = conversation.loop
    if loop is None or not loop.is_running():
        raise ExtensionError(
            "The host is not open. Run the agent inside `async with Host(...)` "
            "or `with SyncHost(...)`."
        )
    return loop
