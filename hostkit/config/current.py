"""The one place that holds the config which is in force."""

from attrs import define

from hostkit.config.config import Config


@define
class CurrentConfig:
    """A holder for the config. All parts read it when needed, so a new `value` applies at once."""

    value: Config
