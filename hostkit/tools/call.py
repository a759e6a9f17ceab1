"""One call, as hooks and classifiers see it."""

import os
from itertools import count
from typing import Any

import msgspec

from hostkit.tools.tool import Tool


class ToolCall(msgspec.Struct, frozen=True):
    """A tool, its validated arguments, and who called it."""

    tool: Tool
    arguments: dict[str, Any]
    # Whatever the application passed as `context`.
    context: Any = None
    id: str = ""
    user: str | None = None

    @property
    def name(self) -> str:
        return self.tool.name


class _Ids:
    """Ids that no other process or machine makes, at a tenth of the cost of a UUID."""

    def __init__(self) -> None:
        self._restart()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._restart)

    def _restart(self) -> None:
        self._prefix, self._numbers = os.urandom(10).hex(), count(1)

    def make(self) -> str:
        return f"{self._prefix}-{next(self._numbers)}"


new_id = _Ids().make
