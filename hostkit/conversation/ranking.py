"""Ranking by words: BM25F, with bonuses for a name that has the request's words or its verb."""

import heapq
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, compress
from typing import NamedTuple

from hostkit.conversation.terms import length, stems, words
from hostkit.conversation.verbs import first_verb, synonyms


class Document(NamedTuple):
    """The searchable text of a tool or skill, by field."""

    name: str
    source: str
    description: str
    parameters: str = ""


_FIELD_WEIGHTS = (4.0, 1.0, 1.0, 0.25)
_SATURATION = 1.2  # BM25's k1
_LENGTH_PENALTY = 0.7  # BM25's b
_EXACT_WEIGHT = 0.5
_VERB_WEIGHT = 0.4
_NAME_RARITY_SHARE = 0.4
_NAME_BONUS = 0.5
_VERB_BONUS = 0.8
_QUESTION_BONUS = 0.03
_MAX_REQUEST_WORDS = 7
_SHORTLIST = 50


class Index:
    """An inverted index of documents, which it knows by their position.

    A term is scored when a query first uses it, which keeps the first search quick.
    """

    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents
        self._fields = [
            _Field([document[column] for document in documents], weight)
            for column, weight in enumerate(_FIELD_WEIGHTS)
        ]
        known = list(set[str]().union(*(field.positions for field in self._fields)))
        # Each word's stem, and each stem's words.
        self._stem = dict(zip(known, stems(known), strict=True))
        self._forms: dict[str, tuple[str, ...]] = {}
        for word, stem in self._stem.items():
            self._forms[stem] = (*self._forms.get(stem, ()), word)
        # Only the documents' own words get into these caches, which bounds them.
        self._scores = cache(self._work_out_scores)
        self._rarities = cache(self._work_out_rarities)
        self._name = cache(self._read_name)

    def rank(self, query: str, limit: int, among: Container[int] | None = None) -> dict[int, float]:
        """The positions and scores of the best matches, best first. Ties keep document order."""
        asked = list(dict.fromkeys(words(query)))
        verb, verb_bonuses = _verb_of(asked)
        # "Show me the orders" is about orders, even if "show" is the rarer word among the tools.
        weights = dict.fromkeys(stems(asked), 1.0) | dict.fromkeys(stems([verb]), _VERB_WEIGHT)
        subject, action = self._terms([w for w in asked if w != verb]), self._terms([verb])
        scores = [0.0] * len(self._documents)
        for share, terms in ((1, subject), (_VERB_WEIGHT, action)):
            for weight, by_position in terms:
                weight *= share
                for position, score in by_position.items():
                    scores[position] += weight * score
        found = compress(range(len(scores)), scores)
        allowed = found if among is None else filter(among.__contains__, found)
        shortlist = heapq.nlargest(max(limit, _SHORTLIST), allowed, key=scores.__getitem__)
        for position in shortlist:
            its_verb, shares = self._name(position)
            # The share of a name that the query holds tells near-identical tools apart.
            held = sum([share * weights[stem] for stem, share in shares.items() if stem in weights])
            scores[position] *= 1 + _NAME_BONUS * held
            # The right verb counts only as far as the tool is about the right thing.
            if bonus := verb_bonuses.get(its_verb):
                scores[position] += bonus * sum([w * one.get(position, 0) for w, one in subject])
        shortlist.sort(key=scores.__getitem__, reverse=True)
        return {position: scores[position] for position in shortlist[:limit]}

    def _terms(self, asked: list[str]) -> list[tuple[float, dict[int, float]]]:
        """The weight and the scores of each stem of these words, and of each word as written."""
        # A lone Han character says less than a pair does, so it counts only as written.
        stemmed = dict.fromkeys(stems([word for word in asked if len(word) > 1 or word.isascii()]))
        forms = [self._forms[stem] for stem in stemmed if stem in self._forms]
        exact = [(_EXACT_WEIGHT, self._scores((word,))) for word in asked if word in self._stem]
        return [(1, self._scores(one)) for one in forms] + exact

    def _work_out_scores(self, forms: tuple[str, ...]) -> dict[int, float]:
        counts = defaultdict[int, float](float)
        for field in self._fields:
            for position in field.holders(forms):
                counts[position] += field.weights[position]
        named, (rarity, name_rarity) = set(self._fields[0].holders(forms)), self._rarities(forms)
        return {
            position: (name_rarity if position in named else rarity) * n / (n + _SATURATION)
            for position, n in counts.items()
        }

    def _work_out_rarities(self, forms: tuple[str, ...]) -> tuple[float, float]:
        """BM25's inverse document frequency, and the same for a match in a name."""
        named, *elsewhere = (set(field.holders(forms)) for field in self._fields)
        anywhere, in_names = (
            math.log(1 + (len(self._documents) - holders + 0.5) / (holders + 0.5))
            for holders in (len(named.union(*elsewhere)), len(named))
        )
        # If every tool has a parameter `account`, the word still picks out `get_account`.
        return anywhere, max(anywhere, _NAME_RARITY_SHARE * in_names)

    def _read_name(self, position: int) -> tuple[str, dict[str, float]]:
        """A name's verb, and each of its stems' share of it. A rarer stem has a larger share."""
        name = words(self._documents[position].name)
        rarities = {s: self._rarities(self._forms[s])[1] for s in map(self._stem.__getitem__, name)}
        total = sum(rarities.values())
        return first_verb(name), {stem: rarity / total for stem, rarity in rarities.items()}


class _Field:
    """One field of every document."""

    def __init__(self, texts: Iterable[str], weight: float) -> None:
        self.positions = positions = defaultdict[str, list[int]](list)
        lengths = []
        for position, text in enumerate(texts):
            found = words(text)
            lengths.append(length(text, found))
            for word in found:
                positions[word].append(position)
        average = sum(lengths) / len(lengths) if any(lengths) else 1
        # What one match counts for in each document. It counts for less in a long text.
        self.weights = [
            weight / (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * one / average) for one in lengths
        ]

    def holders(self, forms: Iterable[str]) -> Iterator[int]:
        """The position of each document that has one of these words here, once for each time."""
        return chain.from_iterable(filter(None, map(self.positions.get, forms)))


def _verb_of(query: list[str]) -> tuple[str, dict[str, float]]:
    """A query's verb, if it has one, and the bonus for each verb that a name may have."""
    if len(query) > _MAX_REQUEST_WORDS:  # A whole task has many steps, and no one verb.
        return "", {}
    if verb := first_verb(query[:3]):
        return verb, dict.fromkeys(synonyms(verb), _VERB_BONUS)
    # With no verb, as in "which orders are late", it most likely asks to read something.
    return "", dict.fromkeys(synonyms("get"), _QUESTION_BONUS)
