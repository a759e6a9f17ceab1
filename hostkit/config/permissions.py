"""The `[permissions]` table."""

from typing import Any, Literal

import attrs


@attrs.frozen
class PermissionSettings:
    """A rule is a tool glob or a `{tool, when}` table; `hostkit.permissions.rules` reads it."""

    allow: list[Any] = attrs.Factory(list)
    ask: list[Any] = attrs.Factory(list)
    deny: list[Any] = attrs.Factory(list)
    default: Literal["allow", "ask", "deny"] | None = None
    guard: bool = True
