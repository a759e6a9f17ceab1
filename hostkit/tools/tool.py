"""A tool: the one shape in which every source offers something to call."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from attrs import field, frozen

from hostkit.errors import DefinitionError
from hostkit.runtime.digests import json_digest
from hostkit.tools.schema import Schema

Arguments = dict[str, Any]

# The tools that hostkit itself offers to a model. No extension may take these names.
META_TOOLS = frozenset(
    {"search_tools", "call_tool", "load_skill", "read_skill_file", "read_output"}
)


# With slots, attrs would add a `__getattr__` for the cached properties, which slows every read.
@frozen(kw_only=True, eq=False, slots=False)
class Tool:
    """A callable with a JSON Schema. `handler` gets the arguments as keywords."""

    name: str
    description: str = ""
    input_schema: dict[str, Any] = field(
        factory=lambda: {"type": "object", "properties": {}}, repr=False
    )
    handler: Callable[..., Any] = field(repr=False)

    title: str | None = field(default=None, repr=False)
    output_schema: dict[str, Any] | None = field(default=None, repr=False)
    read_only: bool = False
    destructive: bool = False
    # Strangers can write its results.
    untrusted: bool = False
    # It can carry data to strangers.
    outbound: bool = False
    timeout: float | None = None
    deferred: bool | None = None
    thread: bool = field(default=True, repr=False)
    # The keyword under which the handler wants its `ToolContext`.
    context_parameter: str | None = field(default=None, repr=False)
    # Turns validated JSON into the handler's own types; raises `ToolError` if it cannot.
    convert: Callable[[Arguments], Arguments] = field(default=dict, repr=False)
    # It belongs to an MCP server, not to Python code that the host trusts, so it asks by default.
    external: bool = field(default=False, repr=False)
    # The folders on which it might base a relative path. None stands for the host's own.
    folders: tuple[Path, ...] | None = field(default=None, repr=False)
    # MCP's `_meta` and annotations as their server gave them, to be passed on to clients.
    meta: Mapping[str, Any] = field(factory=dict, repr=False)
    annotations: Mapping[str, Any] = field(factory=dict, repr=False)

    # Registration fills these in.
    source: str = ""
    original_name: str = field(default="", repr=False)
    full_name: str = field(default="", repr=False)

    def __attrs_post_init__(self) -> None:
        if not callable(self.handler):
            problem = "its handler must be callable"
        elif not isinstance(self.description, str):
            problem = "its description must be a string"
        elif not (
            self.timeout is None or (isinstance(self.timeout, int | float) and self.timeout > 0)
        ):
            problem = "its timeout must be more than 0 seconds"
        else:
            return
        raise DefinitionError(f'tool "{self.name}" is refused: {problem}.')

    @cached_property
    def for_model(self) -> bool:
        """False for a tool that its server means only for a person's button in an app."""
        match self.meta:
            case {"ui": {"visibility": list(audience)}}:
                return "model" in audience
        return True

    @cached_property
    def schema(self) -> Schema:
        """The compiled `input_schema`."""
        return Schema(self.input_schema, converts=self.convert is not dict)

    @cached_property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self.handler) or inspect.iscoroutinefunction(
            type(self.handler).__call__
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash that changes whenever `definition` does."""
        return json_digest(self.definition())

    def definition(self) -> dict[str, Any]:
        """What a model or a person is told about the tool, as JSON."""
        optional = {
            "title": self.title,
            "outputSchema": self.output_schema,
            "readOnly": self.read_only,
            "destructive": self.destructive,
        }
        return {
            "name": self.original_name or self.name,
            "description": self.description,
            "inputSchema": self.input_schema,
        } | {key: value for key, value in optional.items() if value}
