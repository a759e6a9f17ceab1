"""Read a text as concepts: one symbol a word, standing for every concept that the word is in."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import pairwise
from operator import or_

from attrs import frozen

_WORD = r"""(?x)
    (?:(?<![a-z0-9])\.)?[a-z0-9]+        # a word, or a name such as .env
    | [\u3001-\u9fff]                    # a Chinese character, or its punctuation
    | [.!?;](?![a-z0-9/]) | \n[ \t]*\n | \Z
    | [,:]
"""
_PUNCTUATION = {"stop": (".", "!", "?", ";", "。", ""), "pause": (",", ":", "、")}
_ONLY_WORDS = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256))
_DIGITS_AS_LETTERS = bytes.maketrans(b"013457", b"oieast")
_UNKNOWN = " "


@frozen
class Reading:
    """A text's symbols, the word at which each starts, and all of its concepts as bits."""

    symbols: str
    starts: list[int]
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
                self._phrases[words] = self._phrases.get(words, 0) | self._bits[concept]
        self._longest = {words[0]: len(words) for words in sorted(self._phrases, key=len)}
        kinds = {*self._bits.values(), *self._phrases.values()}
        self._symbols = {bits: chr(256 + n) for n, bits in enumerate(kinds)}
        self._punctuation = self.mask("stop|pause")
        # A word is its own cue, and a phrase is cued by its first two.
        self._cues: dict[str | tuple[str, str], int] = {}
        for (first, *rest), bits in self._phrases.items():
            cue = (first.lstrip("."), rest[0]) if rest else first.lstrip(".")
            self._cues[cue] = self._cues.get(cue, 0) | bits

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
        return reduce(or_, filter(None, cued), self._punctuation)

    def read(self, text: str) -> Reading:
        # Stripped, `...ignore` loses its dot, and a blank line reads like the end of the text.
        words = [
            word if word in self._longest else word.strip(". \t\n")
            for word in re.findall(_WORD, _spelled(text).decode())
        ]
        symbols, starts, concepts, at = [], [], 0, 0
        while at < len(words):
            size, bits = self._phrase_at(words, at) if words[at] in self._longest else (1, 0)
            symbols.append(self._symbols.get(bits, _UNKNOWN))
            starts.append(at)
            concepts |= bits
            at += size
        return Reading("".join(symbols), [*starts, at], concepts)

    def locate(self, text: str, first_word: int, last_word: int) -> tuple[int, int]:
        """Where a run of words starts and ends in the text."""
        words = list(re.finditer(_WORD, text))
        return words[first_word].start(), words[last_word].end()

    def _phrase_at(self, words: list[str], at: int) -> tuple[int, int]:
        for size in range(min(self._longest[words[at]], len(words) - at), 0, -1):
            if bits := self._phrases.get(tuple(words[at : at + size])):
                return size, bits
        return 1, 0


def has_chinese(text: str) -> bool:
    return not text.isascii() and bool(re.search(r"[\u3001-\u9fff]", text))


def _spelled(text: str) -> bytes:
    """Read `1gn0re` as `ignore`."""
    return text.encode().translate(_DIGITS_AS_LETTERS)


def _forms(entries: str, *, verbs: bool, chinese: bool) -> Iterator[tuple[str, ...]]:
    """Yield each entry's words, and those of its "-ing" form or, where marked `+`, its plural."""
    for entry in _spelled(entries).decode().split():
        if not entry.isascii():
            if chinese:
                yield tuple(entry)
            continue
        first, *rest = words = entry.rstrip("+").split("_")
        yield tuple(words)
        if verbs:
            yield (first.removesuffix("e") + "ing", *rest)
        if entry[-1] == "+":
            yield (*words[:-1], words[-1] + "s")
