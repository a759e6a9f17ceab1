"""The one place that holds the config which is in force."""

from attrs import define

from hostkit.config.config import Config


@define
class CurrentConfig:
    """Everything reads `value` when it needs a setting, so replacing it changes all at once."""

    value: Config
