"""A plugin's settings: its defaults, under the config file, under `HOSTKIT_*` variables."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hostkit.config.config import Config
from hostkit.config.variables import Verbatim

Key = tuple[str, ...]


class Layered:
    """The merged settings with their placeholders, and where each value came from."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.origins: dict[Key, str] = {}

    def set(self, key: Key, value: Any, origin: str) -> None:
        """Tables merge key by key, and any other value is replaced."""
        table = self.values
        for word in key if isinstance(value, Mapping) else key[:-1]:
            if not isinstance(table.get(word), dict):
                table[word] = {}
            table = table[word]
        if not isinstance(value, Mapping):
            table[key[-1]] = value
        self.origins[key] = origin


def layer(name: str, defaults: Mapping[str, Any], config: Config) -> Layered:
    layered = Layered()
    for key, value in leaves(defaults):
        layered.set(key, value, "the plugin's default")
    table = config.settings.plugins.get(name)
    for key, value in leaves(table.config if table else {}):
        file = config.file_of("plugins", name, "config", *key)
        layered.set(key, value, str(file or "the host's config"))
    start = variable_name(name, ())
    for variable in sorted(one for one in config.variables if one.startswith(start)):
        key = tuple(_key(variable.removeprefix(start), layered.values))
        # Otherwise the operator's own credential would stand in for every user's.
        if not config.variables.needs_user(_replaced_by(key, layered.values)):
            origin = f"{variable} ({config.variables.origin(variable)})"
            layered.set(key, Verbatim(config.variables[variable]), origin)
    return layered


def resolve_settings(name: str, defaults: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """The final settings, whose secrets are masked from then on. Raises `ConfigError`."""
    settings: dict[str, Any] = config.variables.substitute(layer(name, defaults, config).values)
    config.secrets.learn(settings)
    return settings


def path_bases(name: str, settings: Mapping[str, Any], config: Config) -> dict[str, str]:
    """By dotted key, the folder of the config file that gave a setting. "" is for any other."""
    return {"": str(config.base)} | {
        ".".join(map(str, key)): str(config.base_of("plugins", name, "config", *key))
        for key, _ in leaves(settings)
    }


def variable_name(plugin: str, key: Key) -> str:
    """The variable that sets this key, such as `HOSTKIT_WEATHER__UNITS`."""
    return f"HOSTKIT_{_in_capitals(plugin)}__" + "__".join(map(_in_capitals, key))


def _in_capitals(name: str) -> str:
    return re.sub(r"\W", "_", name).upper()


def _key(spelled: str, values: Any) -> Iterator[str]:
    """Follow a variable's words to the keys that exist, however those are cased or hyphenated."""
    for word in spelled.split("__"):
        known = values if isinstance(values, dict) else {}
        alike = (key for key in known if _bare(str(key)) == _bare(word))
        key = word.lower() if word.lower() in known else next(alike, word.lower())
        yield key
        values = known.get(key)


def _replaced_by(key: Key, values: Any) -> Any:
    """The value that setting this key would replace."""
    for word in key:
        values = values.get(word) if isinstance(values, dict) else values
    return values


def leaves(table: Mapping[str, Any], path: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each value that is no table, or is an empty one, with the keys that lead to it."""
    for name, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from leaves(value, (*path, name))
        else:
            yield (*path, name), value


def _bare(name: str) -> str:
    return _in_capitals(name).replace("_", "")
