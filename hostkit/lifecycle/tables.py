"""Each version of an extension keeps the config table that it was made from.

An edit to a table such as `[plugins.github]` takes effect when that extension is loaded or
reloaded. Until then, and after a reload that fails, `host.config` shows the old table, and a user's
new copy of the extension gets the old table too.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from attrs import evolve

from hostkit.config.config import Config
from hostkit.lifecycle.extension import Extension, Kind, id_of

_KEYS = {Kind.PLUGIN: "plugins", Kind.MCP: "mcp", Kind.PACKAGE: "packages"}


def table_of(extension: Extension) -> object:
    """The table that the extension was made from, or None if it has none."""
    key, reading = _KEYS.get(extension.kind), extension.made_from
    return _tables(reading, key).get(extension.name) if key and reading else None


def with_own_table(extension: Extension, config: Config) -> Config:
    """The config with the table that the extension was made from."""
    key, reading = _KEYS.get(extension.kind), extension.made_from
    if not (key and reading) or _tables(config, key).get(extension.name) is table_of(extension):
        return config
    return _mixed(config, {(key, extension.name): reading})


def without_waiting_edits(latest: Config, in_force: Config, loaded: Iterable[Extension]) -> Config:
    """The latest config, with each loaded extension's own table, and other tables as they were."""
    readings = {(key, name): in_force for key in _KEYS.values() for name in _tables(latest, key)}
    for one in loaded:
        if one.made_from and one.kind in _KEYS:
            readings[_KEYS[one.kind], one.name] = one.made_from
    return _mixed(latest, readings)


def waiting_edits(latest: Config, in_force: Config) -> Iterator[tuple[str, str]]:
    """Each table whose edit is not in force, as its extension's id and its own name."""
    for kind, key in _KEYS.items():
        old, new = _tables(in_force, key), _tables(latest, key)
        for name in old | new:
            if old.get(name) != new.get(name):
                yield id_of(kind, name), f"[{key}.{name}]"


def _tables(config: Config, key: str) -> dict[str, Any]:
    tables: dict[str, Any] = getattr(config.settings, key)
    return tables


def _mixed(config: Config, readings: Mapping[Any, Config]) -> Config:
    """The config with some tables taken from other readings, such as `{("mcp", "files"): old}`."""
    if all(reading is config for reading in readings.values()):
        return config
    tables: dict[str, Any] = {key: dict(_tables(config, key)) for key in _KEYS.values()}
    for (key, name), reading in readings.items():
        if name in _tables(reading, key):
            tables[key][name] = _tables(reading, key)[name]
        else:
            tables[key].pop(name, None)
    # A value keeps its file, from which a relative path in it starts.
    origins = {
        place: layer
        for reading in {config, *readings.values()}
        for place, layer in reading.origins.items()
        if readings.get(place[:2], config) is reading
    }
    return evolve(config, settings=evolve(config.settings, **tables), origins=origins)
