"""The variables that a host sees: the process environment over its env files."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hostkit.config.envfile import Assignment, read_env_file
from hostkit.config.placeholders import Unset, expand, texts
from hostkit.errors import ConfigError, Diagnostic

MAX_VALUE_CHARACTERS = 1_000_000
MAX_CHAIN = 50
ENVIRONMENT = "the environment"


class Verbatim(str):
    """Text that came from a variable, which `Variables.substitute` leaves alone."""


def shield(value: Any, substituted: object) -> Any:
    """Copy a value, so that what it took from `substituted` is not scanned a second time."""
    if isinstance(value, str):
        return Verbatim(value) if any(text in value for text in texts(substituted)) else value
    if isinstance(value, Mapping):
        return {key: shield(inner, substituted) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [shield(inner, substituted) for inner in value]
    return value


class Variables(Mapping[str, str]):
    """A read-only view. Looking up a value that cannot be expanded raises `ConfigError`."""

    def __init__(self, environment: Mapping[str, str], files: Iterable[Path] = ()) -> None:
        self._environment = dict(environment)
        self._files = tuple(files)
        self._assignments: dict[str, list[Assignment]] = {}
        self._expanded: dict[Assignment, str] = {}
        self.diagnostics: list[Diagnostic] = []
        for path in self._files:
            assignments, problems = read_env_file(path)
            self.diagnostics += problems
            for assignment in assignments:
                self._assignments.setdefault(assignment.name, []).append(assignment)

    def __getitem__(self, name: str) -> str:
        value = self._lookup(name, ())
        if value is None:
            raise KeyError(name)
        return value

    def __contains__(self, name: object) -> bool:
        return name in self._environment or name in self._assignments

    def __iter__(self) -> Iterator[str]:
        return iter(self._environment | self._assignments)

    def __len__(self) -> int:
        return len(self._environment | self._assignments)

    def with_file(self, path: Path) -> "Variables":
        """These variables, with one more env file over the others."""
        return Variables(self._environment, (*self._files, path))

    def origin(self, name: str) -> str:
        """Where a variable that is set gets its value."""
        return ENVIRONMENT if name in self._environment else self._assignments[name][-1].place

    def written(self) -> Iterator[tuple[str, str]]:
        """Every value that can be expanded, overridden ones included."""
        yield from self._environment.items()
        for name, assignments in self._assignments.items():
            for assignment in assignments:
                try:
                    yield name, self._expand(assignment, ())
                except ConfigError:
                    continue

    def substitute(self, value: Any, key: str = "") -> Any:
        """Copy a value with its placeholders substituted, at any depth."""
        if isinstance(value, Verbatim):
            return str(value)
        if isinstance(value, str):
            return self._substitute_text(value, f'config key "{key}"' if key else "the config")
        if isinstance(value, Mapping):
            prefix = f"{key}." if key else ""
            return {name: self.substitute(value[name], f"{prefix}{name}") for name in value}
        if isinstance(value, list | tuple):
            items = [self.substitute(item, f"{key}[{at}]") for at, item in enumerate(value)]
            return items if isinstance(value, list) else tuple(items)
        return value

    def _substitute_text(self, text: str, user: str) -> str:
        try:
            return expand(text, self.get)
        except Unset as unset:
            raise _needs(user, unset) from None
        except ConfigError as error:
            raise ConfigError(f"{user} cannot be filled in: {error}") from None

    def _lookup(self, name: str, chain: tuple[Assignment, ...]) -> str | None:
        if name in self._environment:
            return self._environment[name]
        assignments = self._assignments.get(name, [])
        if chain and chain[-1].name == name:
            # `NAME=${NAME}:more` builds on the assignment before it.
            assignments = assignments[: assignments.index(chain[-1])]
        return self._expand(assignments[-1], chain) if assignments else None

    def _expand(self, assignment: Assignment, chain: tuple[Assignment, ...]) -> str:
        if assignment.literal:
            return assignment.value
        if assignment in self._expanded:
            return self._expanded[assignment]
        user = f"{assignment.name} ({assignment.place})"
        if assignment in chain or len(chain) > MAX_CHAIN:
            raise ConfigError(f"{user} refers back to itself, or through {MAX_CHAIN} variables.")
        room = MAX_VALUE_CHARACTERS

        def lookup(name: str) -> str | None:
            nonlocal room
            value = self._lookup(name, (*chain, assignment))
            room -= len(value or "")
            if room < 0:
                raise ConfigError(f"{user} expands past {MAX_VALUE_CHARACTERS:,} characters.")
            return value

        try:
            value = self._expanded[assignment] = expand(assignment.value, lookup)
        except Unset as unset:
            raise _needs(user, unset) from None
        return value


def _needs(user: str, unset: Unset) -> ConfigError:
    return ConfigError(
        f"{user} needs {unset.name}, which is not set. Set it in the environment or in .env."
    )
