"""The shape of the tools that hostkit itself offers to a model."""

from collections.abc import Callable
from typing import Any

from attrs import evolve

from hostkit.tools.arguments import RawArguments, accept
from hostkit.tools.schema import Json
from hostkit.tools.tool import Tool


def meta_tool(
    name: str,
    description: str,
    handler: Callable[..., Any],
    required: Json,
    optional: Json | None = None,
) -> Tool:
    """A read-only tool with the given parameters."""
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
        read_only=True,
        deferred=False,
    )


def text(description: str) -> Json:
    return {"type": "string", "description": description}


def unwrap(arguments: RawArguments) -> tuple[str, RawArguments]:
    """The name and arguments inside a call to `call_tool`."""
    outer, _ = accept(CALL_TOOL.schema, arguments)
    return outer["name"], outer.get("arguments")


CALL_TOOL = evolve(
    meta_tool(
        "call_tool",
        "Run a tool that search_tools found.",
        unwrap,
        {"name": text("The tool's name.")},
        {"arguments": {"type": "object", "additionalProperties": True}},
    ),
    read_only=False,
)
