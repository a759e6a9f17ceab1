"""Checking a package, a skill, a marketplace or a plugin's project, without starting anything."""

import os
from collections.abc import Sized
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from hostkit.errors import Diagnostic, Level
from hostkit.packages.marketplace import entry_describing, read_marketplace
from hostkit.packages.package import SPEC_VERSION
from hostkit.packages.reader import inspect_package, manifest_file, read_parts
from hostkit.plugins.project import check_project
from hostkit.runtime.safe_reading import Refused, resolve_inside
from hostkit.skills.findings import Findings
from hostkit.skills.loading import SkillLoader
from hostkit.skills.search import SKILL_FILE, SkillSearch


@frozen
class Validation:
    """One line on what was checked, and every problem that was found."""

    summary: str
    diagnostics: list[Diagnostic]


def validate(path: Path) -> Validation:
    """Check a folder, or the folder that a file belongs to."""
    # A linked skill goes by the name of the link, as it does in a host.
    path = Path(os.path.abspath(path))  # noqa: PTH100
    if path.name == SKILL_FILE:
        path = path.parent
    if path.is_dir():
        return _folder(path) or _skills(path)
    # A file lies at most this far down, as in `.agents/plugins/` or `src/module/`.
    for folder in path.parents[:3] if path.exists() else ():
        if path.suffix == ".py":
            found = _project(folder)
        elif path.name == "marketplace.json":
            found = _marketplace(folder.resolve())
        else:
            found = _folder(folder)
        if found:
            return found
    if not path.exists():
        text = "does not exist. Check the path."
    elif path.suffix == ".py":
        text = (
            "is Python, and no pyproject.toml above it declares a plugin. Declare one as an entry "
            'point in the group "hostkit.plugins"; `hostkit new plugin NAME` writes an example.'
        )
    else:
        text = "is no part of a package, a marketplace or a plugin's project. Name a folder."
    findings = Findings(path.name)
    findings.add(Level.ERROR, path.name, text)
    return Validation("Nothing was checked", findings.diagnostics)


def _folder(folder: Path) -> Validation | None:
    root = folder.resolve()
    if manifest_file(root.parent) == root / "plugin.json":  # Such as `.claude-plugin` itself.
        root = root.parent
    if manifest_file(root):
        return _package(root)
    if found := _project(root) or _marketplace(root):
        return found
    with suppress(Refused):
        entry_describing(root)
        return _package(root)
    return None


def _package(root: Path) -> Validation:
    findings = Findings(root.name, root)
    if package := inspect_package(root, findings):
        counts = [_count(package.skills, "skill"), _count(package.servers, "server")]
        for items, noun in ((package.commands, "command"), (package.agents, "agent")):
            counts += [_count(items, noun)] if items else []
        summary = f"{package.name} ({package.spec}): {', '.join(counts)}"
        return Validation(summary, findings.diagnostics)
    if (file := root / "plugin.json") == manifest_file(root):
        # A host stops at a bad manifest, but its author wants every problem in one run.
        read_parts(root, file, SPEC_VERSION, {}, findings, root.name)
    return Validation("The package is rejected", findings.diagnostics)


def _marketplace(root: Path) -> Validation | None:
    """Check the list, and each package that lies within it. Nothing is fetched."""
    marketplace = read_marketplace(root)
    if marketplace is None:
        return None
    findings = Findings(root.name, root, list(marketplace.diagnostics))
    for name, entry in marketplace.entries.items():
        if entry.folder:
            with findings.catching(entry.folder):
                folder = resolve_inside(root / entry.folder, root, "the marketplace")
                inspect_package(folder, findings, name, entry)
    summary = f"A marketplace of {_count(marketplace.entries, 'package')}"
    return Validation(summary, findings.diagnostics)


def _project(root: Path) -> Validation | None:
    if not (checked := check_project(root)):
        return None
    names, diagnostics = checked
    return Validation(f"A Python project with plugins: {', '.join(names)}", diagnostics)


def _skills(root: Path) -> Validation:
    """Check skills strictly by the specification, although a host reads them leniently."""
    findings = Findings(root.name, root)
    files = list(SkillSearch(findings).under(root))
    if not files:
        text = f"holds neither a plugin.json nor any {SKILL_FILE}. Name a package or a skill."
        findings.add(Level.ERROR, root, text)
    note = "Strict clients skip the skill."
    skills = SkillLoader(findings, root.name, strict=True, skip_note=note).load(files, root)
    return Validation(f"{len(skills)} of {_count(files, 'skill')} valid", findings.diagnostics)


def _count(items: Sized, noun: str) -> str:
    return f"{len(items)} {noun}{'' if len(items) == 1 else 's'}"
