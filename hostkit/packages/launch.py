"""A package's server as it will run: its placeholders filled in, and the user's settings added."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from attrs import evolve

from hostkit.config import placeholders
from hostkit.config.config import Config
from hostkit.config.servers import ServerSettings, is_bare_name
from hostkit.config.settings import PackageServerSettings, PackageSettings
from hostkit.errors import ExtensionError
from hostkit.packages import servers
from hostkit.packages.package import Package
from hostkit.packages.store import PackageStore
from hostkit.packages.vendor_servers import places
from hostkit.runtime.safe_reading import Refused, resolve_inside

ENV_IGNORES_CASE = os.name == "nt"

# The client writes these itself, and the specification lets no package's header replace them.
_CLIENT_HEADERS = frozenset(
    {"accept", "connection", "content-length", "content-type", "host", "transfer-encoding"}
    | {"last-event-id", "mcp-method", "mcp-name", "mcp-protocol-version", "mcp-session-id"}
)


def launch_settings(
    package: Package, label: str, settings: PackageSettings, config: Config
) -> ServerSettings:
    """The settings of one of a package's servers. Raises `ExtensionError` or `ConfigError`."""
    server, table = package.servers[label], f"packages.{package.name}.mcp.{label}"
    user = settings.mcp.get(label, PackageServerSettings())
    given = config.variables.substitute({"env": user.env, "headers": user.headers}, table)
    if given[misplaced := "headers" if server.command else "env"]:
        raise ExtensionError(
            f"[{table}] sets `{misplaced}`, which this server cannot take. "
            "A command takes `env`, and a URL takes `headers`."
        )
    filler = _Filler(package, settings.grant, config)
    if server.command:
        return filler.local(server, given["env"])
    return filler.remote(server, given["headers"])


class _Filler:
    """Fills in placeholders, by the rules of the package's layout."""

    def __init__(self, package: Package, grant: list[str], config: Config) -> None:
        self._package, self._grant, self._config = package, grant, config
        self._root = package.root
        self._data = Path(os.path.realpath(PackageStore(config.folders).data_folder(package.name)))
        # The variables that name folders. Every server is given them, and none can replace them.
        self._places = places(self._root, self._data, config.base)
        if package.is_standard:
            self._places = {name: self._places[name] for name in servers.RESERVED}

    def local(self, server: ServerSettings, given: Mapping[str, str]) -> ServerSettings:
        data, variables = self._data, self._config.variables
        own = _without(server.env, given, any_case=ENV_IGNORES_CASE)
        env = {name: variables[name] for name in self._grant if name in variables}
        env |= {key: self._fill(value) for key, value in own.items()} | {**given}
        try:
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            command, cwd = self._command(server.command or ""), self._cwd(server.cwd)
            if cwd.is_relative_to(data):
                cwd.mkdir(parents=True, exist_ok=True)
        except Refused as error:
            raise ExtensionError(f"its command or cwd {error}") from None
        except OSError as error:
            raise ExtensionError(f"{error.filename} cannot be created: {error.strerror}.") from None
        return evolve(
            server,
            command=command,
            args=[self._fill(argument) for argument in server.args],
            env=_without(env, self._places, any_case=ENV_IGNORES_CASE) | self._places,
            cwd=str(cwd),
        )

    def remote(self, server: ServerSettings, given: Mapping[str, str]) -> ServerSettings:
        url = server.url or ""
        headers = _without(server.headers, [*given, *_CLIENT_HEADERS], any_case=True)
        if not self._package.is_standard:
            url = self._fill(url)
            if problems := list(servers.url_problems(url)):
                raise ExtensionError(" ".join(problems))
            # `${KEY:-}` is how these packages say that a credential is optional.
            headers = {key: text for key, value in headers.items() if (text := self._fill(value))}
        return evolve(server, url=url, headers=headers | {**given})

    def _command(self, written: str) -> str:
        root = self._root
        command = written if self._package.is_standard else self._fill(written)
        path = Path(command)
        if is_bare_name(command) or (path.is_absolute() and not path.is_relative_to(root)):
            return command  # An installed program, and not one of the package's files.
        resolve_inside(root / path, root)
        return str(root / path)

    def _cwd(self, written: str | None) -> Path:
        root, data = self._root, self._data
        if written is None:
            # Claude Code starts a server in the user's project, and its packages count on that.
            return self._config.base if self._package.spec == "claude-code" else root
        if self._package.is_standard:
            return servers.working_folder(written, root, data)
        path = root / self._fill(written)
        return resolve_inside(path, data if path.is_relative_to(data) else root)

    def _fill(self, text: str) -> str:
        if self._package.is_standard:
            return servers.expand(text, self._root, self._data)
        try:
            return placeholders.expand(text, self._granted)
        except placeholders.Unset as unset:
            if unset.name in self._grant:
                raise self._config.variables.unset_error("it", unset.name) from None
            raise ExtensionError(
                f"it wants the variable {unset.name}, which is not granted. "
                f'Add grant = ["{unset.name}"] to [packages.{self._package.name}].'
            ) from None

    def _granted(self, name: str) -> str | None:
        if place := self._places.get(name):
            return place
        return self._config.variables.get(name) if name in self._grant else None


def _without(table: Mapping[str, str], keys: Iterable[str], *, any_case: bool) -> dict[str, str]:
    fold = str.lower if any_case else str
    taken = set(map(fold, keys))
    return {key: value for key, value in table.items() if fold(key) not in taken}
