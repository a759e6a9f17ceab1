"""Making text fit to show."""

from collections.abc import Iterable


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
