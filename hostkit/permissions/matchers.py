"""The five matchers. Each leans the safe way: `allows` when sure, `catches` when in doubt."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hostkit.permissions.paths import PathPattern
from hostkit.permissions.values import Value
from hostkit.permissions.wildcards import cautious_glob, glob


class Matcher(ABC):
    """One pattern for one value. Raises ValueError for a pattern that cannot work."""

    def __init__(self, pattern: Any, base: Path) -> None:
        if not isinstance(pattern, str) or not pattern:
            raise ValueError("the pattern must be a string, and not empty")
        self.pattern = pattern

    @abstractmethod
    def allows(self, value: Value) -> bool:
        """Whether the value satisfies an allow rule."""

    @abstractmethod
    def catches(self, value: Value) -> bool:
        """Whether the value sets off a deny or ask rule."""

    def suspects(self, value: Value) -> bool:
        """Whether it might, once the tool has expanded it."""
        return self.catches(value)

    def names(self, mention: str, file: str) -> bool:
        """Whether the pattern spells out the name of a file, which a call gave as `mention`."""
        return self.pattern == mention or Path(self.pattern).name == Path(file).name


class Equals(Matcher):
    def __init__(self, pattern: Any, base: Path) -> None:
        if not isinstance(pattern, str | int | float):
            raise ValueError("the value must be a string, a number or a boolean")
        self._expected = pattern
        self.pattern = str(pattern)

    def allows(self, value: Value) -> bool:
        same_kind = isinstance(value.data, bool) == isinstance(self._expected, bool)
        return same_kind and bool(value.data == self._expected)

    def catches(self, value: Value) -> bool:
        return self.allows(value) or any(text.data == self._expected for text in value.texts)


class Glob(Matcher):
    def __init__(self, pattern: Any, base: Path) -> None:
        super().__init__(pattern, base)
        self._strict, self._loose = cautious_glob(pattern), glob(pattern)

    def allows(self, value: Value) -> bool:
        return isinstance(value.data, str) and bool(self._strict(value.data))

    def catches(self, value: Value) -> bool:
        if type(value.data) in (int, float):
            # JSON Schema takes 5.0 for the integer 5.
            return any(map(self._loose, {str(value.data), str(value.data).removesuffix(".0")}))
        return any(self._loose(text.data) for text in value.texts)


class FilePath(Matcher):
    def __init__(self, pattern: Any, base: Path) -> None:
        super().__init__(pattern, base)
        self._path = PathPattern(pattern, base)

    def allows(self, value: Value) -> bool:
        return isinstance(value.data, str) and self._path.allows(value.likely_files)

    def catches(self, value: Value) -> bool:
        return any(self._path.catches(text.possible_files) for text in value.texts)


class Host(Matcher):
    def __init__(self, pattern: Any, base: Path) -> None:
        from hostkit.permissions.hosts import HostPattern

        super().__init__(pattern, base)
        self._host = HostPattern(pattern)

    def allows(self, value: Value) -> bool:
        return isinstance(value.data, str) and self._host.allows(value.data)

    def catches(self, value: Value) -> bool:
        return any(self._host.matches(host) for text in value.texts for host in text.hosts)


class Shell(Matcher):
    def __init__(self, pattern: Any, base: Path) -> None:
        from hostkit.permissions.shell.pattern import CommandPattern

        super().__init__(pattern, base)
        self.command = CommandPattern(pattern)

    def allows(self, value: Value, helped_by: Sequence["Shell"] = ()) -> bool:
        others = [other.command for other in helped_by]
        return isinstance(value.data, str) and self.command.covers(value.script, others)

    def catches(self, value: Value) -> bool:
        return any(self.command.catches(text.script) for text in value.texts)

    def suspects(self, value: Value) -> bool:
        return any(self.command.catches(text.script, expanding=True) for text in value.texts)

    def names(self, mention: str, file: str) -> bool:
        return mention in self.command.words


MATCHERS: dict[str, type[Matcher]] = {
    "equals": Equals,
    "glob": Glob,
    "path": FilePath,
    "host": Host,
    "shell": Shell,
}


def any_allows(matchers: Sequence[Matcher], value: Value) -> bool:
    """Whether the matchers cover a value between them: in `a && b`, each may take one command."""
    if any(matcher.allows(value) for matcher in matchers if not isinstance(matcher, Shell)):
        return True
    shells = [matcher for matcher in matchers if isinstance(matcher, Shell)]
    return bool(shells) and shells[0].allows(value, helped_by=shells[1:])
