"""A package as it was read, with nothing started or filled in, and its entry in a marketplace."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import field, frozen

from hostkit.config.servers import ServerSettings
from hostkit.errors import Diagnostic
from hostkit.tools.command import Agent, Command
from hostkit.tools.skill import Skill

SPEC_VERSION = "1.0.0"


@frozen
class Package:
    """What a package holds, and what is wrong with it."""

    # The name that the user's config or a marketplace gives it, or else `own_name`.
    name: str
    # The name in its manifest.
    own_name: str
    root: Path
    # "1.0.0" for Agent Plugins, or else the client whose layout it has, such as "codex".
    spec: str
    version: str | None
    description: str | None
    skills: tuple[Skill, ...]
    servers: Mapping[str, ServerSettings]
    diagnostics: tuple[Diagnostic, ...]
    commands: tuple[Command, ...] = ()
    agents: tuple[Agent, ...] = ()

    @property
    def is_standard(self) -> bool:
        """Whether it follows Agent Plugins, and not one client's own layout."""
        return self.spec == SPEC_VERSION


@frozen
class MarketplaceEntry:
    """One package that a marketplace offers."""

    name: str
    description: str
    # The client whose marketplace file lists it, such as "codex".
    spec: str
    # Its folder within the marketplace, or None if it is fetched from elsewhere.
    folder: str | None
    # The entry as written. It adds to the package's manifest, or stands in for a missing one.
    fields: dict[str, Any] = field(repr=False, hash=False)
