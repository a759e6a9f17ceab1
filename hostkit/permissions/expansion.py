"""Guesses which names a word with braces or wildcards stands for, for the default guard."""

# ruff: noqa: PTH118, PTH208

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product

from hostkit.permissions.guarded_files import usual_matches
from hostkit.permissions.paths import possible_files
from hostkit.permissions.shell import MAX_CHARACTERS
from hostkit.permissions.wildcards import has_wildcard

MAX_GUESSES = 64

_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_EXPANDS = re.compile(r"[*?]|(?<![^/])(?:\.|id_)[^/\[]*+\[|\{[^{},]*+,")
_PRINTING = re.compile(r"\b(?:cat|bat|head|tail|less|more|strings|base64|xxd) [^;&|\n]*+")


def expands(word: str) -> bool:
    """Whether this looks like a pattern for file names, and not like prose or `rows[0]`."""
    is_one_word = len(word) < 1024 and word[:1] != "-" and word.split() == [word]
    return is_one_word and bool(_EXPANDS.search(word))


def guesses(word: str) -> Iterator[str]:
    """Paths that the pattern could stand for, whether or not they exist here."""
    for pattern in _without_braces(word):
        names = (usual_matches(n) if has_wildcard(n) else [n] for n in pattern.split("/"))
        yield from map("/".join, islice(product(*names), MAX_GUESSES))


def picks_files(word: str, command: str) -> bool:
    """Whether the files that a wildcard matches count as named by the command.

    A quoted wildcard is not expanded. A bare `*` is taken for its folder, unless it is printed.
    """
    if len(command) > MAX_CHARACTERS:
        return True
    if f"'{word}'" in command or f'"{word}"' in command:
        return False
    is_specific = word.rpartition("/")[2].strip("*?.")
    return bool(is_specific) or any(word in part.split() for part in _PRINTING.findall(command))


def existing(word: str, bases: Sequence[str]) -> Iterator[str]:
    """The files that a shell would find for a wildcard in the word's last segment."""
    for pattern in _without_braces(word):
        folder, slash, name = pattern.rpartition("/")
        if "*" not in name and "?" not in name:
            continue
        for place in possible_files(folder + slash, bases) if slash else bases:
            with suppress(OSError, ValueError):
                names = fnmatch.filter(os.listdir(place), name)
                shown = (found for found in names if name[0] == "." or found[0] != ".")
                yield from (os.path.join(place, found) for found in shown)


def _without_braces(word: str) -> Iterator[str]:
    """`a.{b,c}` is `a.b` and `a.c`."""
    parts = _BRACES.split(word)
    choices = (part.split(",") if index % 2 else [part] for index, part in enumerate(parts))
    return map("".join, islice(product(*choices), MAX_GUESSES))
