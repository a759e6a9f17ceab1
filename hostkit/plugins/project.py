"""Checking a plugin's `pyproject.toml` for its author, without importing the plugin."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hostkit.config.layers import read_toml
from hostkit.errors import Diagnostic, Level
from hostkit.plugins.discovery import DEFAULT_GROUP
from hostkit.plugins.extension import RESERVED_NAMES

_TARGET = re.compile(r"\s*(\w+(?:\.\w+)*)\s*(?::\s*\w+(?:\.\w+)*\s*)?")
_NAMESAKE = re.compile(r"\s*hostkit(?![\w.-])", re.IGNORECASE)


def check_project(path: Path) -> tuple[list[str], list[Diagnostic]] | None:
    """The plugins that a project declares and their faults; or None, if it declares none."""
    file = path if path.name == "pyproject.toml" else path / "pyproject.toml"
    if not file.is_file():
        return None
    match read_toml(file):
        case {"project": {"entry-points": dict(groups)} as project}:
            if isinstance(points := groups.get(DEFAULT_GROUP), dict):
                faults = _faults(points, project.get("dependencies"), file.parent)
                return list(points), [
                    Diagnostic(file.parent.name, level, f"{file.name}: {text}")
                    for level, text in faults
                ]
    return None


def _faults(points: dict[str, Any], dependencies: Any, root: Path) -> Iterator[tuple[Level, str]]:
    if isinstance(dependencies, list) and any(_NAMESAKE.match(str(one)) for one in dependencies):
        yield Level.ERROR, '"hostkit" is an unrelated project. Depend on "agent-hostkit".'
    for name, target in points.items():
        if name in RESERVED_NAMES or ":" in name:
            yield Level.ERROR, f'the name "{name}" is reserved, as is any with a colon. Rename it.'
        if not (match := _TARGET.fullmatch(str(target))):
            yield Level.ERROR, f'"{name}" must point to "module" or "module:Class".'
            continue
        places = [Path(folder, *match[1].split(".")) for folder in (root, root / "src")]
        if not any(place.is_dir() or place.with_suffix(".py").is_file() for place in places):
            yield Level.WARNING, f'"{name}" points to {match[1]}, which is not in . or in src.'
