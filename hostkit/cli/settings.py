"""An extension's settings, one by one, and the variables that they name."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from attrs import asdict, frozen

from hostkit.config.config import Config
from hostkit.config.placeholders import references
from hostkit.config.secrets import MASK, looks_secret
from hostkit.config.servers import ServerSettings
from hostkit.config.variables import Verbatim
from hostkit.errors import ConfigError
from hostkit.lifecycle.record import Record
from hostkit.plugins.settings import Key, layer


@frozen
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

    def masked(self, value: Any, config: Config) -> Any:
        """By its name too, since `Secrets` passes over a value too short to look for in text."""
        name = str(self.key[-1])
        config.secrets.learn(value, name)
        if looks_secret(name) and value and not isinstance(value, bool):
            return MASK
        return config.secrets.mask_data(value)


def settings_of(record: Record, config: Config) -> list[Setting]:
    """Raises `ConfigError` if a `HOSTKIT_*` variable cannot be expanded."""
    extension = record.extension
    if extension.is_plugin:
        layered = layer(record.id, extension.written, config)
        return [Setting(key, value, layered.origins[key]) for key, value in _leaves(layered.values)]
    origin = str(config.path)
    if record.parent:
        origin = record.parent.id
    elif record.id.startswith("mcp:"):
        origin = str(next(iter(extension.paths()), origin))
    found = {key: Setting(key, value, origin) for key, value in _leaves(extension.written)}
    server = record.prepared.settings if record.prepared else None
    if isinstance(server, ServerSettings):
        defaults = dict(_leaves(asdict(ServerSettings())))
        for key, value in _leaves(asdict(server)):
            written = key in found and _can_be_filled(found[key], config)
            if not written and value not in (None, [], {}) and (server.url or key[0] != "oauth"):
                default = defaults.get(key) == value or (key == ("cwd",) and not record.parent)
                value = Verbatim(value) if isinstance(value, str) else value
                found[key] = Setting(key, value, "the default" if default else origin)
    return [setting for setting in found.values() if setting.written != {}]


def unset_variables(record: Record, config: Config) -> list[str]:
    """All that it cannot start without. Its status names only the first."""
    with suppress(ConfigError):
        stuck = [one for one in settings_of(record, config) if not _can_be_filled(one, config)]
        needed = (name for one in stuck for name, default in one.variables() if default is None)
        return [name for name in dict.fromkeys(needed) if name not in config.variables]
    return []


def _can_be_filled(setting: Setting, config: Config) -> bool:
    try:
        config.variables.substitute(setting.written)
    except ConfigError:
        return False
    return True


def _leaves(table: Mapping[str, Any], path: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, (*path, name))
        else:
            yield (*path, name), value
