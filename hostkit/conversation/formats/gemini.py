"""Gemini, as the `google-genai` SDK spells it."""

from collections.abc import Sequence
from typing import Any

from hostkit.conversation.formats.base import UNFINISHED, Format, Reply, Request, get
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


class Gemini(Format):
    max_tools = 512
    image_types = frozenset({"image/png", "image/jpeg", "image/webp"})

    def declare(self, tool: Tool) -> Json:
        return {
            "name": tool.name,
            "description": tool.description,
            "parameters_json_schema": self.schema(tool),
        }

    def menu(self, tools: Sequence[Tool]) -> list[Json]:
        return [{"function_declarations": super().menu(tools)}] if tools else []

    def request(self, item: Any) -> Request | None:
        call = get(item, "function_call") or get(item, "functionCall") or item
        if (name := get(call, "name")) is None:
            return None
        arguments = get(call, "args")
        continues = get(call, "will_continue") or get(call, "willContinue")
        in_pieces = not arguments and (get(call, "partial_args") or get(call, "partialArgs"))
        problem = UNFINISHED if continues or in_pieces else None
        return Request(get(call, "id"), name, arguments, problem=problem)

    def messages(self, replies: Sequence[Reply]) -> list[Json]:
        parts = [{"function_response": self._response(reply)} for reply in replies]
        return [{"role": "user", "parts": parts}]

    def _response(self, reply: Reply) -> Json:
        text, images = self.text_and_images(reply.result)
        response = {
            "id": reply.request.id,
            "name": reply.request.name,
            "response": {"output" if reply.result.ok else "error": text},
            "parts": [{"inline_data": {"mime_type": i.mime_type, "data": i.data}} for i in images],
        }
        return {key: value for key, value in response.items() if value}
