"""A skill, as the registry holds it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import field, frozen


@frozen(kw_only=True)
class Skill:
    """The resident part of a `SKILL.md`. Its body is read when a model asks for it."""

    name: str
    description: str
    path: Path
    source: str = ""
    original_name: str = ""
    qualified_name: str = ""
    model_invocable: bool = True
    user_invocable: bool = True
    # What to type after its name, when a user starts it as a command.
    hint: str = ""
    # The screen warned of its description, so its body counts as an untrusted result.
    untrusted: bool = False
    allowed_tools: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(factory=dict, hash=False)
    boundary: Path | None = None
