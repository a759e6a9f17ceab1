"""Several config files as one: a later file wins, rules add up, and paths keep their meaning."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import asdict, frozen, has

from hostkit.config.placeholders import escape
from hostkit.config.variables import Variables
from hostkit.errors import ConfigError
from hostkit.runtime.files import resolve
from hostkit.runtime.safe_reading import read_text

# The way to a value, such as ("permissions", "deny", 0).
Key = tuple[str | int, ...]

# The lists to which a later layer adds. Any other list is replaced.
_ADDED_UP = {
    *(("permissions", action) for action in ("allow", "ask", "deny")),
    *(("tools", mark) for mark in ("untrusted", "outbound")),
}


@frozen(eq=False)
class ConfigLayer:
    """One config file or mapping, as written, and the folder that its paths start from."""

    path: Path | None
    base: Path
    data: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(self.path or "config")


def read_layer(source: Any, base: Path) -> ConfigLayer:
    """The layer for a mapping, or for the path of a TOML file. Raises `ConfigError`."""
    if isinstance(source, Mapping):
        return ConfigLayer(None, base, source)
    if not isinstance(source, str | os.PathLike):
        raise ConfigError(f"a config is a file's path or a mapping, not {type(source).__name__}.")
    path = resolve(base, source)
    return ConfigLayer(path, path.parent, read_toml(path))


def read_toml(path: Path) -> dict[str, Any]:
    """Raises `ConfigError`, which names the file and the cause."""
    import tomllib

    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.{_lookalike(text, error)}") from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply.") from None


def _lookalike(text: str, error: Exception) -> str:
    """Name a pasted no-break space or curly quote, which looks right in an editor."""
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii():
            return f" The character there is {unicodedata.name(found, ascii(found))}."
    return ""


def as_checked(checked: Any, written: Any) -> Any:
    """Only the keys that a layer has `written`, with the values that checking made of them.

    They can differ, as when a variable gives a list as JSON text.
    """
    if has(type(checked)):
        checked = asdict(checked, recurse=False)
    if not isinstance(checked, dict):
        return checked
    given = written if isinstance(written, Mapping) else checked
    return {key: as_checked(checked[key], given[key]) for key in given if key in checked}


def merge(layers: Iterable[ConfigLayer]) -> tuple[dict[str, Any], dict[Key, ConfigLayer]]:
    """The layers' data as one table, and the layer that gave each value or rule in it."""
    merged: dict[str, Any] = {}
    origins: dict[Key, ConfigLayer] = {}

    def add(target: dict[str, Any], table: Mapping[str, Any], at: Key, layer: ConfigLayer) -> None:
        for name, value in table.items():
            key = (*at, name)
            if isinstance(value, Mapping):
                # A server that is defined anew must not get the old one's arguments or credentials.
                redefined = at == ("mcp",) and not value.keys().isdisjoint({"command", "url"})
                if redefined or not isinstance(target.get(name), dict):
                    target[name] = {}
                origins.pop(key, None)
                add(target[name], value, key, layer)
            elif key in _ADDED_UP and isinstance(value, list):
                for rule in value:
                    origins[*key, len(target.setdefault(name, []))] = layer
                    target[name].append(rule)
            else:
                target[name], origins[key] = value, layer

    for layer in layers:
        add(merged, layer.data, (), layer)
    return merged, origins


def with_absolute_paths(data: dict[str, Any], base: Path, variables: Variables) -> dict[str, Any]:
    """Copy a valid config, so that the paths that hostkit reads in it work from any folder."""
    from hostkit.config.servers import is_bare_name

    def absolute(path: str) -> str:
        # These keys are filled in when their extension starts, which reports an unset variable.
        with suppress(ConfigError):
            return escape(str(resolve(base, variables.substitute(path))))
        return path if path.startswith("$") else str(resolve(Path(escape(str(base))), path))

    def program(command: str) -> str:
        return command if is_bare_name(command) else absolute(command)

    def server(table: Mapping[str, Any]) -> Mapping[str, Any]:
        table = {"cwd": "", **table} if table.get("command") else table
        return _changed(table, command=program, cwd=absolute)

    def each(change: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda tables: {name: change(table) for name, table in tables.items()}

    return _changed(
        data,
        audit_file=lambda path: path and str(resolve(base, path)),
        mcp_files=lambda paths: [str(resolve(base, path)) for path in paths],
        skills=lambda paths: [absolute(path) for path in paths],
        mcp=each(server),
        packages=each(lambda table: _changed(table, path=absolute)),
        plugins=each(lambda table: _changed(table, python=program)),
    )


def _changed(table: Mapping[str, Any], **changes: Callable[[Any], Any]) -> dict[str, Any]:
    """Copy a table, with each of the named keys that it has passed through its function."""
    given = {key: table[key] for key in changes if table.get(key) is not None}
    plain = {key: str(value) if isinstance(value, Path) else value for key, value in given.items()}
    return {**table, **{key: changes[key](value) for key, value in plain.items()}}
