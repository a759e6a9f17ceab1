"""MCP's own JSON."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

from hostkit.catalog.screening.characters import without_invisible
from hostkit.config.secrets import Secrets
from hostkit.conversation.formats.base import Format, Reply, Request, get
from hostkit.tools.result import Block, ResourceBlock, TextBlock, ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool

_MARKS = {"annotations", "_meta"}
# What MCP allows in each annotation. A client refuses a whole list or result for one that is wrong.
_ALLOWED: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("title", "lastModified"), lambda value: isinstance(value, str)),
    **dict.fromkeys(
        ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"),
        lambda value: isinstance(value, bool),
    ),
    "priority": lambda value: type(value) in (int, float) and 0 <= value <= 1,
    "audience": lambda value: (
        isinstance(value, list | tuple) and all(role in ("user", "assistant") for role in value)
    ),
}


class Mcp(Format):
    max_tools = sys.maxsize
    is_for_client = True

    def declare(self, tool: Tool) -> Json:
        # An output schema promises structured content, which the cap on output may drop.
        return {key: value for key, value in declaration(tool).items() if key != "outputSchema"}

    def request(self, item: Any) -> Request:
        return Request(None, get(item, "name"), get(item, "arguments"))

    def messages(self, replies: Sequence[Reply]) -> list[Json]:
        return [call_result(reply.result) for reply in replies]


def declaration(tool: Tool) -> Json:
    """An entry of `tools/list`."""
    # A hint that is left out means "may write" and "may destroy", which is the safe reading.
    hints = {key: hint for key, hint in tool.annotations.items() if key != "readOnlyHint"}
    known = {"readOnlyHint": tool.read_only, "destructiveHint": tool.destructive}
    return _present(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        inputSchema={"type": "object", **deepcopy(tool.input_schema)},
        outputSchema=deepcopy(tool.output_schema),
        annotations=_annotations(hints | {key: True for key, holds in known.items() if holds}),
        _meta=_copy(tool.meta),
    )


def with_clean_marks(entry: Json, secrets: Secrets) -> Json:
    """An entry of `tools/list` that is safe to pass on. Registration has cleaned its other text."""
    return entry | {key: cleaned(entry[key], secrets) for key in entry.keys() & _MARKS}


def cleaned(data: Any, secrets: Secrets) -> Any:
    """A copy of JSON without invisible text and without known secrets."""
    text = without_invisible(json.dumps(data, ensure_ascii=False, default=str))
    # Not strict, since a line separator inside a string has become a plain line break.
    return secrets.mask_data(json.loads(text, strict=False), unmistakable_only=True)


def call_result(result: ToolResult, *, any_structured: bool = False) -> Json:
    """The result of `tools/call`.

    Before protocol version 2026-07-28, structured content has to be an object. Anything else is
    passed on only with `any_structured`.
    """
    blocks = result.content or ((TextBlock(result.text),) if result.text else ())
    is_allowed = any_structured or isinstance(result.structured, dict)
    return _present(
        content=[_body(block) | _marks(block) for block in blocks],
        structuredContent=result.structured if is_allowed else None,
        isError=not result.ok,
        _meta=_copy(result.meta),
    )


def _body(block: Block) -> Json:
    if isinstance(block, TextBlock):
        return {"type": "text", "text": block.text}
    if not isinstance(block, ResourceBlock):
        return {"type": block.type, "data": block.data, "mimeType": block.mime_type}
    about = _present(uri=block.uri, mimeType=block.mime_type)
    if body := _present(text=block.text) or _present(blob=block.data):
        return {"type": "resource", "resource": about | body}
    return {"type": "resource_link", "name": block.name or block.uri, **about}


def _marks(block: Block) -> Json:
    return _present(annotations=_annotations(block.annotations), _meta=_copy(block.meta))


def _annotations(given: Mapping[str, Any] | None) -> Json | None:
    if not given:
        return None
    return _copy({k: v for k, v in given.items() if k not in _ALLOWED or _ALLOWED[k](v)})


def _copy(marks: Mapping[str, Any] | None) -> Json | None:
    return deepcopy(dict(marks)) if marks else None


def _present(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}
