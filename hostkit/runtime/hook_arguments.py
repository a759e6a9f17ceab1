"""Checking a hook's parameters, in the host or in an isolated plugin's process."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from hostkit.errors import ExtensionError


def unknown_argument(
    hook: str, method: Callable[..., Any], offered: Sequence[str]
) -> ExtensionError | None:
    """The error for a method that needs an argument which its hook does not offer."""
    for one in inspect.signature(method).parameters.values():
        is_required = one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD
        if is_required and one.name not in offered:
            choice = f"It may take any of: {', '.join(offered)}." if offered else "It takes none."
            return ExtensionError(f'hook "{hook}" has no argument "{one.name}". {choice}')
    return None
