"""Reading a package without starting anything: first its manifest, then each of its parts."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from hostkit.errors import Level, PackageError
from hostkit.packages import manifest as manifest_rules, servers, vendor, vendor_servers
from hostkit.packages.documents import read_object
from hostkit.packages.marketplace import entry_describing
from hostkit.packages.package import SPEC_VERSION, MarketplaceEntry, Package
from hostkit.packages.prompts import PromptReader
from hostkit.runtime.safe_reading import resolve_inside
from hostkit.skills.findings import Findings
from hostkit.skills.loading import SkillLoader
from hostkit.skills.search import SkillSearch
from hostkit.text import visible
from hostkit.tools.skill import Skill


def read_package(path: str | os.PathLike[str], *, name: str | None = None) -> Package:
    """Read the package in a folder, under its own name or the one given.

    Raises `PackageError` if it is rejected as a whole. Lesser faults are in its `diagnostics`.
    """
    return read_or_reject(path, str(path), name)


def read_or_reject(
    path: str | os.PathLike[str],
    shown: str,
    name: str | None = None,
    entry: MarketplaceEntry | None = None,
) -> Package:
    """As `read_package`. `shown` names the package in an error, where `path` is only a copy."""
    root = Path(os.path.realpath(path))
    findings = Findings("package", root)
    package = inspect_package(root, findings, name, entry)
    if package is None:
        raise PackageError(f"The package at {visible(shown)} is rejected. {findings.errors()}")
    return package


def manifest_file(root: Path) -> Path | None:
    """The file that describes a package. A root `plugin.json` comes first, even a broken one."""
    files = (root / name for name in ("plugin.json", *vendor.LAYOUTS))
    return next((file for file in files if os.path.lexists(file)), None)


def inspect_package(
    root: Path, findings: Findings, name: str | None = None, entry: MarketplaceEntry | None = None
) -> Package | None:
    """Read a package, with its marketplace's `entry` if it has one.

    Returns None if the package is rejected, and then `findings` says why.
    """
    file = manifest_file(root)
    manifest = None
    with findings.catching(file or "plugin.json"):
        if not os.path.isdir(root):  # noqa: PTH112 (Path's own raises without permission)
            findings.add(Level.ERROR, root, "is no folder. Name the package's folder.")
        elif file:
            manifest = read_object(file, root, findings)
        else:
            entry, manifest = entry or entry_describing(root, name), {}
    if manifest is None:
        return None

    if file == root / "plugin.json":
        if not manifest_rules.check(manifest, file, findings):
            return None
        spec = SPEC_VERSION
    elif file:
        spec = vendor.LAYOUTS[file.relative_to(root).as_posix()]
    else:
        spec = entry.spec if entry else ""
    file = file or root / "marketplace.json"
    vendor.report_ignored(root, file, {} if spec == SPEC_VERSION else manifest, entry, findings)
    if spec != SPEC_VERSION:
        manifest = vendor.complete_manifest(root, file, manifest, entry, findings)
        if manifest is None:
            return None
    return read_parts(root, file, spec, manifest, findings, name or manifest["name"])


def read_parts(
    root: Path, file: Path, spec: str, manifest: Mapping[str, Any], findings: Findings, name: str
) -> Package:
    """Read the skills, servers, commands and agents of a package whose manifest is `file`."""
    source = f"package:{name}"
    if spec == SPEC_VERSION:
        skills = _standard_skills(root, findings, name)
        found_servers = servers.read_servers(root, findings)
    else:
        skills = vendor.read_skills(root, file, manifest["skills"], findings, name)
        found_servers = vendor_servers.read_servers(root, file, manifest, findings)
    # The standard fixes where everything lies, so its manifest cannot name other places.
    prompts = PromptReader(root, file, {} if spec == SPEC_VERSION else manifest, name, findings)
    commands, agents = tuple(prompts.commands()), tuple(prompts.agents())
    texts = {key: value for key, value in manifest.items() if isinstance(value, str)}
    return Package(
        name=name,
        own_name=texts.get("name", name),
        root=root,
        spec=spec,
        version=texts.get("version"),
        description=texts.get("description"),
        skills=tuple(evolve(skill, source=source) for skill in skills),
        servers=found_servers,
        commands=commands,
        agents=agents,
        diagnostics=tuple(evolve(found, source=source) for found in findings.diagnostics),
    )


def _standard_skills(root: Path, findings: Findings, name: str) -> list[Skill]:
    folder = root / "skills"
    if os.path.lexists(folder):
        with findings.catching(folder, after="No skill of this package is loaded."):
            resolve_inside(folder, root)
            files = SkillSearch(findings, root).directly_under(folder)
            return SkillLoader(findings, name, root, strict=True).load(files, root)
    return []
