"""What the permission layers answer."""

from enum import StrEnum

import attrs


class Action(StrEnum):
    """Listed from the most lenient to the strictest."""

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Layer(StrEnum):
    """Who made a decision."""

    PIPELINE = "pipeline"  # It never got as far as the rules.
    RULE = "rule"
    CLASSIFIER = "classifier"
    GUARD = "guard"
    DEFAULT = "default"
    APPROVAL = "approval"


def _action(value: Action | str) -> Action:
    return Action(value)


@attrs.frozen
class Decision:
    """A verdict on one call. `rule` is the deciding rule, spelled as in the config."""

    action: Action = attrs.field(converter=_action)
    reason: str = ""
    layer: Layer = Layer.CLASSIFIER
    rule: str | None = None
    allowed: bool = attrs.field(init=False, repr=False, eq=False)

    @allowed.default
    def _allowed(self) -> bool:
        return self.action is Action.ALLOW
