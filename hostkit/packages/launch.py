"""A package's server as it will run: its placeholders filled in, and the user's settings added."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from attrs import evolve, frozen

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

T = TypeVar("T")

ENV_IGNORES_CASE = os.name == "nt"

# The client writes these itself, and the specification lets no package's header replace them.
_CLIENT_HEADERS = frozenset(
    {"accept", "connection", "content-length", "content-type", "host", "transfer-encoding"}
    | {"last-event-id", "mcp-method", "mcp-name", "mcp-protocol-version", "mcp-session-id"}
)


@frozen
class ServerResolver:
    """Turns the servers that a package declares into settings that can be started."""

    package: Package
    settings: PackageSettings
    config: Config

    def resolve(self, name: str) -> ServerSettings:
        """One server's settings. Raises `ExtensionError` or `ConfigError`."""
        server = self.package.servers[name]
        user = self.settings.mcp.get(name, PackageServerSettings())
        given = self.config.variables.substitute(
            {"env": user.env, "headers": user.headers}, f"{self._table}.mcp.{name}"
        )
        if given[misplaced := "headers" if server.command else "env"]:
            raise ExtensionError(
                f"[{self._table}.mcp.{name}] sets `{misplaced}`, which this server cannot take. "
                "A command takes `env`, and a URL takes `headers`."
            )
        if server.command:
            return self._local(server, given["env"])
        return self._remote(server, given["headers"])

    @property
    def _table(self) -> str:
        return f"packages.{self.package.name}"

    @property
    def _data(self) -> Path:
        folder = PackageStore(self.config.folders).data_folder(self.package.name)
        return Path(os.path.realpath(folder))

    def _local(self, server: ServerSettings, given: Mapping[str, str]) -> ServerSettings:
        root, data, variables = self.package.root, self._data, self.config.variables
        own = _without(server.env, given, any_case=ENV_IGNORES_CASE)
        env = {name: variables[name] for name in self.settings.grant if name in variables}
        env |= {key: self._fill(value) for key, value in own.items()} | {**given}
        reserved = {"PLUGIN_ROOT": str(root), "PLUGIN_DATA": str(data)}
        if not self.package.is_standard:
            reserved = self._places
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
            env=_without(env, reserved, any_case=ENV_IGNORES_CASE) | reserved,
            cwd=str(cwd),
        )

    def _command(self, written: str) -> str:
        root = self.package.root
        command = written if self.package.is_standard else self._fill(written)
        path = Path(command)
        if is_bare_name(command) or (path.is_absolute() and not path.is_relative_to(root)):
            return command  # An installed program, and not one of the package's files.
        resolve_inside(root / path, root)
        return str(root / path)

    def _cwd(self, written: str | None) -> Path:
        root, data = self.package.root, self._data
        if written is None:
            # Claude Code starts a server in the user's project, and its packages count on that.
            return self.config.base if self.package.spec == "claude-code" else root
        if self.package.is_standard:
            return servers.working_folder(written, root, data)
        path = root / self._fill(written)
        return resolve_inside(path, data if path.is_relative_to(data) else root)

    def _remote(self, server: ServerSettings, given: Mapping[str, str]) -> ServerSettings:
        url = server.url or ""
        headers = _without(server.headers, dict.fromkeys([*given, *_CLIENT_HEADERS]), any_case=True)
        if not self.package.is_standard:
            url = self._fill(url)
            if problems := list(servers.url_problems(url)):
                raise ExtensionError(" ".join(problems))
            # `${KEY:-}` is how these packages say that a credential is optional.
            headers = {key: text for key, value in headers.items() if (text := self._fill(value))}
        return evolve(server, url=url, headers=headers | {**given})

    @property
    def _places(self) -> dict[str, str]:
        return places(self.package.root, self._data, self.config.base)

    def _fill(self, text: str) -> str:
        if self.package.is_standard:
            return servers.expand(text, self.package.root, self._data)
        try:
            return placeholders.expand(text, self._granted)
        except placeholders.Unset as unset:
            if unset.name in self.settings.grant:
                raise self.config.variables.unset_error("it", unset.name) from None
            raise ExtensionError(
                f"it wants the variable {unset.name}, which is not granted. "
                f'Add grant = ["{unset.name}"] to [{self._table}].'
            ) from None

    def _granted(self, name: str) -> str | None:
        if place := self._places.get(name):
            return place
        return self.config.variables.get(name) if name in self.settings.grant else None


def _without(
    table: Mapping[str, T], other: Mapping[str, object], *, any_case: bool
) -> dict[str, T]:
    """`table` without the keys that `other` has."""
    fold = str.lower if any_case else str
    taken = set(map(fold, other))
    return {key: value for key, value in table.items() if fold(key) not in taken}
