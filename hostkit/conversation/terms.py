"""Turning text into the terms that search matches."""

import re
import threading
import unicodedata
from functools import cache, lru_cache

EXACT = "="
"""The prefix of a term that is a word as it was written. Other terms are stems."""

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
_CAMEL = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PUNCTUATION_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)
)
_per_thread = threading.local()  # A stemmer is not safe to share between threads.


def tokens(text: str) -> list[bytes]:
    """Split at ASCII spaces and punctuation. Bytes split much faster than a regex matches."""
    return text.encode(errors="replace").translate(_PUNCTUATION_TO_SPACES).split()


@lru_cache(maxsize=50_000)
def token_terms(token: bytes) -> tuple[str, ...]:
    """The stems and exact words of one token, with an identifier split into its words."""
    if token.isascii():
        return _word_terms(token.decode())
    runs = _run_pattern().findall(unicodedata.normalize("NFKC", token.decode()))
    return tuple(
        term
        for unspaced, word in runs
        for term in (_character_terms(unspaced) if unspaced else _word_terms(word))
    )


def terms(text: str) -> list[str]:
    return [term for token in tokens(text) for term in token_terms(token)]


def spaced(identifier: str) -> str:
    """An identifier as words: `get_userName` gives `get user Name`."""
    return re.sub(rf"[_.-]+|{_CAMEL.pattern}", " ", identifier)


@cache
def _run_pattern() -> re.Pattern[str]:
    return re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_MARKS}])+)")


def _character_terms(run: str) -> tuple[str, ...]:
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    # One Han character is often a word; one kana or letter never is.
    return (*pairs, *(EXACT + char for char in run if "\u3400" <= char <= "\u9fff"))


def _word_terms(identifier: str) -> tuple[str, ...]:
    whole = identifier.casefold()
    if identifier[1:] == whole[1:]:  # No capital inside it, so it is one word.
        return () if whole in _STOP else (_stem(whole), EXACT + whole)
    parts = dict.fromkeys([*(part.casefold() for part in _CAMEL.split(identifier)), whole])
    return tuple(term for part in parts for term in _word_terms(part))


def _stem(word: str) -> str:
    if not hasattr(_per_thread, "stemmer"):
        from snowballstemmer import stemmer

        _per_thread.stemmer = stemmer("english")
        _per_thread.stemmer.maxCacheSize = 0  # Its cache only slows down words that are all new.
    stem: str = _per_thread.stemmer.stemWord(word)
    return stem
