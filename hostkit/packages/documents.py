"""A package's JSON files, and the words for what is wrong with their fields."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

from hostkit.errors import Level
from hostkit.packages.package import SPEC_VERSION
from hostkit.runtime.safe_reading import Refused, decode, read_whole, resolve_inside
from hostkit.skills.findings import Findings, quote
from hostkit.text import clip, suggest

MAX_DOCUMENT = 2**20
_MAX_HINTS = 50


def read_text(file: Path, root: Path) -> str:
    return decode(read_whole(resolve_inside(file, root), MAX_DOCUMENT))


def read_object(file: Path, root: Path, findings: Findings) -> dict[str, Any]:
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
        data = json.loads(read_text(file, root), object_pairs_hook=as_object, parse_constant=refuse)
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
    """`$schema` only selects the rules. It is never fetched."""
    wanted = f"https://agent-plugins.org/schemas/{SPEC_VERSION}/{kind}.schema.json"
    if "$schema" not in document:
        yield f'$schema: is missing. Set it to "{wanted}".'
    elif document["$schema"] != wanted:
        found = quote(document["$schema"])
        yield f'$schema: {found} is not supported; only {SPEC_VERSION} is. Set it to "{wanted}".'


def unknown_fields(data: Mapping[str, Any], known: Collection[str], at: str = "") -> Iterator[str]:
    for count, key in enumerate(clip(key, 80) for key in data if key not in known):
        hint = suggest(key, known) if count < _MAX_HINTS else ""
        yield f"{at}{key}: is not a field here.{hint or ' Remove it.'}"


def not_strings(data: Mapping[str, Any], keys: Collection[str], at: str = "") -> Iterator[str]:
    for key in keys:
        if not isinstance(data.get(key, ""), str):
            yield f"{at}{key}: is not a string. Write it as text in double quotes."


def is_list_of_strings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
