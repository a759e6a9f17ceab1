"""One call, as hooks and classifiers see it."""

from typing import Any

from attrs import define

from hostkit.tools.tool import Tool


@define
class ToolCall:
    """A tool, its validated arguments, and the `context` that the caller passed."""

    tool: Tool
    arguments: dict[str, Any]
    context: Any = None

    @property
    def name(self) -> str:
        return self.tool.name
