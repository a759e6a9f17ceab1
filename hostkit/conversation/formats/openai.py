"""OpenAI's Chat Completions and Responses APIs."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from hostkit.conversation.formats.base import UNFINISHED, Format, Reply, Request, get, notes
from hostkit.conversation.formats.dialect import data_url
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


class _OpenAI(Format):
    max_tools = 128
    max_image_side = sys.maxsize
    takes_any_pattern = False
    error_prefix = "Error: "

    def _function(self, tool: Tool) -> Json:
        # Strict mode would make every optional parameter required.
        return {
            "name": tool.name,
            "description": tool.description,
            "parameters": self.schema(tool),
            "strict": False,
        }


class ChatCompletions(_OpenAI):
    call_type = "function"

    def declare(self, tool: Tool) -> Json:
        return {"type": "function", "function": self._function(tool)}

    def request(self, item: Any) -> Request | None:
        if get(item, "type") not in (self.call_type, None):
            return None
        function = get(item, "function")
        return Request(get(item, "id"), get(function, "name"), get(function, "arguments"))

    def messages(self, replies: Sequence[Reply]) -> list[Json]:
        # A tool message holds only text, and nothing may come between two of them.
        messages: list[Json] = []
        attached: list[Json] = []
        for reply in replies:
            text, images = self.text_and_images(reply.result)
            messages.append({"role": "tool", "tool_call_id": reply.request.id, "content": text})
            if images:
                attached.append({"type": "text", "text": f"Output of call {reply.request.id}:"})
                attached += [
                    {"type": "image_url", "image_url": {"url": data_url(i)}} for i in images
                ]
        return [*messages, {"role": "user", "content": attached}] if attached else messages


class Responses(_OpenAI):
    call_type = "function_call"
    defers = True

    def declare(self, tool: Tool) -> Json:
        return {"type": "function", **self._function(tool)}

    def native_menu(
        self, tools: Sequence[Tool], deferred: Sequence[Tool], referenced: Mapping[str, Json]
    ) -> list[Json]:
        # A search that the client runs delivers whole definitions, so none is declared here.
        return [
            self._tool_search(tool) if tool.name == "search_tools" else self.declare(tool)
            for tool in tools
        ]

    def request(self, item: Any) -> Request | None:
        kind, id, arguments = get(item, "type"), get(item, "call_id"), get(item, "arguments")
        problem = UNFINISHED if get(item, "status") in ("in_progress", "incomplete") else None
        if kind == "tool_search_call" and get(item, "execution") == "client":
            return Request(id, "search_tools", arguments, kind, problem)
        if kind == self.call_type or (kind is None and id):
            name = get(item, "name")
            # A tool that was found by search is its own namespace. Any other namespace is not ours.
            if (get(item, "namespace") or name) == name:
                return Request(id, name, arguments, problem=problem)
        return None

    def messages(self, replies: Sequence[Reply]) -> list[Json]:
        items: list[Json] = []
        texts: list[str] = []
        for reply in replies:
            if reply.request.kind == "tool_search_call":
                items.append(self._tool_search_output(reply))
                texts += notes(reply) if reply.found else [self.text_and_images(reply.result)[0]]
            else:
                items.append(self._function_output(reply))
        if texts:
            items.append({"role": "user", "content": "\n\n".join(["From tool search:", *texts])})
        return items

    def _tool_search(self, tool: Tool) -> Json:
        return {
            "type": "tool_search",
            "execution": "client",
            "description": tool.description,
            "parameters": self.schema(tool),
        }

    def _tool_search_output(self, reply: Reply) -> Json:
        return {
            "type": "tool_search_output",
            "call_id": reply.request.id,
            "execution": "client",
            "status": "completed",
            "tools": [{**self.declare(tool), "defer_loading": True} for tool in reply.found],
        }

    def _function_output(self, reply: Reply) -> Json:
        text, images = self.text_and_images(reply.result)
        pictures = [{"type": "input_image", "image_url": data_url(image)} for image in images]
        output = [{"type": "input_text", "text": text}, *pictures] if images else text
        return {"type": "function_call_output", "call_id": reply.request.id, "output": output}
