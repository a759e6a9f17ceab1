"""Wildcard matching, in time linear in the text."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
Test = Callable[[T], object]

# What lets a value do more than it seems to: shell operators, and a `..` segment.
_SEGMENT_START = r"(?:(?<![\w.])|(?<=%2[fF]|%5[cC]))"
_BARRIER = re.compile(rf"([;&|<>()$`\r\n]|{_SEGMENT_START}(?:\.|%2[eE]){{2}}(?![\w.]))")
# A shell makes `..` of `.''.`, `.\.`, `{.,}.` and `.?`.
_HALF_PARENT = re.compile(r"""(?<![\w.])\.['"\\{},*?\[\]]""")


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def glob(pattern: str) -> Test[str]:
    """A case-sensitive test of a whole string against `*`, `?` and `[a-z]`."""
    if not has_wildcard(pattern):
        return pattern.__eq__
    return re.compile(fnmatch.translate(pattern)).match


def cautious_glob(pattern: str) -> Test[str]:
    """A glob for allow rules: its wildcards never stand for a shell operator or a `..` segment."""
    tests = [glob(piece) for piece in _BARRIER.split(pattern)]

    def matches(text: str) -> bool:
        if _HALF_PARENT.search(text):
            return text == pattern
        pieces = _BARRIER.split(text, maxsplit=len(tests))
        return len(pieces) == len(tests) and all(
            test(piece) for test, piece in zip(tests, pieces, strict=True)
        )

    return matches


def matches_sequence(tests: Sequence[Test[T] | None], items: Iterable[T]) -> bool:
    """Whether the items pass the tests one for one, where None takes any number of items."""
    end = len(tests)
    states = past_gaps(tests, {0})
    for item in items:
        if not states or (end in states and tests and tests[-1] is None):
            break
        reached = set()
        for state in states - {end}:
            if (test := tests[state]) is None:
                reached.add(state)
            elif test(item):
                reached.add(state + 1)
        states = past_gaps(tests, reached)
    return end in states


def past_gaps(tests: Sequence[object], states: set[int]) -> set[int]:
    """Add to `states`, which are positions in `tests`, those reached by skipping a None."""
    for state, test in enumerate(tests):
        if test is None and state in states:
            states.add(state + 1)
    return states
