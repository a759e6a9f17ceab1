"""A tool's arguments, as they are typed on a command line."""

import sys
from collections.abc import Sequence

import click


def parse_arguments(words: Sequence[str]) -> dict[str, str] | str:
    """One JSON object, `-` for JSON on stdin, or `key=value` pairs.

    Values stay text: the pipeline decodes those that the tool's schema says cannot be.
    """
    if list(words) == ["-"]:
        try:
            return sys.stdin.buffer.read().decode("utf-8-sig") if sys.stdin else ""
        except UnicodeDecodeError:
            raise click.UsageError("The JSON on stdin is not UTF-8.") from None
    if len(words) == 1 and words[0].lstrip().startswith(("{", "[")):
        return words[0]
    pairs: dict[str, str] = {}
    for place, word in enumerate(words, 1):
        key, equals, value = word.partition("=")
        if not key or not equals:
            raise click.UsageError(f"Argument {place} is not key=value, nor one JSON object.")
        if key in pairs:
            raise click.UsageError(f'{key!r} is given twice. Write a list as JSON: ["a", "b"].')
        pairs[key] = value
    return pairs
