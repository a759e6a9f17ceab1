"""Reading a package without starting anything: its root, manifest, skills and servers."""

import os
from pathlib import Path

from hostkit.config.servers import ServerSettings
from hostkit.errors import Level, PackageError
from hostkit.packages import manifest as manifest_rules, vendor
from hostkit.packages.documents import read_object
from hostkit.packages.package import SPEC_VERSION, Package
from hostkit.packages.servers import read_servers
from hostkit.runtime.safe_reading import Refused, resolve_inside
from hostkit.skills.findings import Findings
from hostkit.skills.search import SkillSearch
from hostkit.text import visible
from hostkit.tools.skill import Skill


def read_package(path: str | os.PathLike[str], *, name: str | None = None) -> Package:
    """Read the package in a folder, under its own name or the one given.

    Raises `PackageError` if it is rejected as a whole. Lesser faults are in its `diagnostics`.
    """
    return read_or_reject(Path(os.path.realpath(path)), str(path), name)


def read_or_reject(root: Path, shown: str, name: str | None = None) -> Package:
    """`shown` is where the user knows the package to be."""
    findings = Findings("package", root)
    package = inspect_package(root, findings, name)
    if package is None:
        reasons = (found.message for found in findings.diagnostics if found.level is Level.ERROR)
        raise PackageError(f"The package at {visible(shown)} is rejected. {' '.join(reasons)}")
    return package


def manifest_file(root: Path) -> Path | None:
    """A root `plugin.json`, even a broken one, rules out every other layout."""
    files = (root / name for name in ("plugin.json", *vendor.LAYOUTS))
    return next((file for file in files if os.path.lexists(file)), None)


def inspect_package(root: Path, findings: Findings, name: str | None = None) -> Package | None:
    """The package; or None, and `findings` says why it is rejected."""
    file = manifest_file(root)
    if file is None:
        text = (
            "is missing, as is a Claude Code, Codex or Cursor manifest. Add one, or list a plain "
            "folder of skills under `skills` in the config."
            if os.path.isdir(root)  # noqa: PTH112 (Path's own raises without permission)
            else "cannot be there, as the path is no folder. Name the package's folder."
        )
        findings.add(Level.ERROR, "plugin.json", text)
        return None
    try:
        manifest = read_object(file, root, findings)
    except Refused as error:
        findings.add(Level.ERROR, file, str(error))
        return None
    if file.parent != root:
        return vendor.read_layout(root, file, manifest, findings, name)

    for problem in manifest_rules.ignorable_problems(manifest):
        findings.add(Level.WARNING, file, f"{problem} It is ignored.")
    if problems := list(manifest_rules.fatal_problems(manifest)):
        for problem in problems:
            findings.add(Level.ERROR, file, problem)
        return None
    skills, servers = read_components(root, findings, name or manifest["name"])
    vendor.report_ignored(root, file, findings)
    return Package.assemble(root, SPEC_VERSION, manifest, skills, servers, findings, name)


def read_components(
    root: Path, findings: Findings, name: str
) -> tuple[list[Skill], dict[str, ServerSettings]]:
    """What lies at the two fixed locations of Agent Plugins 1.0.0."""
    return _read_skills(root, findings, name), read_servers(root, findings)


def _read_skills(root: Path, findings: Findings, name: str) -> list[Skill]:
    folder = root / "skills"
    if not os.path.lexists(folder):
        return []
    from hostkit.skills.loading import SkillLoader  # YAML is slow to import.

    try:
        resolve_inside(folder, root)
    except Refused as error:
        findings.add(Level.ERROR, folder, f"{error} No skill of this package is loaded.")
        return []
    files = SkillSearch(findings, root).directly_under(folder)
    return SkillLoader(findings, name, root, strict=True).load(files, root)
