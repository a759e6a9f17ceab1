"""An extension's settings, one by one, and the variables that they name."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import attrs

from hostkit.config.config import Config
from hostkit.config.placeholders import references, texts
from hostkit.config.recognition import looks_secret
from hostkit.config.secrets import MASK
from hostkit.config.servers import ServerSettings
from hostkit.config.variables import Variables, Verbatim
from hostkit.errors import ConfigError
from hostkit.lifecycle.extension import Kind, State
from hostkit.lifecycle.record import Record
from hostkit.plugins.extension import PluginExtension
from hostkit.plugins.settings import Key, layer, leaves, variable_name


@attrs.frozen
class Setting:
    """One setting of an extension. A secret's `value` is masked."""

    key: str
    value: Any
    # False if a variable that it needs is not set.
    set: bool
    origin: str


@attrs.frozen
class Variable:
    """A variable that an extension reads. `default` is never a secret."""

    name: str
    extension: str
    key: str
    required: bool
    default: str | None


@attrs.frozen
class _WrittenValue:
    """One value, with its placeholders."""

    key: Key
    written: Any
    origin: str

    @property
    def name(self) -> str:
        return ".".join(map(str, self.key))

    def variables(self) -> list[tuple[str, str | None]]:
        """Each variable that it names, with its default if it has one."""
        written = (one for one in texts(self.written) if not isinstance(one, Verbatim))
        return [found for text in written for found in references(text)]

    def can_be_filled(self, config: Config) -> bool:
        with suppress(ConfigError):
            config.variables.substitute(self.written)
            return True
        return False

    def masked(self, value: Any, config: Config) -> Any:
        """Masked by its name too, since a value may be too short to look for in text."""
        name = str(self.key[-1])
        config.secrets.learn(value, name)
        return config.secrets.mask_named({name: value})[name]


def settings_of(record: Record, config: Config) -> list[Setting]:
    """Each setting. Raises `ConfigError` if a `HOSTKIT_*` variable cannot be expanded."""
    return [_resolved(written, config) for written in _with_defaults(record, config)]


def variables_of(record: Record, config: Config) -> Iterator[Variable]:
    """What an `.env.example` lists for an extension. No variable's present value is looked at."""
    config = attrs.evolve(config, variables=Variables({}))
    for setting in _as_written(record, config):
        named = setting.variables()
        if not named and record.is_plugin:
            value, spelled = setting.written, json.dumps(setting.written, default=str)
            config.secrets.learn(value)
            default = "" if value is None else value if isinstance(value, str) else spelled
            named = [(variable_name(record.id, setting.key), default)]
        for name, fallback in named:
            secret = fallback and (looks_secret(name) or MASK in setting.masked(fallback, config))
            if not name.startswith("user:"):
                yield Variable(
                    name, record.id, setting.name, fallback is None, "" if secret else fallback
                )


def _resolved(setting: _WrittenValue, config: Config) -> Setting:
    variables = config.variables

    def place(name: str) -> str:
        if name.startswith("user:"):
            return "each user's own"
        return variables.origin(name) if name in variables else "not set"

    sources = ", ".join(f"${{{name}}} ({place(name)})" for name in dict(setting.variables()))
    origin = f"{sources} in {setting.origin}" if sources else setting.origin
    try:
        value = setting.masked(variables.substitute(setting.written), config)
    except ConfigError:
        return Setting(setting.name, None, False, origin)
    return Setting(setting.name, value, True, origin)


def _as_written(record: Record, config: Config) -> list[_WrittenValue]:
    extension = record.extension
    if isinstance(extension, PluginExtension):
        defaults = dict(_declared(extension)) | dict(extension.written)
        layered = layer(record.id, defaults, config)
        return [
            _WrittenValue(key, value, layered.origins[key]) for key, value in leaves(layered.values)
        ]
    given = ((key, value) for key, value in leaves(extension.written) if value != {})
    return [_WrittenValue(key, value, _origin(record, key, config)) for key, value in given]


def _with_defaults(record: Record, config: Config) -> list[_WrittenValue]:
    """The written settings, and those that a server has from its defaults or its package."""
    found = {setting.key: setting for setting in _as_written(record, config)}
    if server := server_settings(record):
        defaults = dict(leaves(attrs.asdict(ServerSettings())))
        defaults |= {} if record.parent else {("cwd",): server.cwd}
        for key, value in leaves(attrs.asdict(server)):
            unused = value in (None, [], {}) or (key[0] == "oauth" and not server.url)
            if not unused and not (key in found and found[key].can_be_filled(config)):
                is_default = defaults.get(key) == value
                origin = "the default" if is_default else _origin(record, key, config)
                found[key] = _WrittenValue(key, _verbatim(value), origin)
    return list(found.values())


def unset_variables(record: Record, config: Config) -> list[str]:
    """Every unset variable that a failed extension needs."""
    if record.status.state is State.FAILED:
        with suppress(ConfigError):
            stuck = [one for one in _with_defaults(record, config) if not one.can_be_filled(config)]
            needed = (name for one in stuck for name, default in one.variables() if default is None)
            return [name for name in dict.fromkeys(needed) if name not in config.variables]
    return []


def server_settings(record: Record) -> ServerSettings | None:
    """A server's final settings, if it got as far as having them."""
    settings = record.prepared.settings if record.prepared else None
    return settings if isinstance(settings, ServerSettings) else None


def _origin(record: Record, key: Key, config: Config) -> str:
    """The extension or the file that gave one setting of a server, a package or a skills folder."""
    extension = record.extension
    if record.parent:
        return record.parent.id
    if extension.kind is Kind.MCP and (client_file := next(iter(extension.paths()), None)):
        return str(client_file)
    table = {Kind.MCP: "mcp", Kind.PACKAGE: "packages"}.get(extension.kind)
    file = config.file_of(table, extension.name, *key) if table else config.file_of("skills")
    return str(file or "the host's config")


def _declared(plugin: PluginExtension) -> Iterator[tuple[str, Any]]:
    """The defaults of its settings class. A field with none waits for its `HOSTKIT_*` variable."""
    for key, default in plugin.class_defaults().items():
        yield key, _verbatim(default[0]) if default else f"${{{variable_name(plugin.id, (key,))}}}"


def _verbatim(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _verbatim(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_verbatim(item) for item in value]
    return Verbatim(value) if isinstance(value, str) else value
