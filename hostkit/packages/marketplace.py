"""A `marketplace.json`: the list of packages that a repository offers, and where each lies."""

import os
import posixpath
from pathlib import Path
from typing import Any

from attrs import frozen

from hostkit.errors import Diagnostic, Level
from hostkit.packages.documents import read_object
from hostkit.packages.manifest import nearest_valid_name
from hostkit.packages.package import MarketplaceEntry
from hostkit.runtime.safe_reading import Refused
from hostkit.skills.findings import Findings, quote

MAX_MARKETPLACE = 16 * 2**20
MAX_LEVELS_UP = 3
FILES = {
    ".claude-plugin/marketplace.json": "claude-code",
    ".agents/plugins/marketplace.json": "codex",
    ".cursor-plugin/marketplace.json": "cursor",
    "marketplace.json": "claude-code",
}
_CLIENT_FOLDERS = (".claude-plugin", ".cursor-plugin")


@frozen
class Marketplace:
    """The packages that a repository offers, by name, and what is wrong with its list."""

    entries: dict[str, MarketplaceEntry]
    diagnostics: tuple[Diagnostic, ...]


def read_marketplace(root: Path) -> Marketplace | None:
    """Read every client's marketplace file in a folder. Returns None if it has none.

    Where several list one name, the first file in `FILES` counts.
    """
    if root.name in _CLIENT_FOLDERS or root.parent.name == ".agents":
        return None  # The file in such a folder belongs to the marketplace above it.
    files = {root / name: spec for name, spec in FILES.items() if os.path.lexists(root / name)}
    findings = Findings("marketplace", root)
    entries: dict[str, MarketplaceEntry] = {}
    for file, spec in files.items():
        with findings.catching(file):
            for name, entry in _read_file(file, root, spec, findings).items():
                entries.setdefault(name, entry)
    return Marketplace(entries, tuple(findings.diagnostics)) if files else None


def entry_describing(root: Path, name: str | None = None) -> MarketplaceEntry:
    """The entry for a folder without a manifest, from the nearest marketplace in or above it.

    `name` chooses among several entries for the folder. Raises `Refused` if none fits.
    """
    entries, why = [], ""
    for top in [root, *root.parents][: MAX_LEVELS_UP + 1]:
        if marketplace := read_marketplace(top):
            folder = root.relative_to(top).as_posix()
            entries = [entry for entry in marketplace.entries.values() if entry.folder == folder]
            why = "".join(f" {found.message}" for found in marketplace.diagnostics[:3])
        if marketplace or os.path.lexists(top / ".git"):
            break
    if not entries:
        raise Refused(
            "is missing, as is a Claude Code, Codex or Cursor manifest, and no marketplace.json "
            "describes this folder. Add one, or list a plain folder of skills under `skills` in "
            f"the config.{why}"
        )
    chosen = [entry for entry in entries if entry.name == name] or entries
    if len(chosen) > 1:
        raise Refused(
            "is missing, and marketplace.json describes several packages in this folder. "
            f"Give it the name of one: {quote(', '.join(entry.name for entry in chosen))}."
        )
    return chosen[0]


def _read_file(
    file: Path, root: Path, spec: str, findings: Findings
) -> dict[str, MarketplaceEntry]:
    document = read_object(file, root, findings, MAX_MARKETPLACE)
    if not isinstance(document.get("plugins"), list):
        raise Refused("plugins: is missing or not a list. List each package's name and source.")
    match document:
        case {"metadata": {"pluginRoot": str(base)}}:
            pass
        case _:
            base = "."
    entries: dict[str, MarketplaceEntry] = {}
    for number, fields in enumerate(document["plugins"], 1):
        with findings.catching(file, f"plugins: entry {number}", "It is skipped."):
            entry = _entry(fields, spec, root, base)
            if entries.setdefault(entry.name, entry) is not entry:
                text = f"plugins: {quote(entry.name)} is listed twice, and the first one counts."
                findings.add(Level.WARNING, file, text)
    return entries


def _entry(fields: Any, spec: str, root: Path, base: str) -> MarketplaceEntry:
    written = fields.get("name") if isinstance(fields, dict) else None
    if not isinstance(written, str) or not (name := nearest_valid_name(written)):
        raise Refused('has no name with a Latin letter or digit. Add one, such as "my-package".')
    folder: str | None
    match fields.get("source"):
        case str(path) | {"source": "local", "path": str(path)} if path.strip():
            path = path.strip().replace("\\", "/")
            # Clients differ on whether `pluginRoot` also applies to a path that starts with a dot.
            if not (path.startswith(".") and os.path.lexists(root / path)):
                path = posixpath.join(base, path)
            folder = posixpath.normpath(path)
        case {"source": str()}:
            folder = None
        case _:
            raise Refused(f'({name}) has no usable source. Write one such as "./plugins/{name}".')
    description = fields.get("description")
    description = description if isinstance(description, str) else ""
    return MarketplaceEntry(name, description, spec, folder, fields)
