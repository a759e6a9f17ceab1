"""Declaring a tool's output schema to an MCP client, which then refuses what does not fit it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from attrs import evolve
from jsonschema_rs import ReferencingError

from hostkit.conversation.formats.mcp import declaration
from hostkit.errors import ErrorKind
from hostkit.tools.mending import explain_problems, mend
from hostkit.tools.result import TextBlock, ToolResult
from hostkit.tools.schema import Json
from hostkit.tools.subschemas import SchemaGraph, Subschema, compile_schema
from hostkit.tools.tool import Tool


class _Declared(NamedTuple):
    entry: Json
    # None without an output schema, or with one that would make a client refuse the whole list.
    output: Subschema | None


_declared: WeakKeyDictionary[Tool, _Declared] = WeakKeyDictionary()


def declaration_with_output(tool: Tool, any_structured: bool) -> Json:
    """An entry of `tools/list`, with the tool's output schema if the client can take it."""
    entry = _declare(tool).entry
    if _output(tool, any_structured):
        return entry
    return {key: value for key, value in entry.items() if key != "outputSchema"}


def held_to_schema(result: ToolResult, tool: Tool, any_structured: bool) -> ToolResult:
    """The result, or if it breaks the declared schema, an error that still shows its content."""
    output, data = _output(tool, any_structured), result.structured
    if output is None or (data is not None and output.is_valid(data)):
        return result
    content = result.content or (TextBlock(result.text),)
    if not result.ok:
        return evolve(result, content=content, structured=None)
    reason = explain_problems(mend(output, data)[1])
    note = TextBlock(f"The tool ran, but its result does not fit its schema: {reason}.")
    return evolve(result, content=(note, *content), structured=None, error=ErrorKind.FAILED)


def _output(tool: Tool, any_structured: bool) -> Subschema | None:
    schema = tool.output_schema
    if schema is None or not (any_structured or schema.get("type") == "object"):
        return None
    return _declare(tool).output


def _declare(tool: Tool) -> _Declared:
    if (declared := _declared.get(tool)) is None:
        entry, output = declaration(tool), _compile(tool.output_schema)
        _spell_out_booleans(entry["inputSchema"])
        if output:
            _spell_out_booleans(entry["outputSchema"])
        declared = _declared[tool] = _Declared(entry, output)
    return declared


def _compile(schema: Json | None) -> Subschema | None:
    if schema is None:
        return None
    try:
        compile_schema(schema)
    except (ValueError, TypeError, ReferencingError):
        return None
    return SchemaGraph(schema).node(schema)


def _spell_out_booleans(schema: Json) -> None:
    """The 1.x TypeScript client refuses a list in which a property's schema is `true`."""
    properties = schema.get("properties", {})
    for name, inner in properties.items():
        if isinstance(inner, bool):
            properties[name] = {} if inner else {"not": {}}
