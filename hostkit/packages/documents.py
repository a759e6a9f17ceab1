"""Reading a package's JSON files, and checking the fields and paths that they hold."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

from hostkit.errors import Level
from hostkit.packages.package import SPEC_VERSION
from hostkit.runtime.safe_reading import Refused, decode, read_whole, resolve_inside
from hostkit.skills.findings import Findings, quote
from hostkit.text import clip, suggest

MAX_DOCUMENT = 2**20
_MAX_HINTS = 50
_MAX_STARS = 6
_SHAPES: dict[type, str] = {
    str: "a string. Write it as text in double quotes.",
    list: 'a list of strings. Write it as ["one", "two"].',
    dict: 'an object. Write it as {"name": "value"}.',
}


def read_inside(file: Path, root: Path, limit: int = MAX_DOCUMENT) -> str:
    """The text of a file that no link leads out of `root`. Raises `Refused`."""
    return decode(read_whole(resolve_inside(file, root), limit))


def read_object(
    file: Path, root: Path, findings: Findings, limit: int = MAX_DOCUMENT
) -> dict[str, Any]:
    """Parse a file that must be strict JSON with an object at the top."""

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            text = f"{quote(key)} appears more than once, and the last one counts. Keep only one."
            findings.add(Level.WARNING, file, text)
        return members

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is no JSON value")

    try:
        text = read_inside(file, root, limit)
        data = json.loads(text, object_pairs_hook=as_object, parse_constant=refuse)
    except RecursionError:
        raise Refused("is nested too deeply to read. Flatten it.") from None
    except ValueError as error:
        raise Refused(
            f"is not valid JSON ({error}). Correct it there: JSON takes no comments, single "
            "quotes or trailing commas."
        ) from None
    if not isinstance(data, dict):
        raise Refused("does not hold a JSON object. Put its fields between { and }.")
    return data


def schema_problems(document: Mapping[str, Any], kind: str) -> Iterator[str]:
    """Check that `$schema` names the version that hostkit implements. It is never fetched."""
    wanted = f"https://agent-plugins.org/schemas/{SPEC_VERSION}/{kind}.schema.json"
    if "$schema" not in document:
        yield f'$schema: is missing. Set it to "{wanted}".'
    elif document["$schema"] != wanted:
        found = quote(document["$schema"])
        yield f'$schema: {found} is not supported; only {SPEC_VERSION} is. Set it to "{wanted}".'


def unknown_fields(data: Mapping[str, Any], known: list[str], at: str = "") -> Iterator[str]:
    for count, key in enumerate(clip(key, 80) for key in data if key not in known):
        hint = suggest(key, known) if count < _MAX_HINTS else ""
        yield f"{at}{key}: is not a field here.{hint or ' Remove it.'}"


def type_problems(
    data: Mapping[str, Any], types: Mapping[str, type], at: str = ""
) -> Iterator[str]:
    """Check the fields that are present against `types`. A list or a dict must hold strings."""
    for key, wanted in types.items():
        value = data.get(key, wanted())
        if not isinstance(value, wanted) or (
            isinstance(value, list) and not all(isinstance(item, str) for item in value)
        ):
            yield f"{at}{key}: is not {_SHAPES[wanted]}"
        elif isinstance(value, dict):
            yield from type_problems(value, dict.fromkeys(value, str), f"{key}.")


def as_list(value: object) -> list[Any]:
    """A manifest's field that holds nothing, one item, or a list of items."""
    return list(value) if isinstance(value, list) else [value] if value else []


def matching_paths(written: object, root: Path) -> list[Path]:
    """What a path or a glob in a manifest names. Raises `Refused` for a path outside `root`."""
    if not isinstance(written, str):
        raise Refused("is not a path. Write one such as ./folder/.")
    path = resolve_inside(root / written.removeprefix("${CLAUDE_PLUGIN_ROOT}/"), root)
    if os.path.lexists(path) or not any(mark in written for mark in "*?["):
        return [path]
    pattern = path.relative_to(root).as_posix()
    if pattern.count("*") > _MAX_STARS:
        raise Refused(f"has more than {_MAX_STARS} stars. Write a simpler pattern.")
    try:
        matches = sorted(root.glob(pattern))
    except (ValueError, OSError) as error:
        raise Refused(f"is not a usable pattern: {error}.") from None
    if not matches:
        raise Refused("matches nothing. Check the pattern.")
    return matches
