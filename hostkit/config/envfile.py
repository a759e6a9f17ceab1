"""Env files, read with python-dotenv's parser and left unexpanded."""

import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

from attrs import frozen
from dotenv.parser import Binding, parse_stream

from hostkit.errors import ConfigError, Diagnostic, Level
from hostkit.runtime.files import read_text

MAX_BAD_LINES = 100

_SINGLE_QUOTED = re.compile(r"[^=]*=\s*'")
_SWALLOWED_ASSIGNMENT = re.compile(r"\n(?:export )?[A-Z][A-Z0-9_]*=")


@frozen(eq=False)
class Assignment:
    """One `NAME=value` of an env file."""

    name: str
    value: str
    literal: bool
    path: Path
    place: str


def read_env_file(path: Path) -> tuple[list[Assignment], list[Diagnostic]]:
    """Read the assignments of a file. A bad line is reported without its text, a likely secret."""
    assignments: list[Assignment] = []
    problems: list[Diagnostic] = []
    for line, binding in _bindings(read_text(path)):
        place = f"{path}, line {line}"
        problem = None
        if binding.key is not None and binding.value is not None:
            literal = bool(_SINGLE_QUOTED.match(binding.original.string))
            assignments.append(Assignment(binding.key, binding.value, literal, path, place))
            if _SWALLOWED_ASSIGNMENT.search(binding.value):
                problem = "has a value that runs on over other assignments. Is a quote left open?"
        elif binding.error or binding.key is not None:
            problem = "is ignored: it is not NAME=value. Check its quotes and its equals sign."
        if problem:
            problems.append(Diagnostic("config", Level.WARNING, f"{place} {problem}"))
        if len(problems) > MAX_BAD_LINES:
            raise ConfigError(f"{path} has over {MAX_BAD_LINES} bad lines. Is it an env file?")
    return assignments, problems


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
