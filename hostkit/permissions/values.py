"""A call's arguments as the rules and the guard see them. Each is read at most once a call."""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs

from hostkit.permissions.paths import likely_files, possible_files, working_folder
from hostkit.tools.tool import Tool

if TYPE_CHECKING:
    from hostkit.permissions.shell.script import Script

ANY_STRING = "*"

_COMMAND = re.compile(r"(?:.*[_-])?(?:commands?|cmds?|script)(?:_?line)?")
_WORD_LISTS = ("args", "argv", "arguments")
_COMMAND_TOOL = re.compile(
    r"(?:^|[^a-z])(?:(?:ba|z|s)?sh|(?:power)?shell|terminal|command|cmd|exec|execute|eval|run|repl)"
    r"(?:$|[^a-z])"
)
_QUOTED_WORD = re.compile(r"""(?:\\.|[^\s;&|()<>`'"]|'[^']*'|"[^"]*")++""")
# A commit's message is prose, so its words name no file.
_MESSAGE = re.compile(
    r"""(\bgit (?:commit|tag|stash)(?: [\w.-]++){0,4} (?:-a?m|--message)[ =]?)"""
    r"""(?:'[^']*+'|"[^"$`\\]*+"|"\$\(cat <<'(\w++)'\n(?:(?!<<|\n\2\n).)*+\n\2\n *\)")""",
    re.DOTALL,
)
_QUOTES = re.compile(r"""['"\\]""")


def command_arguments(tool: Tool) -> frozenset[str]:
    """The arguments that hold commands or code, going by their names and the tool's."""
    schema = tool.input_schema
    shared = _parameters([schema.get("$defs"), schema.get("definitions")])
    found = set()
    for name, inner in schema.get("properties", {}).items():
        nested = _parameters(inner) + (shared if "$ref" in strings(inner, keys=True) else [])
        names = [*map(_snake_case, [name, *nested])]
        if names[0] in ("shell", "code", "args", "argv") or any(map(_COMMAND.fullmatch, names)):
            found.add(name)
    # With only `args`, the program is named in some other argument.
    if found <= {"args"} and _COMMAND_TOOL.search(_snake_case(tool.original_name or tool.name)):
        found.add(ANY_STRING)
    return frozenset(found)


def _snake_case(name: object) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name)).lower()


def _parameters(schema: Any) -> list[str]:
    """The names of the properties in a schema, at any depth."""
    tables = (item.get("properties") for item in _parts(schema) if isinstance(item, dict))
    return [name for table in tables if isinstance(table, dict) for name in table]


@attrs.frozen
class Site:
    """Where a tool runs. `folders` is None in this process; `commands` names its command lines."""

    folders: tuple[str, ...] | None
    config_folder: str
    commands: frozenset[str]

    def holds_command(self, argument: str) -> bool:
        return argument in self.commands or ANY_STRING in self.commands

    def bases(self) -> tuple[str, ...]:
        """Every folder that a relative path might be based on."""
        return self.folders or (working_folder() or self.config_folder, self.config_folder)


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
        return [Value(text, self.site, self.argument) for text in strings(self.data, keys=True)]

    @cached_property
    def script(self) -> "Script":
        from hostkit.permissions.shell.script import Script

        return Script(self.data)

    @cached_property
    def likely_files(self) -> set[str]:
        return likely_files(self.data, working_folder() if self.site.folders is None else None)

    @cached_property
    def possible_files(self) -> set[str]:
        bases = self.site.bases()
        return {file for text in self.mentions for file in possible_files(text, bases)}

    @cached_property
    def hosts(self) -> set[str]:
        from hostkit.permissions.hosts import possible_hosts

        return {host for text in self.mentions for host in possible_hosts(text)}

    @cached_property
    def mentions(self) -> list[str]:
        """The text itself and, in a command line, whatever might be a file or a URL."""
        return mentions(self.data) if self.site.holds_command(self.argument) else [self.data]


def mentions(command: str) -> list[str]:
    words = [_QUOTES.sub("", word) for word in _QUOTED_WORD.findall(command)]
    plain = _QUOTES.sub("", _MESSAGE.sub(r"\1", command))
    words += re.findall(r"[^\s;&|()<>`=,]+", plain) + re.findall(r"[^\s;&|()<>`=,:@]+", plain)
    return list(dict.fromkeys([command, *words]))


class Arguments:
    """Finds the values that a rule's argument name stands for."""

    def __init__(self, data: Mapping[str, Any], site: Site) -> None:
        self._data = data
        self._site = site
        self._found: dict[str, list[Value]] = {}
        self._lines: dict[str, list[Value]] = {}

    def at(self, name: str) -> list[Value]:
        """A list stands for its elements, and `a.b` for `b` in the object or objects `a`."""
        if name not in self._found:
            self._found[name] = list(self._find(name))
        return self._found[name]

    def command_lines(self, name: str) -> list[Value]:
        """The values, and the commands that a tool might make of them by joining words."""
        if name not in self._lines:
            self._lines[name] = [*self.at(name), *self._joined(name)]
        return self._lines[name]

    def _joined(self, name: str) -> Iterator[Value]:
        lists = (self._data.get(key) for key in _WORD_LISTS)
        extra = next((words for words in lists if isinstance(words, list) and words), [])
        for argument in self._data if name == ANY_STRING else [name]:
            words = [str(value.data) for value in self._find(argument) if value.data is not None]
            if len(words) == 1 and extra and argument not in _WORD_LISTS:
                yield Value(f"{words[0]} {shlex.join(map(str, extra))}", self._site, argument)
            elif len(words) > 1 and not ("=" in words[0] and " " in words[0]):
                yield Value(shlex.join(words), self._site, argument)

    def _find(self, name: str) -> Iterator[Value]:
        if name == ANY_STRING:
            for argument, data in self._data.items():
                yield from (Value(text, self._site, argument) for text in strings(data))
        else:
            argument = top_argument(name, self._data)
            yield from (Value(data, self._site, argument) for data in _descend(self._data, name))


def top_argument(name: str, arguments: Mapping[str, Any]) -> str:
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


def strings(data: Any, *, keys: bool = False) -> list[str]:
    """Every string in JSON-like data, at any depth."""
    return [item for item in _parts(data, keys=keys) if isinstance(item, str)]


def _parts(data: Any, *, keys: bool = False) -> list[Any]:
    found = [data]
    for item in found:
        if isinstance(item, dict):
            found += item.values()
            found += item if keys else ()
        elif isinstance(item, (list, tuple)):
            found += item
    return found
