"""Tools and results as a client gets them, held to what the strictest client accepts."""

from weakref import WeakKeyDictionary

from attrs import evolve
from jsonschema_rs import ReferencingError, Validator

from hostkit.conversation.formats.mcp import call_result, declaration
from hostkit.errors import ErrorKind
from hostkit.tools.result import TextBlock, ToolResult
from hostkit.tools.schema import Json, compile_schema, explain
from hostkit.tools.tool import Tool


class Shapes:
    """Declares tools, and keeps the promise that an `outputSchema` makes."""

    def __init__(self) -> None:
        self._validators: WeakKeyDictionary[Tool, Validator | None] = WeakKeyDictionary()

    def declare(self, tool: Tool) -> Json:
        """An entry of `tools/list`."""
        declared = declaration(tool)
        if self._validator(tool) is None:
            declared.pop("outputSchema", None)
        for key in declared.keys() & {"inputSchema", "outputSchema"}:
            _spell_out_booleans(declared[key].get("properties", {}))
        return declared

    def result(self, tool: Tool | None, result: ToolResult) -> Json:
        """The result of `tools/call`. A client would throw away one that breaks the promise."""
        validator = tool and self._validator(tool)
        if validator and (error := next(validator.iter_errors(result.structured), None)):
            if result.ok:
                note = f"The tool ran, but its result does not fit its schema: {explain(error)}."
                content = (TextBlock(note), *(result.content or [TextBlock(result.text)]))
                result = ToolResult(content, error=ErrorKind.FAILED)
            else:
                content = result.content or (TextBlock(result.text),)
                result = evolve(result, content=content, structured=None)
        return call_result(result)

    def _validator(self, tool: Tool) -> Validator | None:
        if tool.output_schema is None:
            return None
        if tool not in self._validators:
            self._validators[tool] = _compile(tool.output_schema)
        return self._validators[tool]


def _compile(schema: Json) -> Validator | None:
    """None for a schema that would make some client refuse the whole list."""
    try:
        return compile_schema(schema) if schema.get("type") == "object" else None
    except (ValueError, TypeError, ReferencingError):
        return None


def _spell_out_booleans(properties: Json) -> None:
    """The 1.x TypeScript client refuses a list in which a property's schema is `true`."""
    for name, schema in properties.items():
        if isinstance(schema, bool):
            properties[name] = {} if schema else {"not": {}}
