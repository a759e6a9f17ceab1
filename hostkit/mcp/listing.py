"""What a server offers, read so that one malformed tool does not spoil the rest."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, TypeVar

from attrs import Factory, frozen

from hostkit.errors import SchemaError
from hostkit.mcp.content import Prompt
from hostkit.tools.repair import repair
from hostkit.tools.walk import Json

T = TypeVar("T")

_SLICE_SECONDS = 0.005


@frozen
class ListedTool:
    """One tool as its server describes it."""

    name: str
    description: str
    input_schema: Json
    title: str | None = None
    output_schema: Json | None = None
    annotations: Json = Factory(dict)
    meta: Json = Factory(dict)


@frozen
class ServerListing:
    """All that a server lists. `notes` says, by name, which tools were repaired or left out."""

    tools: list[ListedTool] = Factory(list)
    prompts: list[Prompt] = Factory(list)
    instructions: str = ""
    has_resources: bool = False
    notes: list[tuple[str, str]] = Factory(list)


async def in_slices(items: Iterable[T]) -> AsyncIterator[T]:
    """Iterate, and let other tasks run every few milliseconds."""
    pause_at = time.perf_counter() + _SLICE_SECONDS
    for item in items:
        yield item
        if time.perf_counter() > pause_at:
            await asyncio.sleep(0)
            pause_at = time.perf_counter() + _SLICE_SECONDS


async def read_tools(
    listed: list[Any], objection: Callable[[str, Json], str | None]
) -> tuple[list[ListedTool], list[tuple[str, str]]]:
    """The usable tools, and notes on the others.

    `objection` gets a tool's name and schema, and may return a reason to leave the tool out.
    """
    tools: dict[str, ListedTool] = {}
    notes: list[tuple[str, str]] = []
    async for raw in in_slices(listed):
        name = typed(raw, "name", str)
        try:
            tool, repairs = _read_tool(raw)
        except SchemaError as error:
            notes.append((name or "", f"is left out: {error}"))
            continue
        if name in tools:
            if tools[name] != tool:
                notes.append((name, "is listed twice; the first is kept"))
        elif reason := _needs_task(raw) or objection(name, tool.input_schema):
            notes.append((name, f"is left out: {reason}"))
        else:
            tools[name] = tool
            if repairs:
                notes.append((name, f"has a repaired schema: {'; '.join(repairs)}"))
    return list(tools.values()), notes


def typed(raw: object, key: str, wanted: type) -> Any:
    """A field of a JSON object, or None if it is absent or of another type."""
    value = raw.get(key) if isinstance(raw, dict) else None
    return value if isinstance(value, wanted) else None


def _read_tool(raw: Any) -> tuple[ListedTool, list[str]]:
    if not (name := typed(raw, "name", str)):
        raise SchemaError("it has no name")
    schema, repairs = repair(raw.get("inputSchema"))
    annotations = typed(raw, "annotations", dict) or {}
    tool = ListedTool(
        name=name,
        description=typed(raw, "description", str) or "",
        input_schema=schema,
        title=typed(raw, "title", str) or typed(annotations, "title", str),
        output_schema=typed(raw, "outputSchema", dict),
        annotations=annotations,
        meta=typed(raw, "_meta", dict) or {},
    )
    return tool, repairs


def _needs_task(raw: Json) -> str | None:
    if typed(raw.get("execution"), "taskSupport", str) == "required":
        return "it can be called only as a task, which hostkit does not do"
    return None
