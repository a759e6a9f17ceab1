"""A plugin's settings: its defaults, under the config file, under `HOSTKIT_*` variables."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import frozen

from hostkit.config.config import Config
from hostkit.config.variables import Verbatim

Key = tuple[str, ...]


@frozen
class Layered:
    """The merged settings with their placeholders, and where each value came from."""

    values: dict[str, Any]
    origins: dict[Key, str]


def layer(name: str, defaults: Mapping[str, Any], config: Config) -> Layered:
    """Merge the three layers. Tables merge key by key; any other value is replaced."""
    layered = Layered({}, {})
    _merge(layered, layered.values, defaults, (), "the plugin's default")
    if table := config.settings.plugins.get(name):
        _merge(layered, layered.values, table.config, (), str(config.path or "the host's config"))
    start = variable_name(name, ())
    for variable in sorted(one for one in config.variables if one.startswith(start)):
        value: Any = Verbatim(config.variables[variable])
        for word in reversed(list(_key(variable.removeprefix(start), layered.values))):
            value = {word: value}
        origin = f"{variable} ({config.variables.origin(variable)})"
        _merge(layered, layered.values, value, (), origin)
    return layered


def variable_name(plugin: str, key: Key) -> str:
    """The variable that sets this key, such as `HOSTKIT_WEATHER__UNITS`."""
    return f"HOSTKIT_{_shout(plugin)}__" + "__".join(map(_shout, key))


def _shout(name: str) -> str:
    return re.sub(r"\W", "_", name).upper()


def _key(spelled: str, values: Any) -> Iterator[str]:
    """Follow a variable's words to the keys that exist, however those are cased or hyphenated."""
    for word in spelled.split("__"):
        known = values if isinstance(values, dict) else {}
        alike = (key for key in known if _bare(str(key)) == _bare(word))
        key = word.lower() if word.lower() in known else next(alike, word.lower())
        yield key
        values = known.get(key)


def _bare(name: str) -> str:
    return _shout(name).replace("_", "")


def _merge(
    layered: Layered, target: dict[str, Any], source: Mapping[str, Any], path: Key, origin: str
) -> None:
    for key, value in source.items():
        if isinstance(value, Mapping):
            if not isinstance(target.get(key), dict):
                target[key] = {}
            _merge(layered, target[key], value, (*path, key), origin)
        else:
            target[key] = value
        layered.origins[*path, key] = origin
