"""Read a text as concepts: one symbol a word, standing for every concept that the word is in."""

import re
import sys
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

from attrs import frozen

_WORD = r"""(?x)
    (?:(?<![a-z0-9])\.)?[a-z0-9]+        # a word, or a name such as .env
    | [\u3001-\u9fff]                    # a Chinese character, or its punctuation
    | [.!?;](?![a-z0-9/]) | \n[ \t]*\n | \Z
    | [,:]
    | `(?=[a-z_]{1,30}`)                 # the start of a `name`
"""
_PUNCTUATION = {"stop": (".", "!", "?", ";", "。", ""), "pause": (",", ":", "、"), "name": ("`",)}
_ONLY_WORDS = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256))
_DIGITS_AS_LETTERS = bytes.maketrans(b"013457", b"oieast")
_UNKNOWN = " "
_Y_TO_I = ("fy", "ly", "ny", "py", "ry")


@frozen
class Reading:
    """A text's symbols, the first and last word of each, and all of its concepts as bits."""

    symbols: str
    words: list[tuple[int, int]]
    concepts: int


class Lexicon:
    """A vocabulary, indexed. It reads lower-case text, and Chinese only if asked to."""

    def __init__(
        self, verbs: Mapping[str, str], others: Mapping[str, str], *, chinese: bool
    ) -> None:
        self._chinese = chinese
        self._bits = {name: 1 << n for n, name in enumerate([*verbs, *others, *_PUNCTUATION])}
        self._phrases: dict[tuple[str, ...], int] = {
            (mark,): self._bits[name] for name, marks in _PUNCTUATION.items() for mark in marks
        }
        for concept, entries in (*verbs.items(), *others.items()):
            for words in _forms(entries, verbs=concept in verbs, chinese=chinese):
                _add(self._phrases, tuple(map(sys.intern, words)), self._bits[concept])
        for words in self._phrases:
            if words[0] == "be":
                self._phrases[words] |= self._phrases.get(words[1:], 0)
        self._longest = {words[0]: len(words) for words in sorted(self._phrases, key=len)}
        kinds = {*self._bits.values(), *self._phrases.values()}
        self._symbols = {bits: chr(256 + n) for n, bits in enumerate(kinds)}
        self._punctuation = self.mask("stop|pause")
        self._cues: dict[str | tuple[str, str], int] = {}
        for words, bits in self._phrases.items():
            _add(self._cues, _cue(words), bits)

    def mask(self, concepts: str) -> int:
        """The bits of concepts written `a|b`."""
        return sum(self._bits[name] for name in concepts.split("|") if name)

    def symbols(self, concepts: str) -> str:
        """Every symbol that stands for one of these concepts."""
        mask = self.mask(concepts)
        return "".join(symbol for bits, symbol in self._symbols.items() if bits & mask)

    def glance(self, text: str) -> int:
        """At least every concept that `read` would find, at a fraction of its cost."""
        if self._chinese:
            words = [word.lstrip(".") for word in re.findall(_WORD, _spelled(text).decode())]
        else:
            words = _spelled(text).translate(_ONLY_WORDS).decode().split()
        cued = map(self._cues.get, [*words, *pairwise(words)])
        named = self._bits["name"] if "`" in text else 0
        return reduce(or_, filter(None, cued), self._punctuation | named)

    def read(self, text: str) -> Reading:
        # Stripped, `...ignore` loses its dot, and a blank line reads like the end of the text.
        words = [
            word if word in self._longest else word.strip(". \t\n")
            for word in re.findall(_WORD, _spelled(text).decode())
        ]
        symbols, places, concepts, at = [], [], 0, 0
        while at < len(words):
            size, bits = self._phrase_at(words, at) if words[at] in self._longest else (1, 0)
            # A Chinese word is about two characters, and distances are counted in words.
            if not bits and self._chinese and self._is_unknown_pair(words, at):
                size = 2
            # An article says nothing, so it adds no distance.
            if bits or words[at] != "the":
                symbols.append(self._symbols.get(bits, _UNKNOWN))
                places.append((at, at + size - 1))
            concepts |= bits
            at += size
        return Reading("".join(symbols), places, concepts)

    def locate(self, text: str, first_word: int, last_word: int) -> tuple[int, int]:
        """Where a run of words starts and ends in the text."""
        words = list(re.finditer(_WORD, text))
        return words[first_word].start(), words[last_word].end()

    def _phrase_at(self, words: list[str], at: int) -> tuple[int, int]:
        for size in range(min(self._longest[words[at]], len(words) - at), 0, -1):
            if bits := self._phrases.get(tuple(words[at : at + size])):
                return size, bits
        return 1, 0

    def _is_unknown_pair(self, words: list[str], at: int) -> bool:
        # The last word is the empty end of the text, so a Chinese character always has a next.
        if words[at].isascii() or words[at + 1].isascii():
            return False
        return words[at + 1] not in self._longest or not self._phrase_at(words, at + 1)[1]


def has_chinese(text: str) -> bool:
    return not text.isascii() and bool(re.search(r"[\u3001-\u9fff]", text))


def _add(table: dict[Any, int], key: object, bits: int) -> None:
    # Thousands of entries then share one large integer, where `0 | bits` would copy it.
    table[key] = table[key] | bits if key in table else bits


def _cue(words: tuple[str, ...]) -> str | tuple[str, str]:
    """A word is its own cue, and a phrase is cued by its longest pair, as likely the rarest."""
    first = words[0].lstrip(".")
    if len(words) < 3:
        return (first, words[1]) if words[1:] else first
    return max(pairwise((first, *words[1:])), key=lambda pair: len(pair[0] + pair[1]))


def _spelled(text: str) -> bytes:
    """Read `1gn0re` as `ignore`."""
    return text.encode().translate(_DIGITS_AS_LETTERS)


def _forms(entries: str, *, verbs: bool, chinese: bool) -> Iterator[tuple[str, ...]]:
    """Yield each entry's words, and a verb's other forms or, where marked `+`, its plural."""
    for entry in _spelled(entries).decode().split():
        if not entry.isascii():
            if chinese:
                yield tuple(entry)
            continue
        first, *rest = words = entry.rstrip("+").split("_")
        yield tuple(words)
        if verbs:
            stem = _stem(first)
            yield (stem + "ing", *rest)
            yield ("be", stem[:-1] + "ied" if stem.endswith(_Y_TO_I) else stem + "ed", *rest)
        if entry[-1] == "+":
            yield (*words[:-1], words[-1] + "s")


def _stem(verb: str) -> str:
    """What "-ing" is added to: `hide` loses its vowel, while `drop` and `omit` double their end."""
    doubles = verb[-1] in "bgmnprt" and re.fullmatch("[^aeiou]+[aeiou].|.*(mit|fer|get)", verb)
    return verb + verb[-1] if doubles else verb.removesuffix("e")
