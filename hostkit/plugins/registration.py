"""What a plugin registers, live and as JSON.

The JSON is how a lazy plugin is listed from the cache, and how an isolated one is offered from
another process.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from hostkit.tools.command import Command
from hostkit.tools.tool import Tool
from hostkit.tools.walk import Json

# Where a stand-in's handler takes its `ToolContext`. No parameter can have this name.
CONTEXT_KEY = "\0context"

# The fields that hold code, or that matter only in the process where the code runs.
_NOT_DATA = {"handler", "convert", "thread", "expand"}


@attrs.frozen(kw_only=True, eq=False)
class Registration:
    """One call of a `register_` method, which sets one of these fields."""

    tools: Sequence[Tool] = ()
    commands: Sequence[Command] = ()
    instructions: str | None = None
    skills: Path | None = None
    # A name, and a table or a server object.
    server: tuple[str, Any] | None = None

    def to_json(self) -> Json:
        return {
            "tools": [data_of(tool) for tool in self.tools],
            "commands": [data_of(command) for command in self.commands],
            "instructions": self.instructions,
            "skills": self.skills and str(self.skills),
            "server": self.server,
        }

    @classmethod
    def from_json(
        cls,
        data: Json,
        handler: Callable[[Json], Callable[..., Any]],
        expand: Callable[[Json], Callable[[str], Any]],
    ) -> "Registration":
        """`handler` and `expand` make the code for a tool's or a command's JSON."""
        with_context = {"context_parameter": CONTEXT_KEY}
        return cls(
            tools=[tool_from(one | with_context, handler(one)) for one in data["tools"]],
            commands=[Command(**one, expand=expand(one)) for one in data["commands"]],
            instructions=data["instructions"],
            skills=data["skills"] and Path(data["skills"]),
            server=data["server"] and tuple(data["server"]),
        )


def data_of(item: Any) -> Json:
    """The fields of a tool, a command or a skill that are data, and differ from their defaults."""
    return {
        one.name: _without_paths(value)
        for one in attrs.fields(type(item))
        if one.name not in _NOT_DATA and (value := getattr(item, one.name)) != one.default
    }


def as_json(value: Any) -> Any:
    """A copy that JSON can hold, in which a value of any other type is text."""
    if isinstance(value, Mapping):
        return {str(key): as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(inner) for inner in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def tool_from(data: Json, handler: Callable[..., Any]) -> Tool:
    folders: Json = {"folders": tuple(map(Path, data["folders"]))} if "folders" in data else {}
    return Tool(**data | folders, handler=handler)


def _without_paths(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_without_paths(one) for one in value]
    return str(value) if isinstance(value, Path) else value
