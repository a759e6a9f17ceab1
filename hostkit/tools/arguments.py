"""A call's arguments, from whatever a caller passed to validated JSON of our own."""

import json
from collections.abc import Mapping
from gc import get_referents
from typing import Any

import msgspec

from hostkit.runtime.scanner import Scanner
from hostkit.tools.result import to_json
from hostkit.tools.schema import Schema, invalid
from hostkit.tools.walk import Json

MAX_ARGUMENT_BYTES = 32_000_000
MAX_DEPTH = 64

RawArguments = Mapping[str, Any] | str | bytes | None

_from_json = msgspec.json.Decoder().decode
# The escapes that can hide a word from a search. Together they would be slower to look for.
_CODE_POINT, _SLASH = Scanner(["\\u"]), Scanner(["\\/"])


def accept(schema: Schema, raw: RawArguments) -> tuple[Json, str]:
    """A private, validated copy of the arguments, and its JSON. Raises `ToolError`.

    The JSON escapes only quotes, backslashes and control characters, so a plain search of it finds
    any other text that the arguments hold.
    """
    given, text = _read(raw)
    arguments = schema.accept(given)
    if arguments is not given:
        arguments, text = _read(arguments)  # Mending may have unpacked something deeply nested.
    return arguments, text or to_json(arguments).decode()


def decode(raw: RawArguments) -> Json:
    """A private copy of the arguments, not yet validated. Raises `ToolError`."""
    return _read(raw)[0]


def _read(raw: object) -> tuple[Json, str | None]:
    """The arguments, and their JSON if it is at hand in the form that `accept` promises."""
    try:
        if isinstance(raw, (str, bytes)):
            arguments, text = _read_text(raw if isinstance(raw, str) else raw.decode())
        else:
            raw = dict(raw) if type(raw) is not dict and isinstance(raw, Mapping) else raw
            arguments, text = _copy(raw)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise invalid(f"they are not JSON ({error})") from None
    if type(arguments) is dict:
        return arguments, text
    if arguments is None:
        return {}, None
    raise invalid("they must be a JSON object")


def _read_text(text: str) -> tuple[Any, str | None]:
    hides_words = "\\" in text and (_CODE_POINT.may_find(text) or _SLASH.may_find(text))
    try:
        return _parse(text), None if hides_words else text
    except msgspec.DecodeError:
        # Models put raw line breaks and tabs in strings, which only this slower parser takes.
        return _copy(json.loads(text, strict=False)) if text.strip() else (None, None)


def _copy(raw: object) -> tuple[Any, str]:
    text = to_json(raw).decode()
    copy = _parse(text)
    if copy != raw and "null" in text:
        # msgspec writes NaN and infinity as null, which would be another call.
        json.dumps(raw, allow_nan=False, default=repr, skipkeys=True)
    return copy, text


def _parse(text: str) -> Any:
    """Parse JSON within the limits of size and nesting."""
    size = len(text) if text.isascii() else len(text.encode())
    if size > MAX_ARGUMENT_BYTES:
        raise invalid(f"they are over the limit of {MAX_ARGUMENT_BYTES:,} bytes")
    value = _from_json(text)
    if size > 2 * MAX_DEPTH and _is_too_deep(value):
        raise invalid(f"they are nested more than {MAX_DEPTH} deep")
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        # The members of all the lists and dicts of one level, in a single call.
        if not (level := get_referents(*level)):
            return False
    return any(type(member) in (dict, list) for member in level)
