"""Finding tools and skills, in indexes that follow the catalog."""

import asyncio
import logging
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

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

Item = Tool | Skill

MAX_QUERY = 2_000
MAX_FIELD = 10_000
MAX_INDEXES = 16
RETRY_SECONDS = 60
_CANDIDATES = 50

log = logging.getLogger("hostkit.search")


class _Collection:
    """A fixed list of tools or skills, indexed by word, by name and by source."""

    def __init__(self, items: Sequence[Item]) -> None:
        items = sorted(items, key=lambda item: (item.name, item.source))
        self.names = [item.name for item in items]
        self.documents = [_document(item) for item in items]
        self.index = Index(self.documents)
        self.vectors: Vectors | None = None
        self.by_name: dict[str, tuple[int, ...]] = {}
        self.by_source = defaultdict[str, set[int]](set)
        for position, item in enumerate(items):
            for name in map(str.casefold, _names(item)):
                self.by_name[name] = (*self.by_name.get(name, ()), position)
            for label in (item.source, source_label(item.source)):
                self.by_source[label.casefold()].add(position)


class Search:
    """One host's search. Nothing is indexed before the first query."""

    def __init__(self, config: Config, embedder: Embedder | None = None) -> None:
        wanted = embedder is not None or config.settings.conversation.semantic
        self._embeddings = _embeddings(config, embedder) if wanted else None
        # Each collection with the content that it was made from, the most recently used first.
        self._recent: list[tuple[object, _Collection]] = []
        self._retry_at = 0.0
        self._lock = asyncio.Lock()

    async def tools(
        self, view: View, query: str, limit: int = 5, source: str | None = None
    ) -> list[Tool]:
        """The best tools for `query`. `source` is an extension's id, or that without its kind."""
        found = await self._find(await self._indexed(view, View.tools), query, limit, source)
        return [tool for name in found if (tool := view.tool(name))]

    async def skills(self, view: View, query: str, limit: int = 5) -> list[Skill]:
        """The best of the skills that a model may load."""
        found = await self._find(await self._indexed(view, invocable_skills), query, limit, None)
        return [skill for name in found if (skill := view.skill(name))]

    async def _indexed(self, view: View, listing: Callable[[View], Sequence[Item]]) -> _Collection:
        """Users who are offered the same things share one index."""
        items = listing(view)
        content = view.kept((Search, listing), lambda: [_content(item) for item in items])
        async with self._lock:
            for at, (known, _) in enumerate(self._recent):
                if known is content or known == content:
                    collection = self._recent.pop(at)[1]
                    break
            else:
                collection = await asyncio.to_thread(_Collection, items)
            self._recent.insert(0, (content, collection))
            del self._recent[MAX_INDEXES:]
            return collection

    async def _find(
        self, collection: _Collection, query: str, limit: int, source: str | None
    ) -> list[str]:
        """The names of the items that the query names, and then those of its best matches."""
        query = query[:MAX_QUERY]
        among = collection.by_source.get(source.casefold(), set()) if source else None
        if limit < 1 or not collection.names or among == set():
            return []
        if not query.strip():
            return [collection.names[position] for position in sorted(among or ())[:limit]]
        depth = max(limit, _CANDIDATES)
        lexical = collection.index.rank(query, depth, among)
        ranked = await self._with_meaning(collection, query, lexical, among, depth) or list(lexical)
        named = {at for name in _names_in(query) for at in collection.by_name.get(name, ())}
        places = {position: place for place, position in enumerate(ranked)}
        first = sorted(named & (among or named), key=lambda at: (places.get(at, depth), at))
        return [collection.names[position] for position in dict.fromkeys(first + ranked)][:limit]

    async def _with_meaning(
        self,
        collection: _Collection,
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
                    sentences = [_sentence(document) for document in collection.documents]
                    collection.vectors = await self._embeddings.of(sentences)
            positions = sorted(among) if among else range(len(collection.names))
            return await self._embeddings.fuse(query, collection.vectors, lexical, positions, limit)
        except Exception as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            log.warning("The embedder failed (%s). Search goes by words alone.", describe(error))
            return []


def invocable_skills(view: View) -> list[Skill]:
    return [skill for skill in view.skills() if skill.model_invocable]


def source_label(source: str) -> str:
    """What a model calls a source: `files` for `mcp:files`."""
    return source.partition(":")[2] or source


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


def _content(item: Item) -> tuple[object, ...]:
    """All that the index reads of an item."""
    details = (item.title, item.input_schema) if isinstance(item, Tool) else item.qualified_name
    return item.name, item.source, item.description, details


def _names(item: Item) -> tuple[str, ...]:
    if isinstance(item, Skill):
        return (item.name, item.qualified_name)
    return (item.name, item.original_name, item.full_name)


def _document(item: Item) -> Document:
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
