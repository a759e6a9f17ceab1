"""A package as it was read: nothing is started, and no placeholder is filled in."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from hostkit.config.servers import ServerSettings
from hostkit.errors import Diagnostic
from hostkit.skills.findings import Findings
from hostkit.tools.skill import Skill

SPEC_VERSION = "1.0.0"


@frozen
class Package:
    """`spec` is "1.0.0" for Agent Plugins, or else the client whose layout the package has.

    `name` is `own_name`, from the manifest, unless the user's config gives it another.
    """

    name: str
    own_name: str
    root: Path
    spec: str
    version: str | None
    description: str | None
    skills: tuple[Skill, ...]
    servers: Mapping[str, ServerSettings]
    diagnostics: tuple[Diagnostic, ...]

    @classmethod
    def assemble(
        cls,
        root: Path,
        spec: str,
        manifest: Mapping[str, Any],
        skills: Iterable[Skill],
        servers: Mapping[str, ServerSettings],
        findings: Findings,
        name: str | None,
    ) -> "Package":
        name = name or manifest["name"]
        source = f"package:{name}"
        texts = {key: value for key, value in manifest.items() if isinstance(value, str)}
        return cls(
            name,
            manifest["name"],
            root,
            spec,
            texts.get("version"),
            texts.get("description"),
            tuple(evolve(skill, source=source) for skill in skills),
            servers,
            tuple(evolve(found, source=source) for found in findings.diagnostics),
        )
