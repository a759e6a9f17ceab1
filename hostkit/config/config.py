"""Loading a host's config file and env files into one value."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from attrs import field, frozen

from hostkit.config.placeholders import references
from hostkit.config.secrets import Secrets
from hostkit.config.servers import ServerSettings
from hostkit.config.settings import Settings
from hostkit.config.structure import structure
from hostkit.config.variables import Variables
from hostkit.errors import ConfigError
from hostkit.runtime.files import read_text
from hostkit.runtime.storage import Folders

StrPath = str | os.PathLike[str]

_EXTENSION_TABLES = ("plugins", "packages", "mcp")
HOST_KEYS: tuple[str, ...] = (
    "mcp_files",
    "audit_file",
    "permissions",
    "conversation",
    "tools",
    "timeouts",
)
HOST_KEYS += ("store", "trace_content", "users")
# The host reads these before an extension starts, so they cannot wait for it.
_SWITCHES = ("enabled", "required", "activate_timeout")


@frozen(kw_only=True, eq=False)
class Config:
    """Everything that a host was told, as read at one moment."""

    host_name: str
    path: Path | None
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

    @classmethod
    def load(
        cls,
        source: StrPath | Mapping[str, Any] | None = None,
        *,
        host_name: str = "hostkit",
        env_files: Iterable[StrPath] | None = None,
        environment: Mapping[str, str] | None = None,
        secrets: Secrets | None = None,
        base: Path | None = None,
    ) -> "Config":
        """Read a config file, or take a mapping of the same shape. Raises `ConfigError`."""
        secrets, base = secrets or Secrets(), base or Path.cwd()
        if isinstance(env_files, str | os.PathLike):
            env_files = [env_files]
        given = None if env_files is None else [_resolve(base, name) for name in env_files]
        reread = partial(
            cls.load,
            source,
            host_name=host_name,
            env_files=given,
            environment=environment,
            secrets=secrets,
            base=base,
        )
        environment = dict(os.environ if environment is None else environment)
        if source is None or isinstance(source, Mapping):
            path, raw = None, source or {}
        else:
            path = _resolve(base, source)
            base, raw = path.parent, _read_toml(path)
        where = str(path or "config")

        files = _env_files(raw, Variables(environment), base, where)
        if files is None and given is None and path and (base / ".env").is_file():
            files = [base / ".env"]
        files = [*(files or ()), *(given or ())]
        variables = Variables(environment, files)
        for name, value in variables.written():
            secrets.learn(value, name)
        try:
            settings = _settings(raw, variables, where) if raw else Settings()
        except ConfigError as error:
            raise ConfigError(secrets.mask(str(error))) from None
        return cls(
            host_name=host_name,
            path=path,
            base=base,
            env_files=tuple(files),
            settings=settings,
            folders=Folders.of(host_name, environment),
            variables=variables,
            secrets=secrets,
            reread=reread,
        )

    @property
    def disabled_ids(self) -> list[str]:
        """The ids that `HOSTKIT_DISABLE` lists."""
        listed = self.variables.get("HOSTKIT_DISABLE", "").split(",")
        return [name.strip() for name in listed if name.strip()]

    def disabled(self, extension_id: str) -> bool:
        """Whether `HOSTKIT_DISABLE` turns this extension off."""
        return extension_id in self.disabled_ids

    def resolve(self, path: StrPath) -> Path:
        """A path as the config means it: `~` expanded, and relative to the config file."""
        return _resolve(self.base, path)


def _resolve(base: Path, path: StrPath) -> Path:
    return base / os.path.expanduser(path)  # noqa: PTH111 (Path's own raises on an unknown user)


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
    raw: Mapping[str, Any], environment: Variables, base: Path, where: str
) -> list[Path] | None:
    if raw.get("env_files") is None:
        return None
    named = structure({"env_files": raw["env_files"]}, dict[str, list[str]], where)
    return [_resolve(base, name) for name in environment.substitute(named)["env_files"]]


def _settings(raw: Mapping[str, Any], variables: Variables, where: str) -> Settings:
    data = dict(raw)
    for key in data.keys() & HOST_KEYS:
        data[key] = variables.substitute(data[key], key)
    for kind in _EXTENSION_TABLES:
        if isinstance(tables := data.get(kind), Mapping):
            data[kind] = {
                name: _with_switches(table, variables, f"{kind}.{name}")
                for name, table in tables.items()
            }
    settings = structure(data, Settings, where)
    for name, table in settings.mcp.items():
        _check_server(table, f"{where}, [mcp.{name}]")
    return settings


def _with_switches(table: Any, variables: Variables, key: str) -> Any:
    if not isinstance(table, Mapping):
        return table
    switches = {name: table[name] for name in _SWITCHES if name in table}
    return {**table, **variables.substitute(switches, key)}


def _check_server(table: Mapping[str, Any], where: str) -> None:
    """Check every key, and every value that does not wait for a variable."""
    known = ServerSettings.__annotations__
    settled = {key: value for key, value in table.items() if key not in known or not _open(value)}
    structure(settled, ServerSettings, where)


def _open(value: object) -> bool:
    return isinstance(value, str) and any(references(value))
