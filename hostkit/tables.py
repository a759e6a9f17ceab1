"""Keeping each extension's table in the config as it was when that extension last read it.

A table such as `[plugins.github]` takes effect only when its extension is loaded or reloaded. Until
then the config in force must not show the edit, and must not give it to a user's new copy.
"""

from collections.abc import Iterator

from attrs import evolve

from hostkit.config.config import Config
from hostkit.lifecycle.extension import Extension, Kind, id_of

_TABLES = {Kind.PLUGIN: "plugins", Kind.MCP: "mcp", Kind.PACKAGE: "packages"}


def with_tables_of(other: Config, config: Config) -> Config:
    """The config, with another's tables for all extensions."""
    tables = {key: getattr(other.settings, key) for key in _TABLES.values()}
    return evolve(config, settings=evolve(config.settings, **tables))


def with_table_of(other: Config, config: Config, extension: Extension) -> Config:
    """The config, with another's table for one extension."""
    if (key := _TABLES.get(extension.kind)) is None:
        return config
    name, others = extension.name, getattr(other.settings, key)
    tables = getattr(config.settings, key) | {name: others.get(name)}
    if name not in others:
        del tables[name]
    return evolve(config, settings=evolve(config.settings, **{key: tables}))


def waiting_edits(in_force: Config, read: Config) -> Iterator[str]:
    """A sentence for each table that has been edited, but is not in force."""
    for kind, key in _TABLES.items():
        old, new = getattr(in_force.settings, key), getattr(read.settings, key)
        for name in (name for name in old | new if old.get(name) != new.get(name)):
            yield f'An edit to [{key}.{name}] waits for a load or reload of "{id_of(kind, name)}".'
