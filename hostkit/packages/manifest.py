"""The rules for `plugin.json` in Agent Plugins 1.0.0 (sections 5 and 8.1)."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hostkit.errors import Level
from hostkit.packages.documents import schema_problems, type_problems, unknown_fields
from hostkit.skills.findings import Findings, quote
from hostkit.skills.rules import HOOKS_DO_NOT_RUN

MAX_NAME = 64
_TEXTS = ("name", "version", "description", "homepage", "repository", "license")
_TYPES: dict[str, type] = {**dict.fromkeys(_TEXTS, str), "author": dict, "keywords": list}
_NAME = re.compile(r"(?!.*(?:--|\.\.))[a-z0-9]([a-z0-9.-]*[a-z0-9])?")


def nearest_valid_name(name: str) -> str:
    """`name` if it is valid, or else its letters and digits in kebab case, which may be none."""
    if len(name) <= MAX_NAME and _NAME.fullmatch(name):
        return name
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:MAX_NAME].strip("-")


def check(manifest: Mapping[str, Any], file: Path, findings: Findings) -> bool:
    """Report every violation, and return whether the package may load.

    The specification forgives two: an unknown field, and `extensions` that is not an object.
    """
    for problem in unknown_fields(manifest, [*_TYPES, "$schema", "extensions"]):
        hooks = f" It {HOOKS_DO_NOT_RUN}" if problem.startswith("hooks:") else " It is ignored."
        findings.add(Level.WARNING, file, problem + hooks)
    if not isinstance(manifest.get("extensions", {}), dict):
        text = "extensions: is not an object, so it is ignored. Key it by namespace, or remove it."
        findings.add(Level.WARNING, file, text)
    problems = list(_fatal_problems(manifest))
    for problem in problems:
        findings.add(Level.ERROR, file, problem)
    return not problems


def _fatal_problems(manifest: Mapping[str, Any]) -> Iterator[str]:
    yield from schema_problems(manifest, "plugin")
    yield from type_problems(manifest, _TYPES)
    if "name" not in manifest:
        yield 'name: is missing. Add one, such as "my-package".'
    elif isinstance(name := manifest["name"], str):
        valid = nearest_valid_name(name) or "my-package"
        if name != valid:
            yield (
                f"name: {quote(name)} is not 1 to {MAX_NAME} lower-case letters, digits, hyphens "
                "and periods, with a letter or digit at each end and no -- or .. inside. "
                f'Use one such as "{valid}".'
            )
    if isinstance(author := manifest.get("author"), dict):
        yield from unknown_fields(author, ["name", "email", "url"], "author.")
    if isinstance(extensions := manifest.get("extensions"), dict):
        for namespace, value in extensions.items():
            if not isinstance(value, dict):
                yield f"extensions: {quote(namespace)} is not an object. Put its data in {{ }}."
