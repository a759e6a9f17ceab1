"""Ranking by words: BM25F, with bonuses for a name that has the request's words or its verb."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from hostkit.conversation.terms import EXACT, terms, token_terms, tokens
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
        self._vocabulary = _Vocabulary()
        self._fields = [
            _Field((document[column] for document in documents), weight, self._vocabulary)
            for column, weight in enumerate(_FIELD_WEIGHTS)
        ]
        self._scored: dict[str, _ScoredTerm] = {}

    def rank(self, query: str, limit: int, among: Container[int] | None = None) -> dict[int, float]:
        """The positions and scores of the best matches, best first. Ties keep document order."""
        weights, verb_bonuses = _read_query(query)
        scores = [0.0] * len(self._documents)
        for term, weight in weights.items():
            for position, score in self._score(term).by_position.items():
                scores[position] += weight * score
        matches = [
            position
            for position, score in enumerate(scores)
            if score and (among is None or position in among)
        ]
        shortlist = heapq.nlargest(max(limit, _SHORTLIST), matches, key=scores.__getitem__)
        subjects = [term for term, weight in weights.items() if weight == 1]
        for position in shortlist:
            name = terms(self._documents[position].name)
            subject = sum(self._score(t).by_position.get(position, 0) for t in subjects)
            scores[position] *= 1 + _NAME_BONUS * self._coverage(name, weights)
            # The right verb counts only as far as the tool is about the right thing.
            scores[position] += subject * verb_bonuses.get(first_verb(_words(name)), 0)
        shortlist.sort(key=scores.__getitem__, reverse=True)
        return {position: scores[position] for position in shortlist[:limit]}

    def _score(self, term: str) -> "_ScoredTerm":
        if term in self._scored:
            return self._scored[term]
        spellings = self._vocabulary.spellings(term)
        in_names, *elsewhere = (field.counts(spellings) for field in self._fields)
        counts = Counter(in_names)
        for more in elsewhere:
            counts.update(more)
        rarity = self._rarity(term, len(counts))
        # If every tool has a parameter `account`, the word still picks out `get_account`.
        name_rarity = max(rarity, _NAME_RARITY_SHARE * self._rarity(term, len(in_names)))
        scores = {
            position: (name_rarity if position in in_names else rarity) * n / (n + _SATURATION)
            for position, n in counts.items()
        }
        scored = _ScoredTerm(name_rarity, scores)
        if scores:  # Words that match nothing are not kept, as there is no limit to them.
            self._scored[term] = scored
        return scored

    def _rarity(self, term: str, holders: int) -> float:
        idf = math.log(1 + (len(self._documents) - holders + 0.5) / (holders + 0.5))
        return idf * _EXACT_WEIGHT if term.startswith(EXACT) else idf

    def _coverage(self, name: Sequence[str], weights: Mapping[str, float]) -> float:
        """The share of a name that the query holds, which tells near-identical tools apart."""
        stems = {term: self._score(term).name_rarity for term in name if not term.startswith(EXACT)}
        held = sum(rarity * weights.get(stem, 0) for stem, rarity in stems.items())
        return held / (sum(stems.values()) or 1)


class _ScoredTerm(NamedTuple):
    name_rarity: float
    by_position: dict[int, float]


class _Vocabulary(dict[bytes, int]):
    """The number of terms in each token. Looking up a new token adds it."""

    def __init__(self) -> None:
        # With a list for each term, the garbage collector would take a third of the time.
        self._spellings: dict[str, bytearray] = defaultdict(bytearray)

    def __missing__(self, token: bytes) -> int:
        found, entry = token_terms(token), token + b" "
        for term in found:
            self._spellings[term].extend(entry)
        self[token] = size = len(found)
        return size

    def spellings(self, term: str) -> list[bytes]:
        """The tokens that have `term`."""
        return bytes(self._spellings.get(term, b"")).split()


class _Field:
    """One field of every document."""

    def __init__(self, texts: Iterable[str], weight: float, vocabulary: _Vocabulary) -> None:
        self._positions = positions = defaultdict[bytes, list[int]](list)
        lengths = []
        for position, text in enumerate(texts):
            found = tokens(text)
            lengths.append(sum(map(vocabulary.__getitem__, found)))
            for token in found:
                positions[token].append(position)
        average = sum(lengths) / len(lengths) if any(lengths) else 1
        self._weights = [
            weight / (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length / average)
            for length in lengths
        ]

    def counts(self, spellings: Iterable[bytes]) -> dict[int, float]:
        """How often each document has these tokens here, weighted by the field and its length."""
        found = chain.from_iterable(self._positions.get(token, ()) for token in spellings)
        return {at: count * self._weights[at] for at, count in Counter(found).items()}


def _read_query(query: str) -> tuple[dict[str, float], dict[str, float]]:
    """The weight of each of a query's terms, and the bonus for each verb that a name may have."""
    weights = dict.fromkeys(terms(query), 1.0)
    words = _words(weights)
    if len(words) > _MAX_REQUEST_WORDS:  # A whole task has many steps, and no one verb.
        return weights, {}
    if verb := first_verb(words[:3]):
        # "Show me the orders" is about orders, even if "show" is the rarer word among the tools.
        weights |= dict.fromkeys(terms(verb), _VERB_WEIGHT)
        return weights, dict.fromkeys(synonyms(verb), _VERB_BONUS)
    # With no verb, as in "which orders are late", it most likely asks to read something.
    return weights, dict.fromkeys(synonyms("get"), _QUESTION_BONUS)


def _words(some_terms: Iterable[str]) -> list[str]:
    return [term.removeprefix(EXACT) for term in some_terms if term.startswith(EXACT)]
