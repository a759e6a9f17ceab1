"""Gemini, as the `google-genai` SDK spells it."""

import sys
from collections.abc import Sequence
from typing import Any

from hostkit.conversation.formats.base import UNFINISHED, Format, Reply, Request, get
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


class Gemini(Format):
    max_tools = 512
    image_types = frozenset({"image/png", "image/jpeg", "image/webp"})
    max_image_side = max_image_patches = sys.maxsize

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
        # Gemini 2.5 refuses an image inside a response, and any other part among the responses.
        responses: list[Json] = []
        attached: list[Json] = []
        for number, reply in enumerate(replies, 1):
            text, images = self.text_and_images(reply.result)
            responses.append({"function_response": _response(reply, text)})
            if images:
                attached.append({"text": f"Output of call {number} ({reply.request.name}):"})
            attached += [
                {"inline_data": {"mime_type": i.mime_type, "data": i.data}} for i in images
            ]
        return [{"role": "user", "parts": parts} for parts in (responses, attached) if parts]


def _response(reply: Reply, text: str) -> Json:
    id = {"id": reply.request.id} if reply.request.id else {}
    outcome = {"output" if reply.result.ok else "error": text}
    return {**id, "name": reply.request.name, "response": outcome}
