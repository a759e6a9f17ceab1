"""Loading a host's config files and env files into one value."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import define, evolve, field, frozen

from hostkit.config.layers import ConfigLayer, Key, read_layer
from hostkit.config.secrets import Secrets
from hostkit.config.settings import Settings
from hostkit.config.shapes import names_credential
from hostkit.config.variables import ENVIRONMENT, Variables
from hostkit.errors import ConfigError, UserNeeded
from hostkit.runtime.files import resolve
from hostkit.runtime.safe_reading import is_pipe
from hostkit.runtime.storage import Folders

StrPath = str | os.PathLike[str]
Source = StrPath | Mapping[str, Any]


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
        environment_name: str = ENVIRONMENT,
        secrets: Secrets | None = None,
    ) -> "Config":
        """Read a config file, a mapping of the same shape, or a list of them in rising priority.

        Raises `ConfigError`. `environment_name` is where a message says to set a missing variable.
        `secrets` learns the secrets in the config, even if it turns out to be wrong.
        """
        # What is fixed here holds for every later reading too.
        secrets, folder, piped = secrets or Secrets(), Path.cwd(), dict[Path, str]()
        sources: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
        if isinstance(env_files, str | os.PathLike):
            env_files = [env_files]
        given = None if env_files is None else [resolve(folder, name) for name in env_files]
        home = resolve(folder, home) if home else None

        def read() -> Config:
            environ = dict(os.environ if environment is None else environment)
            layers = [read_layer(one, folder) for one in sources if one is not None]
            paths = tuple(layer.path for layer in layers if layer.path)
            base = paths[-1].parent if paths else folder
            files, default_file = _env_files(layers, given, Variables(environ))
            variables = Variables(
                environ,
                files,
                environment_name=environment_name,
                default_file=default_file,
                piped=piped,
                on_file_value=secrets.learn,
            )
            for name, value in variables.written():
                secrets.learn(value, name)
            settings, origins = _settings(layers, variables, base, secrets)
            return cls(
                host_name=host_name,
                paths=paths,
                base=base,
                env_files=tuple(files),
                settings=settings,
                folders=Folders.of(host_name, environ, home),
                variables=variables,
                secrets=secrets,
                reread=read,
                origins=origins,
            )

        return read()

    def for_user(self, id: str, variables: Mapping[str, str], secrets: Secrets) -> "Config":
        """The host's config as one user's extensions see it. `secrets` learns the variables."""
        for name, value in variables.items():
            if not isinstance(value, str):
                raise ConfigError(f"the user's variable {name} must be text.")
            secrets.add(value, certain=names_credential(name))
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


@define
class CurrentConfig:
    """Holds the config in force. All parts read it when needed, so a new one applies at once."""

    value: Config


def _settings(
    layers: list[ConfigLayer], variables: Variables, base: Path, secrets: Secrets
) -> tuple[Settings, dict[Key, ConfigLayer]]:
    if not any(layer.data for layer in layers):
        return Settings(), {}
    from hostkit.config.checking import checked_settings

    try:
        settings, origins = checked_settings(layers, variables, base)
    except ConfigError as error:
        # `UserNeeded` becomes a plain error too: these keys are the same for everyone.
        raise ConfigError(secrets.mask(str(error))) from None
    secrets.learn(settings.store)
    return settings, origins


def _env_files(
    layers: list[ConfigLayer], given: list[Path] | None, environment: Variables
) -> tuple[list[Path], Path | None]:
    """The env files to read, and the last config file's `.env` if that is read when it exists."""
    files, default = [], None
    for layer in layers:
        if (named := layer.data.get("env_files")) is not None:
            from hostkit.config.structure import structure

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
