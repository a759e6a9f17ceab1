"""Text to search terms."""

import re
import unicodedata
from functools import cache, lru_cache

EXACT = "="
"""Starts a term that stands for a word as it was written, where other terms are stems."""

# Words that can tell two tools apart (all, not, off, up, before) are deliberately absent.
_FUNCTION_WORDS = """
    a about also am an and any are as at be been but by can could did do does for from had has have
    he her him his how i if in into is it its just may me might must my of on or our please shall
    she should so some such than that the their them then there these they this those to us very
    was we were what when where which while who why will with would you your
"""
_STOP = frozenset(_FUNCTION_WORDS.split())
# Thai, kana, Han and Hangul: scripts in which spaces do not mark off words.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Indic vowel signs, which `\w` leaves out, are parts of their words.
_MARKS = "\u0900-\u0963\u0966-\u0dff"
_CAMEL = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"


def terms(text: str) -> list[str]:
    """The stems and exact words of `text`, with identifiers split into their words."""
    tokens = _token_pattern().findall(unicodedata.normalize("NFKC", text))
    return [term for token in tokens for term in _token_terms(*token)]


@cache
def _token_pattern() -> re.Pattern[str]:
    return re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_MARKS}])+)")


@lru_cache(maxsize=50_000)
def _token_terms(unspaced: str, word: str) -> tuple[str, ...]:
    return _character_terms(unspaced) if unspaced else _word_terms(word)


def _character_terms(run: str) -> tuple[str, ...]:
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    # One Han character is often a word; one kana or letter never is.
    return (*pairs, *(EXACT + char for char in run if "\u3400" <= char <= "\u9fff"))


def _word_terms(identifier: str) -> tuple[str, ...]:
    from snowballstemmer import stemmer

    parts = dict.fromkeys(part.casefold() for part in (*re.split(_CAMEL, identifier), identifier))
    words = [word for word in parts if word not in _STOP]
    # A stemmer is cheap to make, and not safe to share between threads.
    return (*stemmer("english").stemWords(words), *(EXACT + word for word in words))


def spaced(identifier: str) -> str:
    """An identifier as words: `get_userName` gives `get user Name`."""
    return re.sub(rf"[_.-]+|{_CAMEL}", " ", identifier)
