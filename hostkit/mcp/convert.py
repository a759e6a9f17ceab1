"""From a server's answers to hostkit's values."""

import base64
import re
from typing import Any

from hostkit.errors import ErrorKind
from hostkit.mcp.content import Prompt, PromptArgument, Resource
from hostkit.mcp.faults import BadAnswer
from hostkit.mcp.listing import typed
from hostkit.tools.result import AudioBlock, Block, ImageBlock, ResourceBlock, TextBlock, ToolResult
from hostkit.tools.walk import Json

_LEFT_OUT = TextBlock("[A block that is malformed, or of an unknown type, is left out here.]")
_DATA_URL = re.compile(r"\Adata:[^,]*;base64,")
_RESULT_KEYS = {"content", "structuredContent", "isError", "_meta", "resultType"}
_RESULT_KEYS |= {"ttlMs", "cacheScope"}


def tool_result(raw: Json) -> ToolResult:
    """Read a call's result. A malformed block is left out, unless nothing else is there."""
    listed, structured = raw.get("content") or [], raw.get("structuredContent")
    if (kind := raw.get("resultType") or "complete") != "complete":
        raise BadAnswer(f'answered with a result of type "{kind}", which hostkit cannot follow')
    if not isinstance(listed, list):
        raise BadAnswer.breach("content is not a list")
    content = tuple(map(block, listed))
    error = None if raw.get("isError") in (None, False, "false") else ErrorKind.FAILED
    if structured is None and not content:
        content = _other_data(raw)
        if error and not content:
            content = (TextBlock("The tool failed, and gave no reason."),)
    elif structured is None and all(each is _LEFT_OUT for each in content):
        raise BadAnswer.breach("content has no readable block")
    return ToolResult(content, structured, error, meta=typed(raw, "_meta", dict))


def block(raw: Any) -> Block:
    marks = _marks(raw)
    match raw:
        case {"type": "text", "text": str(text)}:
            return TextBlock(text, **marks)
        case {"type": "image" | "audio" as kind, "data": str(data), "mimeType": str(mime_type)}:
            if media := _decoded(data):
                return (ImageBlock if kind == "image" else AudioBlock)(media, mime_type, **marks)
        case {"type": "resource_link", "uri": str(uri)}:
            mime, name = typed(raw, "mimeType", str), typed(raw, "name", str)
            return ResourceBlock(uri, mime, name=name, **marks)
        case {"type": "resource", "resource": {"uri": str()}}:
            return resource_block(raw["resource"], marks)
    return _LEFT_OUT


def resource_block(raw: Json, outer_marks: Json | None = None) -> ResourceBlock:
    mime_type, text, blob = (typed(raw, key, str) for key in ("mimeType", "text", "blob"))
    marks = _marks(raw)
    for key, outer in (outer_marks or {}).items():
        marks[key] = marks.get(key, {}) | outer
    return ResourceBlock(raw["uri"], mime_type, text, blob, **marks)


def resources(listed: list[Any]) -> list[Resource]:
    """Resources or templates, without repeats and without any that has no address."""
    found = (
        Resource(uri, typed(raw, "name", str) or uri, *_texts(raw, "description", "mimeType"))
        for raw in listed
        if (uri := typed(raw, "uri", str) or typed(raw, "uriTemplate", str))
    )
    return list(dict.fromkeys(found))


def prompts(listed: list[Any]) -> list[Prompt]:
    """The first prompt of each name."""
    found: dict[str, Prompt] = {}
    for raw in listed:
        arguments = tuple(
            PromptArgument(*_texts(each, "name", "description"), each.get("required") is True)
            for each in typed(raw, "arguments", list) or ()
            if typed(each, "name", str)
        )
        if name := typed(raw, "name", str):
            found.setdefault(name, Prompt(name, typed(raw, "description", str), arguments))
    return list(found.values())


def _texts(raw: Json, first: str, second: str) -> tuple[Any, Any]:
    return typed(raw, first, str), typed(raw, second, str)


def _marks(raw: object) -> Json:
    """A block's annotations and `_meta`, as keywords for its class."""
    marks = {}
    if annotations := typed(raw, "annotations", dict):
        marks["annotations"] = annotations
    if meta := typed(raw, "_meta", dict):
        marks["meta"] = meta
    return marks


def _other_data(raw: Json) -> tuple[Block, ...]:
    """Show an answer that is under other keys, as in the early protocol's `toolResult`."""
    other = {key: raw[key] for key in raw if key not in _RESULT_KEYS and raw[key] is not None}
    return ToolResult.of(other).content if other else ()


def _decoded(data: str) -> bytes | None:
    """Decode base64, also as a data URL or in wrapped lines, which a provider would refuse."""
    bare = "".join(_DATA_URL.sub("", data).split()).rstrip("=")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)
    except ValueError:
        return None
