"""Anthropic's Messages API."""

import sys
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from hostkit.conversation.formats.base import Format, Reply, Request, get, notes
from hostkit.conversation.outputs import as_text
from hostkit.tools.result import ImageBlock, TextBlock
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


class Anthropic(Format):
    max_tools = 10_000
    call_type = "tool_use"
    max_image_patches = sys.maxsize
    takes_any_parameter_name = False
    defers = True
    needs_declarations = True

    def declare(self, tool: Tool) -> Json:
        return {
            "name": tool.name,
            "description": tool.description,
            "input_schema": self.schema(tool),
        }

    def native_menu(
        self, tools: Sequence[Tool], deferred: Sequence[Tool], referenced: Mapping[str, Json]
    ) -> list[Json]:
        # The API refuses a history that refers to an undeclared tool. A tool that was referred to
        # therefore stays declared, even once it is unloaded or the menu is full.
        resident = {tool.name for tool in tools}
        hidden = {name: deepcopy(old) for name, old in referenced.items() if name not in resident}
        for tool in deferred:
            if tool.name in hidden or len(resident) + len(hidden) < self.max_tools:
                hidden[tool.name] = self.declare(tool)
        return self.menu(tools) + [
            {**hidden[name], "defer_loading": True} for name in sorted(hidden)
        ]

    def request(self, item: Any) -> Request | None:
        # A call into one of Anthropic's toolsets is not ours, even if we have a tool of that name.
        if get(item, "type") not in (self.call_type, None) or get(item, "toolset_name"):
            return None
        return Request(get(item, "id"), get(item, "name"), get(item, "input"))

    def messages(self, replies: Sequence[Reply]) -> list[Json]:
        results = [self._result(reply) for reply in replies]
        texts = [_block(TextBlock(note)) for reply in replies for note in notes(reply)]
        return [{"role": "user", "content": results + texts}]

    def _result(self, reply: Reply) -> Json:
        # References cannot share a result with text.
        references = [{"type": "tool_reference", "tool_name": tool.name} for tool in reply.found]
        parts = self.parts(reply.result)
        if not reply.result.ok:  # An error may hold only text.
            parts = [TextBlock(as_text(part)) for part in parts]
        return {
            "type": "tool_result",
            "tool_use_id": reply.request.id,
            "content": references or [_block(part) for part in parts],
            "is_error": not reply.result.ok,
        }


def _block(part: TextBlock | ImageBlock) -> Json:
    if isinstance(part, TextBlock):
        return {"type": "text", "text": part.text}
    source = {"type": "base64", "media_type": part.mime_type, "data": part.data}
    return {"type": "image", "source": source}
