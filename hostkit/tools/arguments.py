"""A call's arguments, from whatever a caller passed to plain JSON of our own."""

import json
from collections.abc import Mapping
from typing import Any, Protocol

import msgspec

from hostkit.errors import ErrorKind, ToolError
from hostkit.tools.result import to_json

MAX_ARGUMENT_BYTES = 32_000_000
MAX_DEPTH = 64

RawArguments = Mapping[str, Any] | str | bytes | None


def invalid(problem: str) -> ToolError:
    """The error for arguments that a model should correct."""
    return ToolError(
        f"Invalid arguments: {problem}. Correct them and call again.", ErrorKind.INVALID_ARGUMENTS
    )


class Validates(Protocol):
    def accept(self, arguments: dict[str, Any]) -> dict[str, Any]: ...


def accept(schema: Validates, raw: RawArguments) -> tuple[dict[str, Any], bytes]:
    """The validated arguments, and their JSON, in which a plain search finds any ASCII word."""
    arguments = schema.accept(decode(raw))
    return arguments, to_json(arguments)


def decode(raw: RawArguments) -> dict[str, Any]:
    """A private copy, so that what was permitted cannot change before it runs."""
    try:
        if type(raw) is dict:
            return _copy(raw)  # type: ignore[no-any-return]
        if isinstance(raw, str | bytes):
            arguments = parse(raw.encode() if isinstance(raw, str) else raw) if raw.strip() else {}
        else:
            arguments = _copy(dict(raw or {}) if isinstance(raw, Mapping | None) else raw)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise invalid(f"they are not JSON ({error})") from None
    if not isinstance(arguments, dict):
        raise invalid("they must be a JSON object")
    return arguments


def parse(text: bytes) -> Any:
    """Parse JSON within the limits of size and nesting."""
    if len(text) > MAX_ARGUMENT_BYTES:
        raise invalid(f"they are over the limit of {MAX_ARGUMENT_BYTES:,} bytes")
    value = msgspec.json.decode(text)
    if len(text) > 2 * MAX_DEPTH and _too_deep(value):
        raise invalid(f"they are nested more than {MAX_DEPTH} deep")
    return value


def _copy(raw: object) -> Any:
    text = to_json(raw)
    copy = parse(text)
    if copy != raw and b"null" in text:
        # msgspec writes NaN and infinity as null, which would be another call.
        json.dumps(raw, allow_nan=False, default=repr, skipkeys=True)
    return copy


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) is dict or type(inner) is list
        ]
    return bool(level)
