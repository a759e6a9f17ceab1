"""The Claude Code, Codex and Cursor layouts, which apply where there is no root `plugin.json`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hostkit.errors import Level
from hostkit.packages.documents import as_list, matching_paths, read_object
from hostkit.packages.manifest import nearest_valid_name
from hostkit.packages.package import MarketplaceEntry
from hostkit.runtime.safe_reading import Refused, resolve_inside
from hostkit.skills.findings import Findings, quote
from hostkit.skills.loading import SkillLoader
from hostkit.skills.rules import HOOKS_DO_NOT_RUN
from hostkit.skills.search import SKILL_FILE, SkillSearch
from hostkit.tools.skill import Skill

LAYOUTS = {
    ".claude-plugin/plugin.json": "claude-code",
    ".codex-plugin/plugin.json": "codex",
    ".cursor-plugin/plugin.json": "cursor",
    ".cursor/plugin.json": "cursor",
}
# Each manifest key that hostkit does not support, and where such parts lie by default.
_UNSUPPORTED = {
    "apps": [".app.json"],
    "channels": [],
    "dependencies": [],
    "hooks": ["hooks", "hooks.json"],
    "lspServers": [".lsp.json"],
    "monitors": ["monitors"],
    "outputStyles": ["output-styles"],
    "rules": ["rules"],
    "userConfig": [],
}
_ONLY = "hostkit loads only skills, commands, agents and MCP servers."


def complete_manifest(
    root: Path,
    file: Path,
    manifest: Mapping[str, Any],
    entry: MarketplaceEntry | None,
    findings: Findings,
) -> dict[str, Any] | None:
    """The manifest with its marketplace's entry merged in, a valid name and all skill folders.

    Returns None if it has no usable name.
    """
    listed = entry.fields if entry else {}
    merged = {**listed, **manifest}
    # By Claude Code's rules, an entry adds to a manifest unless it says `strict: false`.
    adds = bool(manifest) and listed.get("strict") is not False
    for key in listed.keys() & {"skills", "commands", "agents", "mcpServers"}:
        usual = key if key in ("commands", "agents") and (root / key).exists() else None
        merged[key] = as_list(adds and manifest.get(key, usual)) + as_list(listed[key])

    skills = as_list(merged.get("skills"))
    # Packages that share a marketplace's own folder each get only the skills that they list.
    if not (skills and entry and entry.folder == ".") and os.path.lexists(root / "skills"):
        skills.append("skills")
    elif not skills and os.path.lexists(root / SKILL_FILE):
        skills.append(".")

    written = merged.get("name")
    name = nearest_valid_name(written) if isinstance(written, str) else ""
    if not name:
        text = 'name: is missing, or has no Latin letter or digit. Add one, such as "my-package".'
        findings.add(Level.ERROR, file, text)
        return None
    if name != written:
        findings.add(Level.WARNING, file, f'name: {quote(written)} is taken as "{name}". Use that.')
    return merged | {"name": name, "skills": skills}


def read_skills(
    root: Path, file: Path, listed: list[object], findings: Findings, name: str
) -> list[Skill]:
    """Read leniently the skills under the paths and globs that the manifest `file` lists."""
    folders = set()
    for written in listed:
        with findings.catching(file, f"skills: {quote(written)}"):
            paths = matching_paths(written, root)
            for path in (resolve_inside(path, root) for path in paths):
                if path.name == SKILL_FILE:
                    folders.add(path.parent)
                elif len(paths) == 1 or path.is_dir():  # A glob also matches a README.
                    folders.add(path)
    files = SkillSearch(findings, root).under(*sorted(folders))
    return SkillLoader(findings, name, root).load(files, root)


def report_ignored(
    root: Path,
    used: Path,
    manifest: Mapping[str, Any],
    entry: MarketplaceEntry | None,
    findings: Findings,
) -> None:
    """Report what other clients would load from this package and hostkit does not."""
    declared = {used: manifest}
    if entry:
        declared[root / "marketplace.json"] = entry.fields
    others = [*LAYOUTS, ".mcp.json"] if used == root / "plugin.json" else LAYOUTS
    unused = [root / name for name in others if root / name != used]
    unused = [file for file in unused if os.path.lexists(file)]
    for file in unused:
        with suppress(Refused):
            declared[file] = read_object(file, root, Findings(""))

    unread = f"is ignored, since {used.relative_to(root).as_posix()} describes the package."
    warned = set()
    for key, usual_paths in _UNSUPPORTED.items():
        text = HOOKS_DO_NOT_RUN if key == "hooks" else f"is ignored. {_ONLY}"
        if files := [file for file, fields in declared.items() if fields.get(key)]:
            preface = f"{unread} " if files[0] in unused else ""
            findings.add(Level.WARNING, files[0], f"{preface}{key}: {text}")
            warned.add(files[0])
        elif paths := [path for path in usual_paths if os.path.lexists(root / path)]:
            findings.add(Level.WARNING, paths[0], text)
    for file in unused:
        if file not in warned:
            findings.add(Level.INFO, file, unread)
