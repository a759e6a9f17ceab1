"""The shape of the meta tools, which hostkit itself offers to a model."""

from collections.abc import Callable
from typing import Any

from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


def meta_tool(
    name: str,
    description: str,
    handler: Callable[..., Any],
    required: Json,
    optional: Json | None = None,
    *,
    read_only: bool = True,
    timeout: float | None = None,
) -> Tool:
    """A tool that all conversations share. Its handler takes a conversation's `Core` first."""
    return Tool(
        name=name,
        original_name=name,
        full_name=name,
        source="meta",
        description=description,
        input_schema={
            "type": "object",
            "properties": required | (optional or {}),
            "required": list(required),
            "additionalProperties": False,
        },
        handler=handler,
        read_only=read_only,
        timeout=timeout,
        deferred=False,
    )


def text(description: str) -> Json:
    return {"type": "string", "description": description}
