"""The `[permissions]` table."""

from typing import Any, Literal

import attrs


@attrs.frozen
class PermissionSettings:
    """Each rule as written: a glob or a `{tool, when}` table. `permissions.rules` parses it."""

    allow: list[Any] = attrs.Factory(list)
    ask: list[Any] = attrs.Factory(list)
    deny: list[Any] = attrs.Factory(list)
    default: Literal["allow", "ask", "deny"] | None = None
    guard: bool = True
