"""Comparing a saved snapshot with a host."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from hostkit.errors import ConfigError
from hostkit.runtime.safe_reading import read_text
from hostkit.runtime.storage import MAX_STORED_BYTES

# The keys that tell the items of each list apart.
_IDENTITIES = {
    "skills": ("path",),
    "mcpServers": ("id",),
    "tools": ("server", "name"),
    "commands": ("name",),
    "agents": ("name",),
}


def drift(
    file: Path, id: str | None, ids: Collection[str], take: Callable[[str | None], Any]
) -> list[str]:
    """A line for each difference between the file and the snapshot that `take` gives."""
    saved = _read(file)
    return list(_differences(saved, take(id or _subject(saved, ids)), ""))


def _read(file: Path) -> dict[str, Any]:
    advice = "Write it again with `hostkit snapshot`."
    try:
        saved = json.loads(read_text(file, MAX_STORED_BYTES))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{file} is not valid JSON ({error}). {advice}") from None
    match saved:
        case {"extensions": dict()} | {"plugin": {"name": str()}}:
            return dict(saved)
    raise ConfigError(f"{file} is not a snapshot. {advice}")


def _subject(saved: dict[str, Any], known: Collection[str]) -> str | None:
    """The id of the one extension that a saved snapshot describes."""
    if "plugin" not in saved:
        return None
    name = saved["plugin"]["name"]
    ids = [f"package:{name}", name, f"mcp:{name}", f"skills:{name}"]
    return next((id for id in ids if id in known), ids[0])


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    """A line for each value that went or came, under the path that leads to it."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        # As JSON text, since Python takes True for 1.
        if _text(old) != _text(new):
            yield from (f"- {path}: {_text(old)}", f"+ {path}: {_text(new)}")
        return
    before, after = dict(_members(old, path)), dict(_members(new, path))
    for place in before | after:
        if place not in after:
            yield f"- {place}: {_text(before[place])}"
        elif place not in before:
            yield f"+ {place}: {_text(after[place])}"
        else:
            yield from _differences(before[place], after[place], place)


def _members(table: dict[str, Any], path: str) -> Iterator[tuple[str, Any]]:
    """Each value with its path. Listed items go by name, so that a new one is one new line."""
    for key, value in table.items():
        place = f"{path}.{key}" if path else key
        if "plugin" in table and (named := _by_name(key, value)) is not None:
            yield from ((f"{place}[{name}]", item) for name, item in named.items())
        else:
            yield place, value


def _by_name(key: str, items: Any) -> dict[str, Any] | None:
    try:
        named = {"/".join(filter(None, (i[part] for part in _IDENTITIES[key]))): i for i in items}
    except (KeyError, TypeError):
        return None
    return named if len(named) == len(items) else None


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
