"""Loading a host's config files and env files into one value."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from hostkit.config.layers import ConfigLayer, Key, as_checked, merge, with_absolute_paths
from hostkit.config.placeholders import references
from hostkit.config.secrets import Secrets
from hostkit.config.servers import ServerSettings
from hostkit.config.settings import PluginSettings, Settings
from hostkit.config.structure import structure
from hostkit.config.variables import Variables
from hostkit.errors import ConfigError, UserNeeded
from hostkit.runtime.files import is_pipe, read_text, resolve
from hostkit.runtime.storage import Folders
from hostkit.text import suggest

StrPath = str | os.PathLike[str]
Source = StrPath | Mapping[str, Any]

_EXTENSION_TABLES = ("plugins", "packages", "mcp")
# Their placeholders are filled in as the config is read.
HOST_KEYS = (
    "mcp_files",
    "audit_file",
    "permissions",
    "conversation",
    "tools",
    "timeouts",
    "store",
    "trace_content",
    "users",
)
# The keys of an extension's table that are needed before it starts. They are filled in at once too.
_SWITCHES: tuple[str, ...] = (
    "enabled",
    "required",
    "activate_timeout",
    "use",
    "per_user",
    "screen",
    "start",
)
_SWITCHES += ("isolate", "memory_limit_mb")


@frozen(kw_only=True, eq=False)
class Config:
    """A host's settings, variables and folders, as they were read at one moment."""

    host_name: str
    # The config files, in rising priority, and the folder of the last.
    paths: tuple[Path, ...]
    base: Path
    env_files: tuple[Path, ...]
    settings: Settings
    folders: Folders
    variables: Variables = field(repr=False)
    secrets: Secrets = field(repr=False)
    # The user whose variables and data folder these are, or None for the host's own.
    user: str | None = None
    # Reads the same files again, keeping the secrets seen so far.
    reread: Callable[[], "Config"] = field(repr=False)

    # The layer that gave each value. It is empty when there is only one.
    origins: Mapping[Key, ConfigLayer] = field(factory=dict, repr=False)

    @classmethod
    def load(
        cls,
        source: Source | Sequence[Source] | None = None,
        *,
        host_name: str = "hostkit",
        env_files: Iterable[StrPath] | None = None,
        home: StrPath | None = None,
        environment: Mapping[str, str] | None = None,
        secrets: Secrets | None = None,
        base: Path | None = None,
        piped: dict[Path, str] | None = None,
    ) -> "Config":
        """Read a config file, a mapping of the same shape, or a list of them in rising priority.

        Raises `ConfigError`. `secrets`, `base` and `piped` carry over from an earlier reading.
        """
        secrets, base = secrets or Secrets(), base or Path.cwd()
        piped = {} if piped is None else piped
        sources: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
        if isinstance(env_files, str | os.PathLike):
            env_files = [env_files]
        given = None if env_files is None else [resolve(base, name) for name in env_files]
        home = resolve(base, home) if home else None
        reread = partial(
            cls.load,
            sources,
            host_name=host_name,
            env_files=given,
            home=home,
            environment=environment,
            secrets=secrets,
            base=base,
            piped=piped,
        )
        environment = dict(os.environ if environment is None else environment)
        layers = [_read_layer(one, base) for one in sources if one is not None]
        paths = tuple(layer.path for layer in layers if layer.path)
        base = paths[-1].parent if paths else base

        files, default_file = _env_files(layers, given, Variables(environment))
        variables = Variables(
            environment, files, default_file=default_file, piped=piped, on_file_value=secrets.learn
        )
        for name, value in variables.written():
            secrets.learn(value, name)
        try:
            settings, origins = _settings(layers, variables, base)
        except ConfigError as error:
            # This turns `UserNeeded` into a plain error too: these keys are the same for everyone.
            raise ConfigError(secrets.mask(str(error))) from None
        secrets.learn(settings.store)
        return cls(
            host_name=host_name,
            paths=paths,
            base=base,
            env_files=tuple(files),
            settings=settings,
            folders=Folders.of(host_name, environment, home),
            variables=variables,
            secrets=secrets,
            reread=reread,
            origins=origins,
        )

    def for_user(self, id: str, variables: Mapping[str, str], secrets: Secrets) -> "Config":
        """The host's config as one user's extensions see it. `secrets` learns the variables."""
        for name, value in variables.items():
            if not isinstance(value, str):
                raise ConfigError(f"the user's variable {name} must be text.")
            secrets.add(value)
            secrets.learn(value)
        return evolve(
            self,
            user=id,
            folders=self.folders.for_user(id),
            variables=self.variables.for_user(variables),
            secrets=secrets,
            reread=lambda: self.reread().for_user(id, variables, secrets),
        )

    @property
    def path(self) -> Path | None:
        """The last config file, if there is one."""
        return self.paths[-1] if self.paths else None

    @property
    def disabled_ids(self) -> list[str]:
        """The ids that `HOSTKIT_DISABLE` lists."""
        listed = self.variables.get("HOSTKIT_DISABLE", "").split(",")
        return [name.strip() for name in listed if name.strip()]

    def disabled(self, extension_id: str) -> bool:
        """Whether `HOSTKIT_DISABLE` turns this extension off."""
        return extension_id in self.disabled_ids

    def file_of(self, *key: str | int) -> Path | None:
        """The config file that gave a value, such as `file_of("permissions", "deny", 0)`."""
        layer = self._layer_of(key)
        return layer.path if layer else self.path

    def base_of(self, *key: str | int) -> Path:
        """The folder from which a relative path in that value starts."""
        layer = self._layer_of(key)
        return layer.base if layer else self.base

    def resolve(self, path: StrPath) -> Path:
        """A path as the config means it: `~` expanded, and relative to the config file."""
        return resolve(self.base, path)

    def _layer_of(self, key: Key) -> ConfigLayer | None:
        # A list is one value, so an item's origin is found under the beginning of its key.
        found = (self.origins.get(key[:length]) for length in range(len(key), 0, -1))
        return next(filter(None, found), None)


def _read_layer(source: Any, base: Path) -> ConfigLayer:
    if isinstance(source, Mapping):
        return ConfigLayer(None, base, source)
    if not isinstance(source, str | os.PathLike):
        raise ConfigError(f"a config is a file's path or a mapping, not {type(source).__name__}.")
    path = resolve(base, source)
    return ConfigLayer(path, path.parent, _read_toml(path))


def _read_toml(path: Path) -> dict[str, Any]:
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


def _env_files(
    layers: list[ConfigLayer], given: list[Path] | None, environment: Variables
) -> tuple[list[Path], Path | None]:
    """The env files to read, and the last config file's `.env` if that is read when it exists."""
    files, default = [], None
    for layer in layers:
        if (named := layer.data.get("env_files")) is not None:
            checked = structure({"env_files": named}, dict[str, list[str]], layer.name)
            try:
                names = environment.substitute(checked)["env_files"]
            except UserNeeded as error:
                raise ConfigError(str(error)) from None
            files += [resolve(layer.base, name) for name in names]
            default = None
        elif given is None and layer.path:
            default = layer.base / ".env"
            # A folder of that name is a virtual environment.
            files += [default] if os.path.isfile(default) or is_pipe(default) else []  # noqa: PTH113
    # Each is read once, at its last place: a named pipe may not answer twice.
    return list(dict.fromkeys(reversed([*files, *(given or ())])))[::-1], default


def _settings(
    layers: list[ConfigLayer], variables: Variables, base: Path
) -> tuple[Settings, dict[Key, ConfigLayer]]:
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
    for key in data.keys() & HOST_KEYS:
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
