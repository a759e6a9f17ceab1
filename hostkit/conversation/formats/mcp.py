"""MCP's own JSON, which needs no adapting."""

import sys
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from hostkit.conversation.formats.base import Format, Reply, Request, get
from hostkit.tools.result import Block, ResourceBlock, TextBlock, ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


class Mcp(Format):
    max_tools = sys.maxsize

    def declare(self, tool: Tool) -> Json:
        # An output schema would promise structured content, which the cap may have to drop.
        return {key: value for key, value in declaration(tool).items() if key != "outputSchema"}

    def request(self, item: Any) -> Request:
        return Request(None, get(item, "name"), get(item, "arguments"))

    def messages(self, replies: Sequence[Reply]) -> list[Json]:
        return [call_result(reply.result) for reply in replies]


def declaration(tool: Tool) -> Json:
    """An entry of `tools/list`."""
    # A hint that is left out means "may write" and "may destroy", the safe reading.
    hints = {"readOnlyHint": tool.read_only, "destructiveHint": tool.destructive}
    return _present(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        inputSchema={"type": "object", **deepcopy(tool.input_schema)},
        outputSchema=deepcopy(tool.output_schema),
        annotations={hint: True for hint, holds in hints.items() if holds} or None,
    )


def call_result(result: ToolResult) -> Json:
    """The result of `tools/call`."""
    blocks = result.content or ((TextBlock(result.text),) if result.text else ())
    return _present(
        content=[_block(block) for block in blocks],
        # Before 2026-07-28, structured content has to be an object.
        structuredContent=result.structured if isinstance(result.structured, dict) else None,
        isError=not result.ok,
    )


def _block(block: Block) -> Json:
    if isinstance(block, TextBlock):
        return {"type": "text", "text": block.text}
    if not isinstance(block, ResourceBlock):
        return {"type": block.type, "data": block.data, "mimeType": block.mime_type}
    about = _present(uri=block.uri, mimeType=block.mime_type)
    if body := _present(text=block.text) or _present(blob=block.data):
        return {"type": "resource", "resource": about | body}
    return {"type": "resource_link", "name": block.name or block.uri, **about}


def _present(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}
