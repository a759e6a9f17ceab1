"""Split text in any script into plain words, and look up the group that each belongs to."""

import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from sys import intern

# The first letters of a word or phrase, and the name of its group ("" if it is in none).
Term = tuple[str, str]

_STEM_LENGTH = 6
_LONGEST_PREFIX = 20
_ASCII_FOLD = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256)).lower()
# In these scripts spaces do not mark off each word, so every character counts as one.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI")
# Digits, and Cyrillic and Greek letters, that pass for Latin letters.
_LOOKALIKES = str.maketrans("013457авсԁеһніјкморѕтухαεικνορτυ", "oieastabcdehhijkmopstyxaeikvoptu")


def split_words(text: str) -> list[str]:
    """The words of a text, in lower case and without accents or punctuation."""
    if text.isascii():
        return text.encode().translate(_ASCII_FOLD).decode().split()
    return "".join(map(_fold, text)).split()


@lru_cache(4096)
def _fold(char: str) -> str:
    if unicodedata.name(char, "").startswith(_UNSPACED):
        return f" {char} "
    # A few ligatures stand for whole sentences, which would multiply the work.
    parts = unicodedata.normalize("NFKD", char).casefold().replace("ı", "i")[:3]
    plain = (part for part in parts if not unicodedata.combining(part))
    return "".join(part if unicodedata.category(part)[0] in "LMN" else " " for part in plain)


class WordGroups:
    """Words that play the same part in a sentence, such as "hide", "conceal" and "ocultar".

    Each group is given as its words and phrases, separated by commas. `*` stands for any ending.
    """

    def __init__(self, groups: Mapping[str, str]) -> None:
        self._groups = {entry: name for name in groups for entry in groups[name].split(",")}
        phrases = sorted((entry.split() for entry in self._groups if " " in entry), key=len)
        # By its first two words, the length of the longest phrase.
        self._longest = {(intern(words[0]), intern(words[1])): len(words) for words in phrases}
        self._term = lru_cache(4096)(self._look_up)

    def terms(self, text: str) -> list[Term]:
        """One term for each word of a text, or for each phrase that is in a group."""
        words = split_words(text)
        if any(map(self._longest.get, pairwise(words))):
            words = list(self._join_phrases(words))
        return list(map(self._term, words))

    def _join_phrases(self, words: list[str]) -> Iterator[str]:
        end = 0
        for start, size in enumerate(map(self._longest.get, pairwise([*words, ""]))):
            if start >= end:
                while size and " ".join(words[start : start + size]) not in self._groups:
                    size -= 1
                end = start + (size or 1)
                yield " ".join(words[start:end]) if size else words[start]

    def _look_up(self, word: str) -> Term:
        if word.isdigit():
            return word[:_STEM_LENGTH], ""
        # Real Cyrillic or Greek has no Latin letter in it. A phrase was already found as it is.
        if " " not in word and any(map(str.isascii, word)):
            word = word.translate(_LOOKALIKES)
        group = self._groups.get(word)
        size = min(len(word), _LONGEST_PREFIX)
        while size and not group:
            group, size = self._groups.get(word[:size] + "*"), size - 1
        return word[:_STEM_LENGTH], group or ""
