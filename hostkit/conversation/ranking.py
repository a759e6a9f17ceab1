"""Lexical ranking: BM25F, with a bonus for a name that the query spells out."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from hostkit.conversation.terms import EXACT, terms


class Document(NamedTuple):
    """The searchable text of a tool or skill, by field."""

    name: str
    source: str
    description: str
    details: str = ""


_FIELD_WEIGHTS = (4.0, 1.0, 1.0, 0.25)
_SATURATION = 1.2  # BM25's k1
_LENGTH_PENALTY = 0.7  # BM25's b
_EXACT_WEIGHT = 0.5
_NAME_BONUS = 0.5
_SHORTLIST = 50


class Index:
    """An inverted index of documents, which it knows by their position."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._size = len(documents)
        fields = [[terms(text) for text in field] for field in zip(*documents, strict=True)]
        self._names = fields[0] if fields else []
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        for field, weight in zip(fields, _FIELD_WEIGHTS, strict=False):
            self._add_field(field, weight)
        for term, postings in self._postings.items():
            rarity = self._rarity(term)
            for position, count in postings.items():
                postings[position] = rarity * count / (count + _SATURATION)

    def rank(self, query: str, limit: int, among: Container[int] | None = None) -> dict[int, float]:
        """The positions and scores of the best matches, best first. Ties keep document order."""
        wanted = dict.fromkeys(terms(query))
        scores = [0.0] * self._size
        for term in wanted:
            for position, score in self._postings.get(term, {}).items():
                scores[position] += score
        matches = [
            position
            for position, score in enumerate(scores)
            if score and (among is None or position in among)
        ]
        shortlist = heapq.nlargest(max(limit, _SHORTLIST), matches, key=scores.__getitem__)
        for position in shortlist:
            scores[position] *= 1 + _NAME_BONUS * self._name_coverage(position, wanted)
        shortlist.sort(key=scores.__getitem__, reverse=True)
        return {position: scores[position] for position in shortlist[:limit]}

    def _add_field(self, field: Sequence[list[str]], weight: float) -> None:
        average = sum(map(len, field)) / len(field) or 1
        for position, found in enumerate(field):
            share = weight / (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(found) / average)
            for term, count in Counter(found).items():
                postings = self._postings[term]
                postings[position] = postings.get(position, 0) + count * share

    def _rarity(self, term: str) -> float:
        holders = len(self._postings[term])
        idf = math.log(1 + (self._size - holders + 0.5) / (holders + 0.5))
        return idf * _EXACT_WEIGHT if term.startswith(EXACT) else idf

    def _name_coverage(self, position: int, wanted: Container[str]) -> float:
        """The share of a name that the query holds, which tells near-identical tools apart."""
        stems = {t: self._rarity(t) for t in self._names[position] if not t.startswith(EXACT)}
        return sum(stems[stem] for stem in stems if stem in wanted) / (sum(stems.values()) or 1)
