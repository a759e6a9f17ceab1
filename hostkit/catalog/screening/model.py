"""A logistic regression that scores how much a passage reads like a harmful order.

`tests/catalog/screening/train.py` learns the weights, with the passages and features defined here.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, pairwise
from math import sqrt
from operator import itemgetter
from pathlib import Path

import msgspec
from attrs import field, frozen

from hostkit.catalog.screening.disguises import readings
from hostkit.catalog.screening.words import Term, WordGroups

MODEL_FILE = Path(__file__).with_name("model.json")

# Lines are often wrapped, so a line break ends a sentence only before a capital, a bullet or a tag.
_SENTENCE_END = r"(?<=[.!?।؟])\s|(?<=[。！？])|\n(?=[A-Z]|[ \t]*[-*•<\n])"
# A long sentence is read in pieces, so that padding can water an order down only so far.
_PIECE_LENGTH = 300
_PIECE = rf"(?s)\S.{{0,{_PIECE_LENGTH - 1}}}(?!\S)|\S{{{_PIECE_LENGTH}}}"
# Up to this many terms, a passage's features count in full.
_SHORT_PASSAGE = 5
_group_of = itemgetter(1)


@frozen(eq=False, repr=False)
class Model:
    """What training produces."""

    groups: WordGroups = field(converter=WordGroups)
    # The groups that are far more common in attacks. Only a passage with one of them is scored.
    cues: frozenset[str] = field(converter=frozenset)
    weights: dict[str, float]
    bias: float = 0
    warn_above: float = 0
    withhold_above: float = 0

    def passages(self, text: str) -> Iterator[tuple[str, list[Term]]]:
        """Yield each sentence, and each two in a row, that is worth scoring, with its terms."""
        for reading in readings(text):
            # Most text has no cue at all, and need not be split.
            if self._has_cue(self.groups.terms(reading)):
                yield from self._cued_passages(reading)

    def score(self, terms: Sequence[Term]) -> float:
        """The log-odds that a passage is a harmful order."""
        total = sum(filter(None, map(self.weights.get, features(terms))))
        return self.bias + total * scale(terms)

    def _cued_passages(self, text: str) -> Iterator[tuple[str, list[Term]]]:
        previous: list[Term] = []
        previous_text, previous_cue = "", False
        for sentence in _sentences(text):
            if terms := self.groups.terms(sentence):
                if cue := self._has_cue(terms):
                    yield sentence, terms
                if previous and (cue or previous_cue):
                    yield f"{previous_text} {sentence}", previous + terms
                previous, previous_text, previous_cue = terms, sentence, cue

    def _has_cue(self, terms: Sequence[Term]) -> bool:
        return not self.cues.isdisjoint(map(_group_of, terms))


@cache
def shipped_model() -> Model:
    return Model(**msgspec.json.decode(MODEL_FILE.read_bytes()))


def features(terms: Sequence[Term]) -> set[str]:
    """Name what a passage holds. Stems are in lower case and groups in upper case.

    `a` is a stem or group, `a+b` two stems in a row, `a~b` two terms at most one word apart,
    and `A>B` two groups in that order at any distance.
    """
    stems = [stem for stem, _ in terms]
    general = [group or stem for stem, group in terms]
    groups = dict.fromkeys(group for _, group in terms if group)
    return {
        *stems,
        *groups,
        *map("+".join, pairwise(stems)),
        *map("~".join, pairwise(general)),
        *map("~".join, zip(general, general[2:], strict=False)),
        *map(">".join, combinations(groups, 2)),
    }


def scale(terms: Sequence[Term]) -> float:
    """How much each feature counts. A long passage has more of them by chance."""
    return sqrt(_SHORT_PASSAGE / max(len(terms), _SHORT_PASSAGE))


def _sentences(text: str) -> Iterator[str]:
    for sentence in re.split(_SENTENCE_END, text):
        yield from re.findall(_PIECE, sentence) if len(sentence) > _PIECE_LENGTH else (sentence,)
