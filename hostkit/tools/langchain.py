"""Turning a LangChain tool into a tool. Whoever passes one has LangChain imported already."""

import sys
from functools import cached_property
from typing import Any, Protocol

from hostkit.errors import DefinitionError, ToolError
from hostkit.tools.integers import Integers
from hostkit.tools.result import Block, ImageBlock, TextBlock, ToolResult
from hostkit.tools.schema import invalid
from hostkit.tools.tool import Arguments, Tool
from hostkit.tools.walk import Json

_TOOLS = "langchain_core.tools.base"


class LangChainTool(Protocol):
    """What type checkers may take for LangChain's `BaseTool`."""

    @property
    def tool_call_schema(self) -> Any: ...


def is_langchain_tool(source: object) -> bool:
    return isinstance(source, getattr(sys.modules.get(_TOOLS), "BaseTool", ()))


def from_langchain(source: Any, options: Json) -> Tool:
    """`options` are those of `@tool`. Raises `DefinitionError` if the tool needs an agent."""
    adapter = _Adapter(source)
    return Tool(
        **{"name": source.name, "description": source.description, **options},
        input_schema=adapter.schema,
        handler=adapter.run_async if _is_async(source) else adapter.run,
        convert=adapter.check,
    )


class _Adapter:
    """Runs a LangChain tool through its own `invoke`, so that its callbacks and settings hold."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._base: Any = sys.modules[_TOOLS]
        self.schema = _schema(source)
        fields = getattr(source.args_schema, "model_fields", {})
        shown = getattr(source.tool_call_schema, "model_fields", fields)
        injected = {name: field for name, field in fields.items() if name not in shown}
        self._id_names = [name for name, field in injected.items() if self._is_call_id(field)]
        for name, field in injected.items():
            if field.is_required() and name not in self._id_names:
                raise DefinitionError(
                    f'tool "{source.name}" is refused: a LangChain agent would inject "{name}". '
                    "Wrap the tool in a function that supplies it."
                )

    @cached_property
    def _integers(self) -> Integers:
        return Integers.of(self.schema)

    def check(self, arguments: Arguments) -> Arguments:
        """Apply the model's own validators, which its JSON Schema cannot express."""
        try:
            arguments = self._integers.exact(arguments)
            if validate := getattr(self._source.args_schema, "model_validate", None):
                validate(arguments | dict.fromkeys(self._id_names, ""))
        except Exception as error:
            from hostkit.tools.models import refusal

            raise invalid(refusal(error)) from None
        return dict(arguments)

    def run(self, /, **arguments: Any) -> Any:
        try:
            return _result(self._source.invoke(self._input(arguments)))
        except self._base.ToolException as error:
            raise ToolError(str(error)) from error

    async def run_async(self, /, **arguments: Any) -> Any:
        try:
            return _result(await self._source.ainvoke(self._input(arguments)))
        except self._base.ToolException as error:
            raise ToolError(str(error)) from error

    def _input(self, arguments: Arguments) -> Json:
        """A call without an id returns the value itself; one with an id returns a message.

        Only a message tells a handled error from an answer. Bare arguments will not do for
        either, since LangChain would take one called "type" for the mark of a call.
        """
        from uuid import uuid4

        id = uuid4().hex if self._id_names or self._source.handle_tool_error else None
        return {"type": "tool_call", "name": self._source.name, "args": arguments, "id": id}

    def _is_call_id(self, field: Any) -> bool:
        marker = self._base.InjectedToolCallId
        return any(item is marker or isinstance(item, marker) for item in field.metadata)


def _schema(source: Any) -> Json:
    if isinstance(source.args_schema, dict):
        return {"type": "object", **source.args_schema}
    if source.args_schema is None and hasattr(source, "func"):  # The old kind, with one string.
        schema = {"properties": source.args, "required": list(source.args)}
    else:
        model = source.tool_call_schema
        is_v2 = hasattr(model, "model_json_schema")
        schema = dict(model.model_json_schema() if is_v2 else model.schema())
        for repeated in ("title", "description"):
            schema.pop(repeated, None)
    # LangChain would drop an unknown argument without a word.
    closed = {"additionalProperties": False} if "properties" in schema else {}
    return {"type": "object", **closed, **schema}


def _is_async(source: Any) -> bool:
    if hasattr(source, "coroutine"):
        return source.coroutine is not None
    return type(source)._arun is not sys.modules[_TOOLS].BaseTool._arun


def _result(value: Any) -> Any:
    if isinstance(value, sys.modules[_TOOLS].ToolMessage):
        if value.status == "error":
            raise ToolError(str(value.text))
        value = value.content
    if isinstance(value, list) and value and all(map(_block, value)):
        return ToolResult(tuple(filter(None, map(_block, value))))
    return value


def _block(part: Any) -> Block | None:
    """LangChain's standard blocks of text and images."""
    match part:
        case {"type": "text", "text": str(text), **rest} if rest.keys() <= {"id"}:
            return TextBlock(text)
        case {"type": "image", "base64": str(data), "mime_type": str(mime_type)}:
            return ImageBlock(data, mime_type)
    return None
