"""The five matchers. An allow rule needs one to be sure, and a deny rule only a possibility."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hostkit.permissions.parameters import is_path_argument
from hostkit.permissions.paths import PathPattern
from hostkit.permissions.values import Value
from hostkit.permissions.wildcards import cautious_glob, glob


class ArgumentMatcher(ABC):
    """One pattern from a rule's `when`. Raises ValueError for a pattern that cannot work."""

    def __init__(self, pattern: Any, base: Path) -> None:
        if not isinstance(pattern, str) or not pattern:
            raise ValueError("the pattern must be a string, and not empty")
        self.pattern = pattern

    @abstractmethod
    def allows(self, value: Value) -> bool:
        """Whether the value satisfies an allow rule."""

    @abstractmethod
    def catches(self, values: Sequence[Value]) -> bool:
        """Whether one of the values sets off a deny or ask rule."""

    def suspects(self, values: Sequence[Value]) -> bool:
        """Whether one might, depending on what the tool does with it."""
        return self.catches(values)

    def suspects_unlisted(self, values: Sequence[Value]) -> bool:
        """The same, where no allow rule vouches for the programs that a command starts."""
        return self.suspects(values)

    def names(self, mention: str, file: str) -> bool:
        """Whether the pattern spells out the name of a file, which a call gave as `mention`."""
        return self.pattern == mention or Path(self.pattern).name == Path(file).name


def _texts(values: Sequence[Value]) -> Iterator[Value]:
    return (text for value in values for text in value.texts)


class EqualsMatcher(ArgumentMatcher):
    def __init__(self, pattern: Any, base: Path) -> None:
        if not isinstance(pattern, str | int | float):
            raise ValueError("the value must be a string, a number or a boolean")
        self.expected = pattern
        self.pattern = str(pattern)

    def allows(self, value: Value) -> bool:
        same_kind = isinstance(value.data, bool) == isinstance(self.expected, bool)
        return same_kind and bool(value.data == self.expected)

    def catches(self, values: Sequence[Value]) -> bool:
        return any(map(self.allows, values)) or any(map(self.allows, _texts(values)))


class GlobMatcher(ArgumentMatcher):
    def __init__(self, pattern: Any, base: Path) -> None:
        super().__init__(pattern, base)
        self._strict, self._loose = cautious_glob(pattern), glob(pattern)

    def allows(self, value: Value) -> bool:
        return isinstance(value.data, str) and bool(self._strict(value.data))

    def catches(self, values: Sequence[Value]) -> bool:
        numbers = [str(value.data) for value in values if type(value.data) in (int, float)]
        # JSON Schema takes 5.0 for the integer 5.
        numbers += [number.removesuffix(".0") for number in numbers]
        return any(map(self._loose, [*numbers, *(text.data for text in _texts(values))]))


class PathMatcher(ArgumentMatcher):
    """For a deny or ask rule, its values come from `CallValues.paths`."""

    def __init__(self, pattern: Any, base: Path) -> None:
        super().__init__(pattern, base)
        self.path = PathPattern(pattern, base)

    def allows(self, value: Value) -> bool:
        return isinstance(value.data, str) and self.path.allows(value.likely_files)

    def catches(self, values: Sequence[Value]) -> bool:
        return self.path.catches({file for value in values for file in value.possible_files})

    def suspects(self, values: Sequence[Value]) -> bool:
        # A lone word such as "etc" is too common to count, unless the argument is for paths.
        paths = (v.data for v in values if is_path_argument(v.argument) or not v.data.isalnum())
        return self.catches(values) or self.path.ends_like(paths)


class HostMatcher(ArgumentMatcher):
    def __init__(self, pattern: Any, base: Path) -> None:
        from hostkit.permissions.hosts import HostPattern

        super().__init__(pattern, base)
        self._host = HostPattern(pattern)

    def allows(self, value: Value) -> bool:
        return isinstance(value.data, str) and self._host.allows(value.data)

    def catches(self, values: Sequence[Value]) -> bool:
        return any(self._host.matches(host) for text in _texts(values) for host in text.hosts)


class ShellMatcher(ArgumentMatcher):
    def __init__(self, pattern: Any, base: Path) -> None:
        from hostkit.permissions.shell.pattern import CommandPattern

        super().__init__(pattern, base)
        self.command = CommandPattern(pattern)

    def allows(self, value: Value) -> bool:
        return any_allows([self], value)

    def catches(self, values: Sequence[Value]) -> bool:
        return any(self.command.catches(text.script) for text in _texts(values))

    def suspects(self, values: Sequence[Value]) -> bool:
        return any(self.command.catches(text.script, expanding=True) for text in _texts(values))

    def suspects_unlisted(self, values: Sequence[Value]) -> bool:
        wrapped = (self.command.is_argument_in(text.script) for text in _texts(values))
        return self.suspects(values) or any(wrapped)

    def names(self, mention: str, file: str) -> bool:
        return mention in self.command.words


MATCHERS: dict[str, type[ArgumentMatcher]] = {
    "equals": EqualsMatcher,
    "glob": GlobMatcher,
    "path": PathMatcher,
    "host": HostMatcher,
    "shell": ShellMatcher,
}


def any_allows(matchers: Sequence[ArgumentMatcher], value: Value) -> bool:
    """Whether the matchers cover a value between them: in `a && b`, each may take one command."""
    if any(matcher.allows(value) for matcher in matchers if not isinstance(matcher, ShellMatcher)):
        return True
    shells = [matcher for matcher in matchers if isinstance(matcher, ShellMatcher)]
    return bool(shells) and isinstance(value.data, str) and not uncovered(shells, value)


def uncovered(shells: Sequence[ShellMatcher], value: Value) -> list[str]:
    """The parts of a command line that none of these allows, in words."""
    from hostkit.permissions.shell.pattern import uncovered_parts

    return uncovered_parts(value.script, [shell.command for shell in shells])
