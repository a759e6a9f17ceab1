"""The entries of another client's file, as extensions. A bad entry fails alone."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve

from hostkit.config.config import Config
from hostkit.config.envfile import read_env_file
from hostkit.config.placeholders import Unset, expand
from hostkit.config.servers import ServerSettings, is_bare_name
from hostkit.config.variables import Variables
from hostkit.errors import ConfigError
from hostkit.lifecycle.extension import Origin, Prepared
from hostkit.mcp.client_files import read_entries, translate
from hostkit.mcp.context import ServerContext
from hostkit.mcp.extension import ServerExtension
from hostkit.mcp.settings import read_settings
from hostkit.runtime.files import resolve
from hostkit.runtime.safe_reading import read_text

_CLIENT_FOLDERS = (".vscode", ".cursor")


def servers_in(path: Path, context: ServerContext) -> dict[str, ServerExtension]:
    """The file's servers by name. Raises `ConfigError` if it cannot be read at all."""
    text = read_text(path)
    try:
        entries = read_entries(text, toml=path.suffix == ".toml")
    except ConfigError as error:
        raise ConfigError(f"{path} {error}") from None
    return {name: _FileServer(name, raw, path, context) for name, raw in entries.items()}


class _FileServer(ServerExtension):
    """One entry. Its errors and warnings start with the path of its file."""

    def __init__(self, name: str, raw: object, path: Path, context: ServerContext) -> None:
        switches = _switches(raw, context.config.variables)
        super().__init__(
            name,
            self._read,
            context,
            origin=Origin.CONFIG,
            enabled=switches.enabled,
            required=switches.required,
        )
        self._raw = raw
        self._files = [path]
        self._workspace = _workspace(path, context.config.base)

    def paths(self) -> list[Path]:
        return self._files

    async def prepare(self, config: Config) -> Prepared:
        try:
            return await super().prepare(config)
        except ConfigError as error:
            raise type(error)(f"{self._files[0]}: {error}") from None

    def _read(self, config: Config) -> ServerSettings:
        entry, variables = translate(self._raw, str(self._workspace)), config.variables
        self.notes = [f"{self._files[0]}: {note}" for note in entry.notes]
        self.written, env = entry.table, {}
        if entry.env_file:
            file = resolve(self._workspace, variables.substitute(entry.env_file, "envFile"))
            self._files[1:] = [file]
            env, variables = self._env_of(file, variables), variables.with_file(file)
        settings = read_settings(entry.table, variables)
        if not (command := settings.command):
            return settings
        cwd = resolve(self._workspace, settings.cwd or "")
        if not is_bare_name(command):
            command = str(resolve(cwd, command))
        return evolve(settings, command=command, cwd=str(cwd), env=env | settings.env)

    def _env_of(self, file: Path, variables: Variables) -> dict[str, str]:
        """The values in an `envFile`, as written there even if the host has the same variable."""
        assignments, problems = read_env_file(file)
        self.notes += [problem.message for problem in problems]
        env: dict[str, str] = {}

        def lookup(name: str) -> str | None:
            return env[name] if name in env else variables.get(name)

        for each in assignments:
            try:
                env[each.name] = each.value if each.literal else expand(each.value, lookup)
            except Unset as unset:
                raise ConfigError(f"{each.place} needs {unset.name}, which is not set.") from None
        return env


def _switches(raw: Any, variables: Variables) -> ServerSettings:
    """The keys that are needed before an entry is prepared. `prepare` reports a fault in them."""
    with suppress(ConfigError, TypeError):
        given = {key: raw[key] for key in ("disabled", "enabled", "required") if key in raw}
        return read_settings(translate(given).table, variables)
    return ServerSettings()


def _workspace(path: Path, base: Path) -> Path:
    """The project that a file belongs to. A user's global file serves the project at hand."""
    if path.parent.name in _CLIENT_FOLDERS and path.parent.parent != Path.home():
        return path.parent.parent
    return path.parent if path.name == ".mcp.json" else base
