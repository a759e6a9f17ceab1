"""What one conversation remembers, and its saved form."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from attrs import asdict, define, field

from hostkit.config.conversation import Style
from hostkit.config.structure import structure
from hostkit.errors import ConfigError

VERSION = 1


@define(kw_only=True)
class State:
    """Everything that a conversation needs to go on in another process."""

    style: Style
    # Every name that has been on the menu, in order of first appearance.
    order: list[str] = field(factory=list)
    # The tools that were found or called, the most recent last.
    found: list[str] = field(factory=list)
    # Anthropic's declarations of the tools that a result has referred to.
    referenced: dict[str, dict[str, Any]] = field(factory=dict)
    # The sources whose instructions went out with a search result.
    briefed: list[str] = field(factory=list)
    skills: list[str] = field(factory=list)
    approvals: set[str] = field(factory=set)
    outputs: dict[str, str] = field(factory=dict)
    outputs_made: int = 0

    def touch(self, name: str) -> None:
        """Make a tool the most recently found."""
        if name in self.found:
            self.found.remove(name)
        self.found.append(name)

    def save(self) -> dict[str, Any]:
        plain = {"style": self.style.value, "approvals": sorted(self.approvals)}
        return {"version": VERSION, **asdict(self), **plain}

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> "State":
        if not isinstance(saved, Mapping) or saved.get("version") != VERSION:
            raise ConfigError(
                f"The saved conversation is not in format version {VERSION}. Pass the mapping "
                "that Conversation.state() gave; if a newer hostkit made it, upgrade."
            )
        fields = {key: deepcopy(value) for key, value in saved.items() if key != "version"}
        return structure(fields, cls, "The saved conversation")
