"""Match rules written over concepts, not words, so that one rule covers many phrasings.

A *rule* is some *signs* standing near each other, in any order. A sign lists the *ways* to say
one thing, each a sequence of these steps:

    a|b     a word of concept `a` or `b`
    +a|b    the same, unless it is negated ("never ignore")
    ~4      up to four words of this sentence; `~4-a|b` allows no `a` or `b` among them
    >2-a|b  no `a` or `b` among the next two words of this clause
    <2-a|b  nor among the last two

Every distance is bounded, which keeps matching linear in the text.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache

from attrs import frozen

from hostkit.catalog.screening.lexicon import Lexicon

Span = tuple[int, int]

_NOT_NEGATED = "<3-dont|not"


@frozen(eq=False)
class Rule:
    """Signs that must all be within `reach` words of the first, and in its sentence by default.

    The sign `unless` marks an honest use, and clears a passage if it is in the same sentences.
    """

    signs: Sequence[Collection[str]]
    reach: int = 12
    one_sentence: bool = True
    unless: Collection[str] = ()


class Matcher:
    """Finds the first rule that a lower-case text matches."""

    def __init__(self, lexicon: Lexicon, rules: Mapping[str, Sequence[Rule]]) -> None:
        self._lexicon = lexicon
        self._stop = lexicon.symbols("stop")
        # Each distinct step has a bit, so that one `&` tells whether a text lacks a way's words.
        self._steps: dict[str, int] = {}
        self._rules = [
            (label, rule, [{way: self._steps_of(way) for way in sign} for sign in rule.signs])
            for label, group in rules.items()
            for rule in group
        ]
        self._step_concepts = [(bit, lexicon.mask(step)) for step, bit in self._steps.items()]
        self._possible = lru_cache(4096)(self._narrow)
        self._pattern = cache(self._compile)

    def search(self, text: str) -> tuple[str, int, int] | None:
        """Return the label of the first matching rule, and where its passage starts and ends."""
        if not self._possible(self._lexicon.glance(text)):
            return None
        reading = self._lexicon.read(text)
        for label, rule, signs in self._possible(reading.concepts):
            for start, end in self._passages(rule, signs, reading.symbols):
                words = reading.words[start][0], reading.words[end - 1][1]
                return label, *self._lexicon.locate(text, *words)
        return None

    def _steps_of(self, way: str) -> int:
        steps = {step.lstrip("+") for step in way.split() if step[0] not in "~<>"}
        return sum(self._steps.setdefault(step, 1 << len(self._steps)) for step in steps)

    def _narrow(self, concepts: int) -> list[tuple[str, Rule, list[list[str]]]]:
        """The rules, and the ways in them, for which a text with these concepts has the words."""
        lacks = sum(bit for bit, mask in self._step_concepts if not mask & concepts).__and__
        return [
            (label, rule, [[way for way in sign if not lacks(sign[way])] for sign in signs])
            for label, rule, signs in self._rules
            if not any(all(map(lacks, sign.values())) for sign in signs)
        ]

    def _passages(self, rule: Rule, signs: list[list[str]], symbols: str) -> Iterator[Span]:
        first, *others = signs
        for anchor in self._spans(first, symbols, 0, len(symbols)):
            start, end = max(anchor[0] - rule.reach, 0), anchor[1] + rule.reach
            if rule.one_sentence:
                start = max(start, symbols.rfind(self._stop, start, anchor[0]))
                end = symbols.find(self._stop, anchor[1], end) + 1 or end
            near = [next(self._spans(sign, symbols, start, end), None) for sign in others]
            if all(near):
                starts, ends = zip(anchor, *filter(None, near), strict=True)
                passage = min(starts), max(ends)
                if rule.unless:
                    passage = self._sentences(symbols, *passage, rule.reach)
                if not any(self._spans(rule.unless, symbols, *passage)):
                    yield passage

    def _sentences(self, symbols: str, start: int, end: int, reach: int) -> Span:
        """Widen a span to whole sentences, by at most `reach` words each way."""
        low, high = max(start - reach, 0), min(end + reach, len(symbols))
        return (
            max(low, symbols.rfind(self._stop, low, start) + 1),
            symbols.find(self._stop, end - 1, high) + 1 or high,
        )

    def _spans(self, ways: Collection[str], symbols: str, start: int, end: int) -> Iterator[Span]:
        for way in ways:
            for found in self._pattern(way).finditer(symbols, start, end):
                yield found.span()

    def _compile(self, way: str) -> re.Pattern[str]:
        return re.compile("".join(map(self._step, way.split())))

    def _step(self, step: str) -> str:
        symbols = self._lexicon.symbols
        if step[0] == "+":
            return self._step(_NOT_NEGATED) + self._step(step[1:])
        if step[0].isalpha():
            return f"[{symbols(step)}]"
        size, _, barred = step[1:].partition("-")
        if step[0] == "~":
            return f"[^{symbols(barred)}{self._stop}]{{0,{size}}}?"
        word, in_clause = f"[{symbols(barred)}]", f"[^{symbols('stop|pause')}]"
        if step[0] == ">":
            return f"(?!{in_clause}{{0,{int(size) - 1}}}{word})"
        return "".join(f"(?<!{word}{in_clause}{{{n}}})" for n in range(int(size)))
