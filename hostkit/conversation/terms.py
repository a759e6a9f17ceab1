"""Turning text into the words and stems that search matches."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import chain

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


def words(text: str) -> list[str]:
    """The lower-case words of a text. An identifier counts both whole and as its parts."""
    # Bytes split at ASCII spaces and punctuation much faster than a regex matches.
    tokens = text.encode(errors="replace").translate(_PUNCTUATION_TO_SPACES).split()
    return list(chain.from_iterable(map(token_words, tokens)))


def length(text: str, its_words: list[str]) -> float:
    """A text's length in words. An unspaced script gives two for each character, so they halve."""
    unspaced = 0 if text.isascii() else len([word for word in its_words if word >= "\u0e00"])
    return len(its_words) - unspaced / 2


def stems(some_words: list[str]) -> list[str]:
    from snowballstemmer import stemmer

    english = stemmer("english")  # It is cheap to make, and not safe to share between threads.
    english.maxCacheSize = 0  # Its cache only slows down words that are all new.
    return list(english.stemWords(some_words))


def spaced(identifier: str) -> str:
    """An identifier as words: `get_userName` gives `get user Name`."""
    return re.sub(rf"[_.-]+|{_CAMEL.pattern}", " ", identifier)


@lru_cache(maxsize=50_000)
def token_words(token: bytes) -> tuple[str, ...]:
    if token.isascii():
        return _identifier_words(token.decode())
    found: list[str] = []
    for run, word in _run_pattern().findall(unicodedata.normalize("NFKC", token.decode())):
        found += _unspaced_words(run) if run else _identifier_words(word)
    return tuple(found)


@cache
def _run_pattern() -> re.Pattern[str]:
    return re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_MARKS}])+)")


def _unspaced_words(run: str) -> list[str]:
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    # One Han character is often a word; one kana or letter never is.
    return pairs + [char for char in run if "\u3400" <= char <= "\u9fff"]


def _identifier_words(identifier: str) -> tuple[str, ...]:
    whole = identifier.casefold()
    if identifier[1:] == whole[1:]:  # No capital inside it, so it is one word.
        return () if whole in _STOP else (whole,)
    parts = dict.fromkeys([*map(str.casefold, _CAMEL.split(identifier)), whole])
    return tuple([part for part in parts if part not in _STOP])
