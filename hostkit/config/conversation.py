"""The `[conversation]` table of the config."""

from enum import StrEnum

from attrs import field, frozen, validators


class Style(StrEnum):
    """How a deferred tool gets from a search to the model."""

    REVEAL = "reveal"
    PROXY = "proxy"
    NATIVE = "native"


@frozen(kw_only=True)
class ConversationSettings:
    """What one conversation may put into the model's context. Sizes are in characters."""

    style: Style = Style.REVEAL
    semantic: bool = False
    max_output: int = field(default=25_000, validator=validators.ge(1_000))
    stored_output: int = field(default=20_000_000, validator=validators.ge(0))
    sources_budget: int = field(default=2_000, validator=validators.ge(0))
    skills_budget: int = field(default=16_000, validator=validators.ge(0))
    instructions_budget: int = field(default=4_000, validator=validators.ge(0))
