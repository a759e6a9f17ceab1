"""Checking a package or a skill for its author, without starting anything."""

import os
from collections.abc import Sized
from pathlib import Path

from attrs import frozen

from hostkit.errors import Diagnostic, Level
from hostkit.packages.reader import inspect_package, manifest_file, read_components
from hostkit.skills.findings import Findings
from hostkit.skills.loading import SkillLoader
from hostkit.skills.search import SKILL_FILE, SkillSearch


@frozen
class Validation:
    summary: str
    diagnostics: list[Diagnostic]


def validate(path: Path) -> Validation:
    """`path` is a package, a skill, a folder of skills, or the main file of one."""
    if path.name in (SKILL_FILE, "plugin.json", "mcp.json", ".mcp.json"):
        path = path.parent
    root = Path(os.path.realpath(path))
    root = root.parent if manifest_file(root.parent) == root / "plugin.json" else root
    if manifest_file(root) is None and root.is_dir():
        # A linked skill goes by the name of the link, as it does in a host.
        return _skills(Path(os.path.abspath(path)))  # noqa: PTH100
    findings = Findings(root.name, root)
    if package := inspect_package(root, findings):
        contents = f"{_count(package.skills, 'skill')}, {_count(package.servers, 'server')}"
        return Validation(f"{package.name} ({package.spec}): {contents}", findings.diagnostics)
    if manifest_file(root) == root / "plugin.json":
        # A host stops at a bad manifest, but its author wants every problem in one run.
        read_components(root, findings, root.name)
    return Validation("The package is rejected", findings.diagnostics)


def _skills(root: Path) -> Validation:
    """A host is lenient with these. Their author is told what the specification refuses."""
    findings = Findings(root.name, root)
    files = list(SkillSearch(findings).under(root))
    if not files:
        text = f"holds neither a plugin.json nor any {SKILL_FILE}. Name a package or a skill."
        findings.add(Level.ERROR, root, text)
    loader = SkillLoader(findings, root.name, strict=True, verdict="Strict clients skip the skill.")
    summary = f"{len(loader.load(files, root))} of {_count(files, 'skill')} valid"
    return Validation(summary, findings.diagnostics)


def _count(items: Sized, noun: str) -> str:
    return f"{len(items)} {noun}{'' if len(items) == 1 else 's'}"
