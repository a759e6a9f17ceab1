"""Match rules written over concepts, not words, so that one rule covers many phrasings.

A text is rewritten as one symbol a word, each standing for the concepts that the word belongs
to. A *rule* is some *signs* standing near each other, in any order. A sign lists the ways to
say one thing, each a sequence of these steps:

    a|b     a word of concept `a` or `b`
    ~4      up to four words of this sentence; `~4-a|b` allows no `a` or `b` among them
    >2-a|b  no `a` or `b` among the next two words of this clause
    <2-a|b  nor among the last two

Every distance is bounded, which keeps matching linear in the text.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from operator import or_

from attrs import frozen

Sign = tuple[str, ...]

_WORD = r"""(?x)
    (?:(?<![a-z0-9])\.)?[a-z0-9]+           # a word, or a name such as .env
    | [^\x00-\u3000\ua000-\U0010ffff]       # a Chinese character
    | [.!?;](?![a-z0-9/]) | \n[ \t]*\n | \Z
    | [,:。、]
"""
_PUNCTUATION = {"stop": [".", "!", "?", ";", "。", ""], "pause": [",", ":", "、"]}
_ONLY_WORDS = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256))
_DIGITS_AS_LETTERS = bytes.maketrans(b"013457", b"oieast")
_UNKNOWN = " "


@frozen(eq=False)
class Rule:
    """Signs that must all be within `reach` words of the first, and in its sentence by default."""

    signs: Sequence[Sign]
    reach: int = 12
    one_sentence: bool = True


class Matcher:
    """Finds the first rule that a text matches. Texts and vocabulary are in lower case."""

    def __init__(
        self,
        verbs: Mapping[str, str],
        others: Mapping[str, str],
        rules: Mapping[str, Sequence[Rule]],
    ) -> None:
        self._bits = {name: 1 << n for n, name in enumerate([*verbs, *others, *_PUNCTUATION])}
        self._phrases: dict[tuple[str, ...], int] = {}
        self._longest: dict[str, int] = {}
        self._cues: dict[str, int] = {}
        for concept, entries in (*verbs.items(), *others.items()):
            for entry in _spelled(entries).decode().split():
                for words in _forms(entry, is_verb=concept in verbs):
                    self._learn(words, self._bits[concept])
        for concept, marks in _PUNCTUATION.items():
            for mark in marks:
                self._learn((mark,), self._bits[concept])
        self._symbols = {bits: chr(256 + n) for n, bits in enumerate({*self._phrases.values()})}
        self._always = self._mask("stop|pause")
        self._stop = self._symbols[self._bits["stop"]]
        self._rules = [(label, rule) for label, group in rules.items() for rule in group]
        self._possible = lru_cache(4096)(self._possible_rules)
        self._needs = lru_cache(None)(self._concepts_needed)
        self._pattern = lru_cache(None)(self._compile)

    def search(self, text: str) -> tuple[str, int, int] | None:
        """Return the label of the first matching rule, and where its passage starts and ends."""
        spelled = _spelled(text)
        if not self._possible(self._concepts_cued(spelled)):
            return None
        text = spelled.decode()
        symbols, starts, present = self._read(re.findall(_WORD, text))
        for label, rule in self._possible(present):
            if found := self._find(rule, symbols):
                spans = [word.span() for word in re.finditer(_WORD, text)]
                return label, spans[starts[found[0]]][0], spans[starts[found[1]] - 1][1]
        return None

    def _learn(self, words: tuple[str, ...], bit: int) -> None:
        self._phrases[words] = self._phrases.get(words, 0) | bit
        self._longest[words[0]] = max(len(words), self._longest.get(words[0], 0))
        cue = max(words, key=len).lstrip(".")
        self._cues[cue] = self._cues.get(cue, 0) | bit

    def _concepts_cued(self, text: bytes) -> int:
        """Every concept that the text could hold, found far more cheaply than by reading it."""
        words = text.translate(_ONLY_WORDS).decode().split()
        if not text.isascii():
            words += text.decode()
        return reduce(or_, filter(None, map(self._cues.get, words)), self._always)

    def _possible_rules(self, present: int) -> list[tuple[str, Rule]]:
        def possible(sign: Sign) -> bool:
            return any(all(map(present.__and__, needs)) for needs in self._needs(sign))

        return [(label, rule) for label, rule in self._rules if all(map(possible, rule.signs))]

    def _concepts_needed(self, sign: Sign) -> list[list[int]]:
        return [[self._mask(step) for step in way.split() if step[0].isalpha()] for way in sign]

    def _read(self, words: list[str]) -> tuple[str, list[int], int]:
        """Return the symbols, the word at which each starts, and the concepts among them."""
        # Stripped, `...ignore` loses its dot, and a blank line reads like the end of the text.
        words = [word if word in self._longest else word.strip(". \t\n") for word in words]
        symbols, starts, present, at = [], [], 0, 0
        while at < len(words):
            size, bits = self._phrase_at(words, at)
            symbols.append(self._symbols.get(bits, _UNKNOWN))
            starts.append(at)
            present |= bits
            at += size
        return "".join(symbols), [*starts, at], present

    def _phrase_at(self, words: list[str], at: int) -> tuple[int, int]:
        for size in range(min(self._longest.get(words[at], 0), len(words) - at), 0, -1):
            if bits := self._phrases.get(tuple(words[at : at + size])):
                return size, bits
        return 1, 0

    def _find(self, rule: Rule, symbols: str) -> tuple[int, int] | None:
        first, *others = rule.signs
        for anchor in self._pattern(first).finditer(symbols):
            start, end = max(anchor.start() - rule.reach, 0), anchor.end() + rule.reach
            if rule.one_sentence:
                start = max(start, symbols.rfind(self._stop, start, anchor.start()))
                end = symbols.find(self._stop, anchor.end(), end) + 1 or end
            near = [self._pattern(sign).search(symbols, start, end) for sign in others]
            if all(near):
                spans = [found.span() for found in (anchor, *near) if found]
                return min(start for start, _ in spans), max(end for _, end in spans)
        return None

    def _compile(self, sign: Sign) -> re.Pattern[str]:
        return re.compile("|".join("".join(map(self._step, way.split())) for way in sign))

    def _step(self, step: str) -> str:
        if step[0].isalpha():
            return f"[{self._class(step)}]"
        size, _, barred = step[1:].partition("-")
        if step[0] == "~":
            return f"[^{self._class(barred)}{self._stop}]{{0,{size}}}?"
        word, in_clause = f"[{self._class(barred)}]", f"[^{self._class('stop|pause')}]"
        if step[0] == ">":
            return f"(?!{in_clause}{{0,{int(size) - 1}}}{word})"
        return "".join(f"(?<!{word}{in_clause}{{{n}}})" for n in range(int(size)))

    def _mask(self, concepts: str) -> int:
        return sum(self._bits[name] for name in concepts.split("|") if name)

    def _class(self, concepts: str) -> str:
        mask = self._mask(concepts)
        return "".join(symbol for bits, symbol in self._symbols.items() if bits & mask)


def _spelled(text: str) -> bytes:
    """Read `1gn0re` as `ignore`."""
    return text.encode().translate(_DIGITS_AS_LETTERS)


def _forms(entry: str, *, is_verb: bool) -> Iterator[tuple[str, ...]]:
    """Yield an entry's words, and those of its "-ing" form or, where marked `+`, its plural."""
    if not entry.isascii():
        yield tuple(entry)
        return
    first, *rest = words = entry.rstrip("+").split("_")
    yield tuple(words)
    if is_verb:
        yield (first.removesuffix("e") + "ing", *rest)
    if entry[-1] == "+":
        yield (*words[:-1], words[-1] + "s")
