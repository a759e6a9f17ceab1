"""An extension's settings, one by one, and the variables that they name."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import attrs
import cattrs

from hostkit.config.config import Config
from hostkit.config.placeholders import references
from hostkit.config.secrets import MASK, looks_secret
from hostkit.config.servers import ServerSettings
from hostkit.config.variables import Verbatim
from hostkit.errors import ConfigError
from hostkit.lifecycle.extension import State
from hostkit.lifecycle.record import Record
from hostkit.plugins.extension import PluginExtension
from hostkit.plugins.settings import Key, layer, variable_name


@attrs.frozen
class Setting:
    """One value, as it was written."""

    key: Key
    written: Any
    origin: str

    @property
    def name(self) -> str:
        return ".".join(map(str, self.key))

    def variables(self) -> list[tuple[str, str | None]]:
        """Each variable that it names, with its default if it has one."""
        return [] if isinstance(self.written, Verbatim) else list(references(self.written))

    def can_be_filled(self, config: Config) -> bool:
        with suppress(ConfigError):
            config.variables.substitute(self.written)
            return True
        return False

    def masked(self, value: Any, config: Config) -> Any:
        """By its name too, since `Secrets` passes over a value too short to look for in text."""
        name = str(self.key[-1])
        config.secrets.learn(value, name)
        if looks_secret(name) and value and not isinstance(value, bool):
            return MASK
        return config.secrets.mask_data(value)


def written_settings(record: Record, config: Config) -> list[Setting]:
    """Raises `ConfigError` if a `HOSTKIT_*` variable cannot be expanded."""
    extension = record.extension
    if isinstance(extension, PluginExtension):
        defaults = dict(_declared(record.id, extension.settings_class)) | dict(extension.written)
        layered = layer(record.id, defaults, config)
        return [Setting(key, value, layered.origins[key]) for key, value in _leaves(layered.values)]
    origin = _origin(record, config)
    return [Setting(key, value, origin) for key, value in _leaves(extension.written) if value != {}]


def all_settings(record: Record, config: Config) -> list[Setting]:
    """With what a server gets from its defaults, its package or its own env file."""
    found = {setting.key: setting for setting in written_settings(record, config)}
    if server := server_of(record):
        defaults = dict(_leaves(attrs.asdict(ServerSettings())))
        defaults |= {} if record.parent else {("cwd",): server.cwd}
        for key, value in _leaves(attrs.asdict(server)):
            idle = value in (None, [], {}) or (key[0] == "oauth" and not server.url)
            if not idle and not (key in found and found[key].can_be_filled(config)):
                origin = "the default" if defaults.get(key) == value else _origin(record, config)
                found[key] = Setting(key, _verbatim(value), origin)
    return list(found.values())


def unset_variables(record: Record, config: Config) -> list[str]:
    """All that it cannot start without. Its status names only the first."""
    if record.status.state is State.FAILED:
        with suppress(ConfigError):
            stuck = [one for one in all_settings(record, config) if not one.can_be_filled(config)]
            needed = (name for one in stuck for name, default in one.variables() if default is None)
            return [name for name in dict.fromkeys(needed) if name not in config.variables]
    return []


def server_of(record: Record) -> ServerSettings | None:
    """A server's final settings, if it got as far as having them."""
    settings = record.prepared.settings if record.prepared else None
    return settings if isinstance(settings, ServerSettings) else None


def _origin(record: Record, config: Config) -> str:
    if record.parent:
        return record.parent.id
    files = record.extension.paths() if record.id.startswith("mcp:") else ()
    return str(next(iter(files), config.path))


def _declared(plugin: str, cls: Any) -> Iterator[tuple[str, Any]]:
    """The defaults of a settings class. A field with none waits for its `HOSTKIT_*` variable."""
    fields: Any = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    for field in attrs.fields(cls) if cls and attrs.has(cls) else fields:
        default = field.default
        factory = getattr(field, "default_factory", getattr(default, "factory", None))
        if not field.init or getattr(default, "takes_self", False):
            continue
        if callable(factory):
            default = factory()
        if default is attrs.NOTHING or default is dataclasses.MISSING:
            yield field.name, f"${{{variable_name(plugin, (field.name,))}}}"
        else:
            yield field.name, _verbatim(cattrs.unstructure(default))


def _verbatim(value: Any) -> Any:
    if isinstance(value, list):
        return [_verbatim(item) for item in value]
    return Verbatim(value) if isinstance(value, str) else value


def _leaves(table: Mapping[str, Any], path: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, (*path, name))
        else:
            yield (*path, name), value
