"""The rules for `plugin.json` in Agent Plugins 1.0.0 (sections 5 and 8.1)."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hostkit.packages.documents import (
    is_list_of_strings,
    not_strings,
    schema_problems,
    unknown_fields,
)
from hostkit.skills.findings import quote

MAX_NAME = 64
_TEXTS = ("name", "version", "description", "homepage", "repository", "license")
_FIELDS = (*_TEXTS, "$schema", "author", "keywords", "extensions")
_AUTHOR = ("name", "email", "url")
_NAME = re.compile(r"(?!.*(?:--|\.\.))[a-z0-9]([a-z0-9.-]*[a-z0-9])?")


def is_valid_name(name: str) -> bool:
    return len(name) <= MAX_NAME and bool(_NAME.fullmatch(name))


def nearest_valid_name(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:MAX_NAME].strip("-")


def ignorable_problems(manifest: Mapping[str, Any]) -> Iterator[str]:
    """The two violations that are reported, after which loading goes on."""
    yield from unknown_fields(manifest, _FIELDS)
    if not isinstance(manifest.get("extensions", {}), dict):
        yield "extensions: is not an object. Key it by namespace, or remove it."


def fatal_problems(manifest: Mapping[str, Any]) -> Iterator[str]:
    """Every other violation. One is enough to reject the package."""
    yield from schema_problems(manifest, "plugin")
    yield from not_strings(manifest, _TEXTS)
    if "name" not in manifest:
        yield 'name: is missing. Add one, such as "my-package".'
    elif isinstance(name := manifest["name"], str) and not is_valid_name(name):
        yield (
            f"name: {quote(name)} is not 1 to {MAX_NAME} lower-case letters, digits, hyphens and "
            "periods, with a letter or digit at each end and no -- or .. inside. "
            f'Use one such as "{nearest_valid_name(name) or "my-package"}".'
        )
    if isinstance(author := manifest.get("author", {}), dict):
        yield from unknown_fields(author, _AUTHOR, "author.")
        yield from not_strings(author, _AUTHOR, "author.")
    else:
        yield 'author: is not an object. Write it as {"name": "..."}.'
    if not is_list_of_strings(manifest.get("keywords", [])):
        yield 'keywords: is not a list of strings. Write it as ["one", "two"].'
    if isinstance(extensions := manifest.get("extensions"), dict):
        for namespace, value in extensions.items():
            if not isinstance(value, dict):
                yield f"extensions: {quote(namespace)} is not an object. Put its data in {{ }}."
