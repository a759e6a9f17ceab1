"""From the layers of a config to its `Settings`: placeholders filled in, and every key checked."""

from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from attrs import evolve

from hostkit.config.layers import ConfigLayer, Key, as_checked, merge, with_absolute_paths
from hostkit.config.placeholders import references
from hostkit.config.servers import ServerSettings
from hostkit.config.settings import PluginSettings, Settings
from hostkit.config.structure import structure
from hostkit.config.variables import Variables
from hostkit.errors import ConfigError
from hostkit.text import suggest

_EXTENSION_TABLES = ("plugins", "packages", "mcp")
# The top-level keys whose placeholders are filled in as the config is read.
_HOST_KEYS = {"mcp_files", "audit_file", "store", "trace_content"}
_HOST_KEYS |= {"permissions", "conversation", "tools", "timeouts", "users"}
# The keys of an extension's table that are needed before it starts. They are filled in at once too.
_SWITCHES = (
    "enabled",
    "required",
    "activate_timeout",
    "use",
    "per_user",
    "screen",
    "start",
    "isolate",
    "memory_limit_mb",
)


def checked_settings(
    layers: list[ConfigLayer], variables: Variables, base: Path
) -> tuple[Settings, dict[Key, ConfigLayer]]:
    """The merged settings, and the layer that gave each value. Raises `ConfigError`."""
    settings, filled = Settings(), []
    for layer in filter(attrgetter("data"), layers):
        # Each layer is checked alone, so that an error names the file that has it.
        data = _fill_host_keys(layer.data, variables)
        settings = _checked(data, layer.name)
        data = as_checked(settings, data)
        if layer.base != base:
            data = with_absolute_paths(data, layer.base, variables)
        filled.append(evolve(layer, data=data))
    if len(layers) < 2:
        return settings, {}
    merged, origins = merge(filled)
    return _checked(merged, layers[-1].name), origins


def _fill_host_keys(raw: Mapping[str, Any], variables: Variables) -> dict[str, Any]:
    data = dict(raw)
    for key in data.keys() & _HOST_KEYS:
        data[key] = variables.substitute(data[key], key)
    for kind in _EXTENSION_TABLES:
        if isinstance(tables := data.get(kind), Mapping):
            data[kind] = {
                name: _fill_switches(table, variables, f"{kind}.{name}")
                for name, table in tables.items()
            }
    return data


def _checked(data: Mapping[str, Any], where: str) -> Settings:
    _check_plugin_keys(data.get("plugins"), where)
    settings = structure(data, Settings, where)
    for name, table in settings.mcp.items():
        _check_server(table, f"{where}, [mcp.{name}]")
    return settings


def _fill_switches(table: Any, variables: Variables, key: str) -> Any:
    if not isinstance(table, Mapping):
        return table
    switches = {name: table[name] for name in _SWITCHES if name in table}
    return {**table, **variables.substitute(switches, key)}


def _check_plugin_keys(plugins: object, where: str) -> None:
    """Explain a plugin's own setting that was put beside `config` and not in it."""
    known = PluginSettings.__annotations__
    for name, table in plugins.items() if isinstance(plugins, Mapping) else ():
        for key in table if isinstance(table, Mapping) else ():
            if key == "lazy":
                advice = 'To start it on first use, write start = "lazy".'
                raise ConfigError(f'{where}: "plugins.{name}" has the unknown key "lazy". {advice}')
            if key not in known:
                hint = suggest(str(key), known)
                raise ConfigError(
                    f'{where}: "plugins.{name}" has the unknown key "{key}".{hint}'
                    f" A plugin's own setting belongs under config: config = {{ {key} = ... }}."
                )


def _check_server(table: Mapping[str, Any], where: str) -> None:
    """Check a server's keys, and the types of the values that hold no placeholder."""
    known = ServerSettings.__annotations__
    settled = {
        key: value
        for key, value in table.items()
        if key not in known or not _has_placeholder(value)
    }
    structure(settled, ServerSettings, where)


def _has_placeholder(value: object) -> bool:
    return isinstance(value, str) and any(references(value))
