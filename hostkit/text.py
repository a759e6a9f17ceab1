"""Small helpers for text: making it fit to show, and matching names."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def visible(text: str) -> str:
    """Spell out control and invisible characters, so that none acts on a terminal or a log.

    Line feeds and tabs stay.
    """
    if text.isprintable():
        return text
    hidden = (char for char in set(text) if not char.isprintable() and char not in "\n\t\u3000")
    return text.translate({ord(char): ascii(char)[1:-1] for char in hidden})


def clip(text: str, limit: int) -> str:
    """Cut text to at most `limit` characters, marking the cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, with a leading space; or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, list(known), n=1)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


def matches_a_glob(globs: Iterable[str], *names: str) -> bool:
    """Whether any of the names matches any of the globs. Case counts."""
    return any(fnmatchcase(name, glob) for glob in globs for name in names)
