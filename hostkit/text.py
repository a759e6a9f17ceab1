"""Small helpers for text: making it fit to show, and matching names."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase

# What PowerShell acts on between double quotes, with its escape. It takes curly quotes for quotes.
_WINDOWS_ESCAPES = str.maketrans(
    {'"': '""'} | {char: f"`{char}" for char in "$`\u201c\u201d\u201e"}
)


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


def as_typed(*words: str) -> str:
    """Quote the words of a command that a person is to copy into a shell on this system."""
    import shlex

    # Git Bash, which sets MSYSTEM, is a POSIX shell on Windows.
    on_windows = os.name == "nt" and "MSYSTEM" not in os.environ
    return " ".join(map(_windows_word if on_windows else shlex.quote, words))


def _windows_word(word: str) -> str:
    """Double quotes are the only kind that both `cmd.exe` and PowerShell know."""
    if word and all(char.isalnum() or char in "_-+=:./\\" for char in word):
        return word
    # A backslash before the closing quote would escape it, unless it is doubled.
    backslashes = word[len(word.rstrip("\\")) :]
    return f'"{word.translate(_WINDOWS_ESCAPES)}{backslashes}"'


def matches_a_glob(globs: Iterable[str], *names: str) -> bool:
    """Whether any of the names matches any of the globs. Case counts."""
    return any(fnmatchcase(name, glob) for glob in globs for name in names)
