"""Tool names that every provider accepts. No name depends on what else is registered."""

import re
from zlib import crc32

MAX_NAME = 64

_ILLEGAL = re.compile(r"[^A-Za-z0-9_-]")
_AMBIGUOUS = re.compile(r"__|_$")
_SHORT_NAMESPACE = 16


def namespace(name: str) -> str:
    """A spelling of `name` that is legal, holds no `__` and does not end in `_`."""
    if name and not _ILLEGAL.search(name) and not _AMBIGUOUS.search(name):
        return name
    return _with_checksum(re.sub("_+", "_", _ILLEGAL.sub("_", name)), name, MAX_NAME)


def prefix(namespaces: tuple[str, ...]) -> str:
    """What every unshortened name in these namespaces starts with."""
    joined = "".join(f"{namespace(name)}__" for name in namespaces)
    if joined and not _starts_well(joined):
        return prefix(
            (_with_checksum(f"_{namespaces[0]}", namespaces[0], MAX_NAME), *namespaces[1:])
        )
    return joined


def qualify(start: str, name: str) -> str:
    """The callable name of a tool under a `prefix`. The namespace is shortened first."""
    own = name
    if _ILLEGAL.search(name) or not (start or _starts_well(name)):
        own = _ILLEGAL.sub("_", name)
        own = _with_checksum(own if start or _starts_well(own) else f"_{own}", name, MAX_NAME)
    if start and len(start) + len(own) > MAX_NAME:
        outer, inner = _split(start)
        room = max(MAX_NAME - len(own) - len(outer) - 2, _SHORT_NAMESPACE)
        if len(inner) > room:
            start = f"{outer}{_with_checksum(inner, inner, room)}__"
    room = MAX_NAME - len(start)
    return start + (own if len(own) <= room else _with_checksum(own, name, room))


def belongs(start: str, name: str) -> bool:
    """Whether `qualify` could have made this name under this `prefix`."""
    outer, inner = _split(start)
    return name.startswith(start) or (name.startswith(outer) and f"{_checksum(inner)}__" in name)


def _split(start: str) -> tuple[str, str]:
    outer, separator, inner = start[:-2].partition("__")
    return (outer + separator, inner) if separator else ("", outer)


def _starts_well(name: str) -> bool:
    return name[:1].isalpha() or name[:1] == "_"


def _checksum(original: str) -> str:
    return f"_{crc32(original.encode(errors='surrogatepass')):08x}"


def _with_checksum(text: str, original: str, limit: int) -> str:
    """Fit `text` in `limit`, with an ending that keeps different originals apart."""
    checksum = _checksum(original)
    return text[: limit - len(checksum)].rstrip("_") + checksum
