"""The common verbs of requests and of tools' names, and which of them mean the same."""

from collections.abc import Iterable

_SYNONYMS = [
    """
    browse check describe details display enumerate fetch find get give info inspect list load
    look lookup print pull read retrieve see show tell view
    """,
    "filter find locate look lookup query search",
    "add create generate insert make new open post record register start",
    "adjust alter change configure edit modify patch put rename replace set update",
    "cancel clear delete destroy discard drop erase purge remove trash wipe",
    "execute invoke launch run start trigger",
    "abort cancel close end halt kill stop terminate",
]
_GROUPS = [frozenset(verbs.split()) for verbs in _SYNONYMS]
_VERBS = frozenset[str]().union(*_GROUPS)


def first_verb(words: Iterable[str]) -> str:
    """The first of the lower-case `words` that is a common verb, or the empty string."""
    return next((word for word in words if word in _VERBS), "")


def synonyms(verb: str) -> set[str]:
    """The verbs that can mean the same as `verb`, as "remove" can for "delete"."""
    return {other for group in _GROUPS if verb in group for other in group}
