"""Finding tools and skills, in indexes that follow the catalog."""

import asyncio
import logging
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from hostkit.catalog.view import View
from hostkit.config.config import Config
from hostkit.conversation.ranking import Document, Index
from hostkit.conversation.terms import spaced
from hostkit.errors import ConfigError, describe
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

if TYPE_CHECKING:
    from hostkit.conversation.embeddings import Embeddings, Vectors

Embedder = Callable[[list[str]], Any | Awaitable[Any]]
"""Takes texts and returns one vector for each. It may be sync or async."""

Item = TypeVar("Item", Tool, Skill)

MAX_QUERY = 2_000
MAX_FIELD = 10_000
MAX_INDEXES = 8
RETRY_SECONDS = 60
_CANDIDATES = 50

log = logging.getLogger("hostkit.search")


class Search:
    """One host's search. Nothing is indexed before the first query."""

    def __init__(self, config: Config, embedder: Embedder | None = None) -> None:
        wanted = embedder is not None or config.settings.conversation.semantic
        embeddings = _embeddings(config, embedder) if wanted else None
        self._tools = _Finder(View.tools, embeddings)
        self._skills = _Finder(invocable_skills, embeddings)

    async def tools(
        self, view: View, query: str, limit: int = 5, source: str | None = None
    ) -> list[Tool]:
        """The best tools for `query`. `source` is an extension's id, or that without its kind."""
        found = await self._tools.find(view, query, limit, source)
        return [tool for one in found if (tool := view.tool(one.name))]

    async def skills(self, view: View, query: str, limit: int = 5) -> list[Skill]:
        """The best of the skills that a model may load."""
        found = await self._skills.find(view, query, limit, None)
        return [skill for one in found if (skill := view.skill(one.name))]


def invocable_skills(view: View) -> list[Skill]:
    return [skill for skill in view.skills() if skill.model_invocable]


def source_label(source: str) -> str:
    """What a model calls a source: `files` for `mcp:files`."""
    return source.partition(":")[2] or source


class _Collection(Generic[Item]):
    """A fixed list of tools or skills, indexed by word, by name and by source."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items: list[Item] = sorted(items, key=lambda item: (item.name, item.source))
        self.documents: list[Document] = [_document(item) for item in self.items]
        self.index: Index = Index(self.documents)
        self.vectors: Vectors | None = None
        self._by_name: dict[str, tuple[int, ...]] = _positions_by_name(self.items)

    @cached_property
    def by_source(self) -> dict[str, set[int]]:
        positions = defaultdict(set)
        for position, item in enumerate(self.items):
            for label in (item.source, source_label(item.source)):
                positions[label.casefold()].add(position)
        return positions

    def named_in(self, query: str) -> set[int]:
        return {position for name in _names_in(query) for position in self._by_name.get(name, ())}


class _Finder(Generic[Item]):
    """Searches one kind of item. Exact names come first, and then the best matches."""

    def __init__(
        self,
        items: Callable[[View], Sequence[Item]],
        embeddings: "Embeddings | None",
    ) -> None:
        self._items: Callable[[View], Sequence[Item]] = items
        self._embeddings = embeddings
        # Each collection with the content that it was made from, the most recently used first.
        self._recent: list[tuple[object, _Collection[Item]]] = []
        self._retry_at = 0.0
        self._lock = asyncio.Lock()

    async def find(self, view: View, query: str, limit: int, source: str | None) -> list[Item]:
        collection = await self._current(view)
        query = query[:MAX_QUERY]
        among = collection.by_source.get(source.casefold(), set()) if source else None
        if limit < 1 or not collection.items or among == set():
            return []
        if not query.strip():
            return [collection.items[position] for position in sorted(among or ())[:limit]]
        depth = max(limit, _CANDIDATES)
        lexical = collection.index.rank(query, depth, among)
        ranked = await self._with_meaning(collection, query, lexical, among, depth) or list(lexical)
        named = collection.named_in(query)
        places = {position: place for place, position in enumerate(ranked)}
        first = sorted(named & (among or named), key=lambda at: (places.get(at, depth), at))
        return [collection.items[position] for position in dict.fromkeys(first + ranked)][:limit]

    async def _current(self, view: View) -> _Collection[Item]:
        """Users who are offered the same things share one index."""
        items = self._items(view)
        content = view.kept(self, lambda: [_content(item) for item in items])
        async with self._lock:
            for at, (known, _) in enumerate(self._recent):
                if known is content or known == content:
                    collection: _Collection[Item] = self._recent.pop(at)[1]
                    break
            else:
                collection = await asyncio.to_thread(_Collection, items)
            self._recent.insert(0, (content, collection))
            del self._recent[MAX_INDEXES:]
            return collection

    async def _with_meaning(
        self,
        collection: _Collection[Item],
        query: str,
        lexical: Mapping[int, float],
        among: set[int] | None,
        limit: int,
    ) -> list[int]:
        """The ranking by words and meaning together. Empty if there is no working embedder."""
        if self._embeddings is None or time.monotonic() < self._retry_at:
            return []
        try:
            async with self._lock:
                if collection.vectors is None:
                    collection.vectors = await self._embeddings.of(
                        [*map(_sentence, collection.documents)]
                    )
            positions = sorted(among) if among else range(len(collection.items))
            return await self._embeddings.fuse(query, collection.vectors, lexical, positions, limit)
        except Exception as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            log.warning("The embedder failed (%s). Search goes by words alone.", describe(error))
            return []


def _embeddings(config: Config, embedder: Embedder | None) -> "Embeddings":
    needed = ["numpy"] if embedder else ["numpy", "onnxruntime", "tokenizers", "huggingface_hub"]
    if missing := [module for module in needed if not find_spec(module)]:
        raise ConfigError(
            f"Semantic search needs {', '.join(missing)}. Install agent-hostkit[semantic]."
        )
    from hostkit.conversation.embeddings import Embeddings

    if embedder is None:
        from hostkit.conversation.minilm import MiniLM

        embedder = MiniLM()
    return Embeddings(embedder, config.folders.cache)


def _names_in(query: str) -> list[str]:
    """What may be meant as a name: the whole query, and identifiers such as `find_row`."""
    tokens = (token.strip(".-") for token in re.findall(r"[\w.-]+", query, re.ASCII))
    compounds = (token for token in tokens if " " in spaced(token))
    return [name.casefold() for name in (query.strip(), *compounds)]


def _content(item: Tool | Skill) -> tuple[object, ...]:
    """All that the index reads of an item."""
    details = (item.title, item.input_schema) if isinstance(item, Tool) else item.qualified_name
    return item.name, item.source, item.description, details


def _positions_by_name(items: Sequence[Tool | Skill]) -> dict[str, tuple[int, ...]]:
    positions: dict[str, tuple[int, ...]] = {}
    for position, item in enumerate(items):
        for name in map(str.casefold, _names(item)):
            positions[name] = (*positions.get(name, ()), position)
    return positions


def _names(item: Tool | Skill) -> tuple[str, ...]:
    if isinstance(item, Skill):
        return (item.name, item.qualified_name)
    return (item.name, item.original_name, item.full_name)


def _document(item: Tool | Skill) -> Document:
    description = item.description[:MAX_FIELD]
    if isinstance(item, Skill):
        return Document(item.name, "", description)
    parameters = " ".join(_parameter_words(item.input_schema))[:MAX_FIELD]
    summary = f"{item.title} {description}" if item.title else description
    return Document(item.original_name, source_label(item.source), summary, parameters)


def _parameter_words(schema: Mapping[str, Any]) -> Iterator[str]:
    for name, parameter in schema.get("properties", {}).items():
        yield name
        if isinstance(parameter, Mapping):
            yield parameter.get("description", "")
            yield from map(str, parameter.get("enum", ()))


def _sentence(document: Document) -> str:
    return f"{spaced(document.name)}: {document.description} ({spaced(document.source)})"
