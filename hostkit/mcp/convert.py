"""From a server's answers to hostkit's values."""

import base64
import re
from typing import Any

import mcp_types as types

from hostkit.errors import ErrorKind
from hostkit.mcp.content import Prompt, PromptArgument, Resource
from hostkit.mcp.faults import BadAnswer
from hostkit.mcp.listing import Json, typed
from hostkit.tools.result import AudioBlock, Block, ImageBlock, ResourceBlock, TextBlock, ToolResult

_LEFT_OUT = TextBlock("[A block that is malformed, or of an unknown type, is left out here.]")
_DATA_URL = re.compile(r"\Adata:[^,]*;base64,")


def tool_result(raw: Json) -> ToolResult:
    """The call has run, so a flawed block costs only itself, unless there is nothing else."""
    listed, structured = raw.get("content") or [], raw.get("structuredContent")
    if not isinstance(listed, list):
        raise BadAnswer("sent an answer that breaks the protocol: content is not a list")
    content = tuple(map(block, listed))
    if content and structured is None and all(each is _LEFT_OUT for each in content):
        raise BadAnswer("sent an answer that breaks the protocol: content has no readable block")
    error = None if raw.get("isError") in (None, False, "false") else ErrorKind.FAILED
    if error and not content and structured is None:
        return ToolResult.failure(error, "The tool failed, and gave no reason.")
    return ToolResult(content, structured, error)


def block(raw: Any) -> Block:
    match raw:
        case {"type": "text", "text": str(text)}:
            return TextBlock(text)
        case {"type": "image" | "audio" as kind, "data": str(data), "mimeType": str(mime_type)}:
            if media := _decoded(data):
                return (ImageBlock if kind == "image" else AudioBlock)(media, mime_type)
        case {"type": "resource_link", "uri": str(uri)}:
            return ResourceBlock(uri, typed(raw, "mimeType", str), name=typed(raw, "name", str))
        case {"type": "resource", "resource": {"uri": str()}}:
            return resource_block(raw["resource"])
    return _LEFT_OUT


def resource_block(raw: Json) -> ResourceBlock:
    mime_type, text, blob = (typed(raw, key, str) for key in ("mimeType", "text", "blob"))
    return ResourceBlock(raw["uri"], mime_type, text, blob)


def _decoded(data: str) -> bytes | None:
    """A provider refuses the whole conversation for a data URL or for wrapped lines."""
    bare = "".join(_DATA_URL.sub("", data).split()).rstrip("=")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)
    except ValueError:
        return None


def resource(listed: types.Resource | types.ResourceTemplate) -> Resource:
    uri = listed.uri if isinstance(listed, types.Resource) else listed.uri_template
    return Resource(uri, listed.name, listed.description, listed.mime_type)


def prompt(listed: types.Prompt) -> Prompt:
    arguments = tuple(
        PromptArgument(argument.name, argument.description, bool(argument.required))
        for argument in listed.arguments or ()
    )
    return Prompt(listed.name, listed.description, arguments)
