"""The Claude Code, Codex and Cursor layouts, which count where there is no root `plugin.json`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hostkit.errors import Level
from hostkit.packages.documents import read_object
from hostkit.packages.manifest import is_valid_name, nearest_valid_name
from hostkit.packages.package import Package
from hostkit.packages.vendor_servers import read_servers
from hostkit.runtime.safe_reading import Refused, resolve_inside
from hostkit.skills.findings import Findings, quote
from hostkit.skills.search import SKILL_FILE, SkillSearch
from hostkit.tools.skill import Skill

LAYOUTS = {
    ".claude-plugin/plugin.json": "claude-code",
    ".codex-plugin/plugin.json": "codex",
    ".cursor-plugin/plugin.json": "cursor",
    ".cursor/plugin.json": "cursor",
}
_UNSUPPORTED_KEYS = (
    *("agents", "apps", "channels", "commands", "dependencies", "hooks", "lspServers"),
    *("monitors", "outputStyles", "rules", "userConfig"),
)
_UNSUPPORTED_PATHS = (
    *("agents", "commands", "hooks", "monitors", "output-styles", "rules"),
    *("hooks.json", ".app.json", ".lsp.json"),
)
_ONLY = "hostkit loads only skills and MCP servers."


def read_layout(
    root: Path, file: Path, manifest: Mapping[str, Any], findings: Findings, name: str | None
) -> Package | None:
    written = manifest.get("name")
    own = written if isinstance(written, str) else ""
    own = own if is_valid_name(own) else nearest_valid_name(own)
    if not own:
        text = 'name: is missing, or has no Latin letter or digit. Add one, such as "my-package".'
        findings.add(Level.ERROR, file, text)
        return None
    if own != written:
        findings.add(Level.WARNING, file, f'name: {quote(written)} is taken as "{own}". Use that.')
    for key in _UNSUPPORTED_KEYS:
        if key in manifest:
            findings.add(Level.WARNING, file, f"{key}: is ignored. {_ONLY}")
    folders = sorted(_skill_folders(root, file, manifest, findings))
    skills = _read_skills(root, folders, findings, name or own)
    servers = read_servers(root, file, manifest.get("mcpServers"), findings)
    report_ignored(root, file, findings)
    spec = LAYOUTS[file.relative_to(root).as_posix()]
    return Package.assemble(root, spec, {**manifest, "name": own}, skills, servers, findings, name)


def report_ignored(root: Path, used: Path, findings: Findings) -> None:
    """Name what other clients would load from this folder, and hostkit does not."""
    others = [root / name for name in LAYOUTS]
    if used.parent == root:
        others.append(root / ".mcp.json")
    for file in others:
        if file != used and os.path.lexists(file):
            keys = _unsupported_keys(file, root)
            text = f"is ignored, since {used.relative_to(root).as_posix()} describes the package."
            if keys:
                findings.add(Level.WARNING, file, f"{text} So are its {', '.join(keys)}: {_ONLY}")
            else:
                findings.add(Level.INFO, file, text)
    for name in _UNSUPPORTED_PATHS:
        if os.path.lexists(root / name):
            findings.add(Level.WARNING, name, f"is ignored. {_ONLY}")


def _unsupported_keys(file: Path, root: Path) -> list[str]:
    with suppress(Refused):
        return sorted(read_object(file, root, Findings("")).keys() & _UNSUPPORTED_KEYS)
    return []


def _skill_folders(
    root: Path, file: Path, manifest: Mapping[str, Any], findings: Findings
) -> Iterator[Path]:
    """`skills/` and what the manifest adds to it; failing both, the root as a single skill."""
    listed = manifest.get("skills") or []
    paths = [*listed] if isinstance(listed, list) else [listed]
    if os.path.lexists(root / "skills"):
        paths.append("skills")
    elif not paths and os.path.lexists(root / SKILL_FILE):
        paths.append(".")
    for path in paths:
        try:
            if not isinstance(path, str):
                raise Refused("is not a path. Write one such as ./skills/.")
            real = resolve_inside(root / path, root)
            yield real.parent if real.name == SKILL_FILE else real
        except Refused as error:
            findings.add(Level.ERROR, file, f"skills: {quote(path)} {error}")


def _read_skills(root: Path, folders: list[Path], findings: Findings, name: str) -> list[Skill]:
    from hostkit.skills.loading import SkillLoader  # YAML is slow to import.

    files = SkillSearch(findings, root).under(*folders)
    return SkillLoader(findings, name, root).load(files, root)
