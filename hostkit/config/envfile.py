"""Env files, read with python-dotenv's parser and left unexpanded."""

import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

from attrs import frozen
from dotenv.parser import Binding, parse_stream

from hostkit.errors import ConfigError, Diagnostic, Level
from hostkit.runtime.safe_reading import is_pipe, read_pipe, read_text

MAX_BAD_LINES = 100

_QUOTED = re.compile(r"""[^=]*=\s*(["'])((?:\\.|(?!\1).)*)""", re.DOTALL)
# A Windows path, or a backslash before a character that nobody means to escape.
_PATH_START = re.compile(r"(?:[A-Za-z]:|\.\.?|~|%\w+%|\\\\[\w.?-]+)\\(?!\\)")
_NO_ESCAPE = re.compile(r"\\(?![nrt]|u[0-9a-fA-F]{4})\w")
# As in "CORP\tom" or "data\new", which could be meant either way.
_DOUBTFUL_ESCAPE = re.compile(r"[\w}]\\([nrt])[a-z]{2}")
_ESCAPES = {"n": "a line break", "r": "a carriage return", "t": "a tab"}
_ESCAPES |= dict.fromkeys("abfv", "a control character")
_SWALLOWED_ASSIGNMENT = re.compile(r"\n(?:export )?[A-Z][A-Z0-9_]*=")


@frozen(eq=False)
class Assignment:
    """One `NAME=value` of an env file."""

    name: str
    value: str
    # Whether it was in single quotes, where placeholders mean nothing.
    literal: bool
    path: Path
    place: str


def read_env_file(
    path: Path, piped: dict[Path, str] | None = None
) -> tuple[list[Assignment], list[Diagnostic]]:
    """Read a file's assignments. A bad line is reported without its text, which may be a secret.

    The text of a named pipe is kept in `piped`, and taken from there the next time.
    """
    assignments: list[Assignment] = []
    problems: list[Diagnostic] = []
    bad_lines = 0
    for line, binding in _bindings(_text_of(path, {} if piped is None else piped)):
        place = f"{path}, line {line}"
        problem, level = None, Level.WARNING
        if binding.key is not None and binding.value is not None:
            quoted = _QUOTED.match(binding.original.string)
            quote, typed = quoted.groups() if quoted else ("", binding.value)
            value = typed if _backslashes_are_literal(typed) else binding.value
            assignments.append(Assignment(binding.key, value, quote == "'", path, place))
            if value != typed and quote == '"' and (escape := _doubtful_escape(typed)):
                problem = f"has \\{escape} in double quotes, which is read as {_ESCAPES[escape]}. "
                problem += "To keep the backslash, use single quotes."
                level = Level.INFO if escape == "n" else level
            if _SWALLOWED_ASSIGNMENT.search(binding.value):
                problem = "has a value that runs on over other assignments. Is a quote left open?"
        elif binding.error or binding.key is not None:
            problem = "is ignored: it is not NAME=value. Check its quotes and its equals sign."
            bad_lines += 1
        if problem:
            problems.append(Diagnostic("config", level, f"{place} {problem}"))
        if bad_lines > MAX_BAD_LINES:
            raise ConfigError(f"{path} has over {MAX_BAD_LINES} bad lines. Is it an env file?")
    return assignments, problems


def _text_of(path: Path, piped: dict[Path, str]) -> str:
    if path not in piped:
        if not is_pipe(path):
            return read_text(path)
        piped[path] = read_pipe(path)
    return piped[path]


def _backslashes_are_literal(typed: str) -> bool:
    """Whether whoever typed a quoted value clearly meant no escapes, as in a Windows path."""
    # Someone who escapes a backslash or a quote knows the rules. A network path starts with two.
    if re.search(r"""\\["']|.\\\\""", typed):
        return False
    return bool(_PATH_START.match(typed) or _NO_ESCAPE.search(typed.removeprefix("\\\\")))


def _doubtful_escape(typed: str) -> str | None:
    found = re.search(r"\\([abfv])", typed.replace("\\\\", ""))
    found = found or (None if " " in typed else _DOUBTFUL_ESCAPE.search(typed))
    return found[1] if found else None


def _bindings(text: str) -> Iterator[tuple[int, Binding]]:
    # An unclosed quote makes the parser swallow later lines, so it is restarted after a bad line.
    lines_before = 0
    while text:
        for binding in parse_stream(StringIO(text)):
            raw, line = binding.original
            line += raw[: len(raw) - len(raw.lstrip())].count("\n")
            yield lines_before + line, binding
            if binding.error:
                text = "".join(text.split("\n", line)[line:])
                lines_before += line
                break
        else:
            return
