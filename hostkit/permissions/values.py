"""A call's arguments as the rules see them. Each way of reading one is worked out once a call."""

import os
import shlex
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import attrs

from hostkit.permissions.folders import BaseFolder, look_at
from hostkit.permissions.parameters import ANY_STRING
from hostkit.permissions.paths import (
    PathPattern,
    likely_files,
    places,
    possible_files,
    working_folder,
)
from hostkit.permissions.shell.mentions import mentions, unquoted, words
from hostkit.permissions.sieve import Sieve, strings

if TYPE_CHECKING:
    from hostkit.permissions.shell.script import Script

NO_TEXT = frozenset({int, float, bool, type(None)})

_SHORT_COMMAND = 1000
_WORD_LISTS = ("args", "argv", "arguments")
_PROSE_ARGUMENTS = frozenset({"title", "subject", "description", "summary", "reason", "comment"})


@attrs.frozen
class Site:
    """What is known about a tool's arguments before any call.

    `folders` are those on which the tool may base a relative path, or None if it runs in this
    process. `commands` are the names of the arguments that hold command lines.
    """

    folders: tuple[str, ...] | None
    config_folder: str
    commands: frozenset[str]

    def holds_command(self, argument: str) -> bool:
        commands = self.commands
        return argument in commands or (ANY_STRING in commands and argument not in _PROSE_ARGUMENTS)

    def bases(self) -> tuple[str, ...]:
        """Every folder that a relative path might be based on."""
        if self.folders:
            return self.folders
        here = working_folder() or self.config_folder
        return (here,) if here == self.config_folder else (here, self.config_folder)

    def look(self) -> tuple[BaseFolder, ...]:
        """The same folders, with the links that they hold at this moment."""
        if self.folders:
            return tuple(map(look_at, self.folders))
        here = look_at(os.curdir)
        if here.path == self.config_folder:
            return (here,)
        return (here, look_at(self.config_folder)) if here.path else (look_at(self.config_folder),)


class Value:
    """One argument, or one element of it, with the readings that matchers ask for."""

    def __init__(self, data: Any, site: Site, argument: str) -> None:
        self.data = data
        self.site = site
        self.argument = argument

    @property
    def texts(self) -> "list[Value]":
        """The value if it is a string, and otherwise the strings and keys inside it."""
        return [self] if isinstance(self.data, str) else self._inner

    @cached_property
    def _inner(self) -> "list[Value]":
        texts = dict.fromkeys(strings(self.data, keys=True))
        return [Value(text, self.site, self.argument) for text in texts]

    @cached_property
    def script(self) -> "Script":
        from hostkit.permissions.shell.script import Script

        return Script(self.data)

    @cached_property
    def likely_files(self) -> set[str]:
        return likely_files(self.data, working_folder() if self.site.folders is None else None)

    @cached_property
    def possible_files(self) -> set[str]:
        return possible_files(self.data, self.site.bases())

    @cached_property
    def hosts(self) -> set[str]:
        from hostkit.permissions.hosts import possible_hosts

        return {host for text in self.mentions for host in possible_hosts(text)}

    @cached_property
    def mentions(self) -> list[str]:
        """The text itself or, in a command line, each word that might be a file or a URL."""
        return mentions(self.data) if self.site.holds_command(self.argument) else [self.data]


class CallValues:
    """Finds the values that the argument name in a rule stands for.

    `encoded` is JSON that holds every string of `data`.
    """

    def __init__(self, data: Mapping[str, Any], site: Site, encoded: str) -> None:
        self._data = data
        self._site = site
        self._encoded = encoded
        self._values: dict[str, list[Value]] = {}
        self._lines: dict[str, list[Value]] = {}
        self._paths: dict[str, list[Value]] = {}

    def at(self, name: str) -> list[Value]:
        """A list stands for its elements, and `a.b` for `b` in the object or objects `a`."""
        if name not in self._values:
            self._values[name] = list(self._find(name))
        return self._values[name]

    def command_lines(self, name: str) -> list[Value]:
        """The values, and the commands that a tool might make of them by joining words."""
        if name not in self._lines:
            self._lines[name] = [*self.at(name), *self._joined(name)]
        return self._lines[name]

    def paths(self, name: str, patterns: tuple[PathPattern, ...]) -> list[Value]:
        """The strings, and the words of commands, that one of the patterns might catch.

        The answer is kept for the call, so `patterns` must be all that are tried on this name.
        """
        if name not in self._paths:
            roots = tuple([pattern.real_root() for pattern in patterns])
            self._paths[name] = self._sift(name, _sieve(patterns, roots, self._site.look()))
        return self._paths[name]

    def _sift(self, name: str, sieve: Sieve) -> list[Value]:
        if not self._site.commands and sieve.rules_out_json(self._encoded):
            return []
        found, held, keys = [], self._data, name != ANY_STRING
        if keys:
            held = {top_argument(name, held): list(_descend(held, name))}
        for argument, data in held.items():
            if type(data) in NO_TEXT:
                continue
            if self._site.holds_command(argument):
                suspects = [text for text in strings(data, keys=keys) if suspect_words(text, sieve)]
                texts = [word for text in suspects for word in sieve.select(mentions(text))]
            else:
                texts = sieve.select_inside(data, keys=keys)
            for text in texts:
                found.append(Value(text, self._site, argument))
        return found

    def _joined(self, name: str) -> Iterator[Value]:
        lists = (self._data.get(key) for key in _WORD_LISTS)
        extra = next((found for found in lists if isinstance(found, list) and found), [])
        for argument in self._data if name == ANY_STRING else [name]:
            given = [str(value.data) for value in self._find(argument) if value.data is not None]
            if len(given) == 1 and extra and argument not in _WORD_LISTS:
                yield Value(f"{given[0]} {shlex.join(map(str, extra))}", self._site, argument)
            elif len(given) > 1 and not ("=" in given[0] and " " in given[0]):
                yield Value(shlex.join(given), self._site, argument)

    def _find(self, name: str) -> Iterator[Value]:
        if name == ANY_STRING:
            for argument, data in self._data.items():
                texts = dict.fromkeys(strings(data))
                yield from (Value(text, self._site, argument) for text in texts)
        else:
            argument = top_argument(name, self._data)
            yield from (Value(data, self._site, argument) for data in _descend(self._data, name))


@lru_cache(maxsize=256)
def _sieve(
    patterns: tuple[PathPattern, ...], roots: tuple[str, ...], bases: tuple[BaseFolder, ...]
) -> Sieve:
    starts = [place for base in bases for place in places(base.path)]
    pairs = zip(patterns, roots, strict=True)
    return Sieve([clue for pattern, root in pairs for clue in pattern.clues(root, starts)], bases)


def suspect_words(command: str, sieve: Sieve) -> list[str]:
    """The words of a command that the sieve selects, be they only text or not."""
    both = f"{command} {plain}" if (plain := unquoted(command)) != command else command
    if len(both) < _SHORT_COMMAND and sieve.rules_out(both, lambda _: words(command)):
        return []
    return sieve.select(words(command))


def top_argument(name: str, arguments: Mapping[str, Any]) -> str:
    """The argument in which a dotted name starts. An argument's own name may have a dot too."""
    return name if name in arguments else name.partition(".")[0]


def _descend(data: Any, name: str) -> Iterator[Any]:
    if isinstance(data, list | tuple):
        for item in data:
            yield from _descend(item, name)
    elif not name:
        yield data
    elif isinstance(data, Mapping) and (key := top_argument(name, data)) in data:
        yield from _descend(data[key], name[len(key) + 1 :])
    else:
        yield None
