"""The variables that a host sees: the process environment, then its env files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hostkit.config.placeholders import USER, Unset, expand, expand_for_user, references, texts
from hostkit.config.recognition import looks_secret
from hostkit.errors import ConfigError, Diagnostic, UserNeeded
from hostkit.runtime.files import resolve
from hostkit.runtime.safe_reading import read_text

if TYPE_CHECKING:
    from hostkit.config.envfile import Assignment

# The assignments whose values are being expanded, outermost first.
Chain = tuple["Assignment", ...]

MAX_VALUE_CHARACTERS = 1_000_000
MAX_CHAIN = 50
ENVIRONMENT = "the environment"


class Verbatim(str):
    """Text that came from a variable, which `Variables.substitute` leaves alone."""


def shield(value: Any, substituted: object) -> Any:
    """Copy a value, marking as `Verbatim` each string that holds text from `substituted`.

    A variable's value that looks like a placeholder then stays as it is when it is passed on.
    """
    if isinstance(value, str):
        return Verbatim(value) if any(text in value for text in texts(substituted)) else value
    if isinstance(value, Mapping):
        return {key: shield(inner, substituted) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [shield(inner, substituted) for inner in value]
    return value


class Variables(Mapping[str, str]):
    """Variables by name. Looking up a value that cannot be expanded raises `ConfigError`."""

    def __init__(
        self,
        environment: Mapping[str, str],
        files: Iterable[Path] = (),
        *,
        environment_name: str = ENVIRONMENT,
        default_file: Path | None = None,
        piped: dict[Path, str] | None = None,
        on_file_value: Callable[[str, str], object] = lambda value, name: None,
    ) -> None:
        """`default_file` is an env file that would have been read, had it existed.

        `piped` keeps the text of named pipes, which are read only once.
        `on_file_value` is called with each value that is read through `NAME_FILE`, and its name.
        """
        self._environment = dict(environment)
        self._environment_name = environment_name
        self._default_file = default_file
        self._piped = {} if piped is None else piped
        self._on_file_value = on_file_value
        self._user: Mapping[str, str] | None = None
        self._file_values: dict[str, str] = {}
        self._files: tuple[Path, ...] = ()
        self._assignments: dict[str, list[Assignment]] = {}
        self._expanded: dict[Assignment, str] = {}
        self.diagnostics: list[Diagnostic] = []
        for path in files:
            self._read(path)

    def _read(self, path: Path) -> None:
        from hostkit.config.envfile import read_env_file

        assignments, problems = read_env_file(path, self._piped)
        self._files += (path,)
        self.diagnostics += problems
        for assignment in assignments:
            self._assignments.setdefault(assignment.name, []).append(assignment)

    def __getitem__(self, name: str) -> str:
        value = self._lookup(name, ())
        if value is None:
            raise KeyError(name)
        return value

    def __contains__(self, name: object) -> bool:
        if isinstance(name, str) and name.startswith(USER):
            return name.removeprefix(USER) in (self._user or ())
        return self._is_set(self._spelling(str(name))) or self._is_set(f"{name}_FILE")

    def __iter__(self) -> Iterator[str]:
        return iter(self._environment | self._assignments)

    def __len__(self) -> int:
        return len(self._environment | self._assignments)

    def with_file(self, path: Path) -> "Variables":
        """These variables, with one more env file that overrides the others."""
        other = copy(self)
        other._assignments = {name: list(each) for name, each in self._assignments.items()}
        other._expanded, other._file_values, other.diagnostics = {}, {}, list(self.diagnostics)
        other._read(path)
        return other

    def for_user(self, variables: Mapping[str, str]) -> "Variables":
        """These variables, with `${user:NAME}` filled in from a user's own."""
        other = copy(self)
        other._user, other._expanded = dict(variables), {}
        return other

    def unset_error(self, subject: str, name: str) -> ConfigError:
        """The error for a variable that `subject` needs, which says where it can be set."""
        if name.startswith(USER):
            name = name.removeprefix(USER)
            return ConfigError(f"{subject} needs {name}, which is not among this user's variables.")
        file = self._default_file or (self._files[-1] if self._files else None)
        places = self._environment_name + (f" or in {_shown(file)}" if file else "")
        return ConfigError(f"{subject} needs {name}, which is not set. Set it in {places}.")

    def origin(self, name: str) -> str:
        """Where a variable that is set gets its value."""
        if name.startswith(USER):
            return "the user's variables"
        if not self._is_set(name := self._spelling(name)):
            return f"the file that {name}_FILE names"
        return ENVIRONMENT if self._from_environment(name) else self._assignments[name][-1].place

    def secret_files(self) -> Iterator[Path]:
        """The files that variables such as `DB_PASSWORD_FILE` name."""
        for pointer in self:
            if pointer.endswith("_FILE") and looks_secret(pointer.removesuffix("_FILE")):
                with suppress(ConfigError):
                    yield from filter(None, [self._file_named_by(pointer, ())])

    def written(self) -> Iterator[tuple[str, str]]:
        """Each name and value in the environment and the env files, overridden ones included."""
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

    def needs_user(self, value: Any) -> bool:
        """Whether a value holds `${user:NAME}`, itself or through an env file's variable."""
        if isinstance(value, Verbatim):
            return False
        names, seen = [name for name, _ in references(value)], set()
        while names:
            name = names.pop()
            if name.startswith(USER):
                return True
            if name not in seen and name in self._assignments:
                seen.add(name)
                last = self._assignments[name][-1]
                names += () if last.literal else (inner for inner, _ in references(last.value))
        return False

    def _substitute_text(self, text: str, subject: str) -> str:
        try:
            return expand(text, self.get)
        except Unset as unset:
            raise self.unset_error(subject, unset.name) from None
        except ConfigError as error:
            raise type(error)(f"{subject} cannot be filled in: {error}") from None

    def _lookup(self, name: str, chain: Chain) -> str | None:
        if name.startswith(USER):
            if self._user is None:
                raise UserNeeded(f"${{{name}}} has a value only for a user.")
            return self._user.get(name.removeprefix(USER))
        if self._from_environment(name := self._spelling(name)):
            return self._literal(name, self._environment[name])
        assignments = self._assignments.get(name, [])
        if chain and chain[-1].name == name:
            # `NAME=${NAME}:more` builds on the assignment before it.
            assignments = assignments[: assignments.index(chain[-1])]
        if assignments:
            return self._expand(assignments[-1], chain)
        return self._from_file(name, chain)

    def _spelling(self, name: str) -> str:
        """On Windows `SystemRoot` is `SYSTEMROOT`, unless an env file sets the name as written."""
        is_other_case = os.name == "nt" and name.upper() in self._environment
        return name.upper() if is_other_case and not self._is_set(name) else name

    def _is_set(self, name: object) -> bool:
        return name in self._environment or name in self._assignments

    def _from_environment(self, name: str) -> bool:
        """The environment beats an env file, but never stands in for a user's variable."""
        if name not in self._environment:
            return False
        return name not in self._assignments or not self.needs_user(f"${{{name}}}")

    def _from_file(self, name: str, chain: Chain) -> str | None:
        """The content of the file that `NAME_FILE` names, as Docker and Kubernetes pass secrets."""
        pointer = f"{name}_FILE"
        if name not in self._file_values:
            if (file := self._file_named_by(pointer, chain)) is None:
                return None
            try:
                text = read_text(file, MAX_VALUE_CHARACTERS)
            except ConfigError as error:
                raise ConfigError(f"{pointer} ({self.origin(pointer)}): {error}") from None
            self._file_values[name] = text.removesuffix("\n")
            self._on_file_value(self._file_values[name], name)
        return self._file_values[name]

    def _file_named_by(self, pointer: str, chain: Chain) -> Path | None:
        if not self._is_set(pointer):
            return None
        if self.needs_user(f"${{{pointer}}}"):
            raise ConfigError(f"{pointer} cannot use a user's variable, which could name any file.")
        if not (named := self._lookup(pointer, chain)):
            return None
        in_env_file = not self._from_environment(pointer)
        base = self._assignments[pointer][-1].path.parent if in_env_file else Path()
        return resolve(base, named).absolute()

    def _literal(self, name: str, value: str) -> str:
        """A value that has no placeholders, except that a plugin's setting may name a user's."""
        if USER not in value or not re.match(r"HOSTKIT_\w+__", name):
            return value
        try:
            return expand_for_user(value, self.get)
        except Unset as unset:
            raise self.unset_error(name, unset.name) from None

    def _expand(self, assignment: "Assignment", chain: Chain) -> str:
        if assignment.literal:
            return self._literal(assignment.name, assignment.value)
        if assignment in self._expanded:
            return self._expanded[assignment]
        subject = f"{assignment.name} ({assignment.place})"
        if assignment in chain or len(chain) > MAX_CHAIN:
            raise ConfigError(f"{subject} refers back to itself, or through {MAX_CHAIN} variables.")
        room = MAX_VALUE_CHARACTERS

        def lookup(name: str) -> str | None:
            nonlocal room
            value = self._lookup(name, (*chain, assignment))
            room -= len(value or "")
            if room < 0:
                raise ConfigError(f"{subject} expands past {MAX_VALUE_CHARACTERS:,} characters.")
            return value

        try:
            value = self._expanded[assignment] = expand(assignment.value, lookup)
        except Unset as unset:
            raise self.unset_error(subject, unset.name) from None
        return value


def _shown(file: Path) -> str:
    """A file's name alone if it is in the working folder, and otherwise its whole path."""
    try:
        return file.name if file.parent.samefile(".") else str(file)
    except OSError:
        return str(file)
