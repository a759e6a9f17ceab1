"""What one conversation remembers, and its saved form."""

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import msgspec
from attrs import define, evolve, field

from hostkit.config.settings import Style
from hostkit.errors import ConfigError, HostkitError
from hostkit.tools.call import new_id

VERSION = 2


@define(kw_only=True)
class Step:
    """One call of a paused turn. It has a `result`, or else a `ticket` with which to resume it."""

    # The fields of the provider's `Request`.
    request: dict[str, Any]
    result: dict[str, Any] | None = None
    # The tools that a search found, for a provider that loads them itself.
    found: list[str] = field(factory=list)
    ticket: str | None = None
    # The fields of its `ApprovalRequest`. Without one, it only waits for the calls before it.
    question: dict[str, Any] | None = None
    # Whether a person has said yes already.
    approved: bool = False


@define
class Turn:
    """The calls of one answer from a model, in the provider's `format`."""

    format: str
    steps: list[Step]


@define(kw_only=True)
class ConversationState:
    """Everything that a conversation needs to go on in another process."""

    style: Style
    id: str = field(factory=new_id)
    user: str | None = None
    # Every name that has been on the menu, in order of first appearance.
    order: list[str] = field(factory=list)
    # The tools that were found or called, the most recent last.
    found: list[str] = field(factory=list)
    # Anthropic's declarations of the tools that a result has referred to.
    referenced: dict[str, dict[str, Any]] = field(factory=dict)
    # The sources whose instructions went out with a search result.
    briefed: list[str] = field(factory=list)
    # The qualified names of the skills that were loaded.
    skills: list[str] = field(factory=list)
    # The keys of the approvals that were given for this conversation.
    approvals: set[str] = field(factory=set)
    # The whole text of truncated outputs, by id.
    outputs: dict[str, str] = field(factory=dict)
    outputs_made: int = 0
    # The tools and skills whose untrusted text it holds.
    untrusted: list[str] = field(factory=list)
    # For plugins.
    data: dict[str, Any] = field(factory=dict)
    # Whether the hooks have been told of its start, and of its end.
    started: bool = False
    ended: bool = False
    # How many times in a row an `after_reply` hook has had the model go on.
    continuations: int = 0
    # The turn that is waiting for approval.
    paused: Turn | None = None

    def touch(self, name: str) -> None:
        """Make a tool the most recently found."""
        if name in self.found:
            self.found.remove(name)
        self.found.append(name)

    def save(self) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for key, value in self.data.items():
            try:
                data.update(json.loads(json.dumps({key: value}, allow_nan=False)))
            except (TypeError, ValueError, RecursionError) as error:
                problem = f"conversation.data must hold only JSON, and {key!r} does not: {error}."
                raise HostkitError(problem) from None
        fields = msgspec.to_builtins(evolve(self, data=data) if data else self)
        return {"version": VERSION, **fields, "approvals": sorted(self.approvals)}

    @classmethod
    def restore(cls, saved: Mapping[str, Any], user: str | None) -> "ConversationState":
        if not isinstance(saved, Mapping) or saved.get("version") not in (1, VERSION):
            raise ConfigError(
                f"The saved conversation is not in format version 1 or {VERSION}. Pass the mapping "
                "that Conversation.state() gave; if a newer hostkit made it, upgrade."
            )
        fields = {key: deepcopy(value) for key, value in saved.items() if key != "version"}
        # Version 1 has no `started`, and its conversations had all begun.
        from hostkit.config.structure import structure

        state = structure({"started": True} | fields, cls, "The saved conversation")
        if state.user != user:
            raise ConfigError("The saved conversation belongs to another user.")
        return state
