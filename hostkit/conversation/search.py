"""Finding tools and skills, in indexes that follow the catalog."""

import asyncio
import logging
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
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


class _Shelf(Generic[Item]):
    """One version of the items, indexed by word, by name and by source."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items: list[Item] = sorted(items, key=lambda item: (item.name, item.source))
        self.documents = [_document(item) for item in self.items]
        self.index = Index(self.documents)
        self.vectors: Vectors | None = None
        self.by_name: dict[str, set[int]] = defaultdict(set)
        self.by_source: dict[str, set[int]] = defaultdict(set)
        for position, item in enumerate(self.items):
            for name in _names(item):
                self.by_name[name.casefold()].add(position)
            for label in (item.source, source_label(item.source)):
                self.by_source[label.casefold()].add(position)

    def named_in(self, query: str) -> set[int]:
        return {position for name in _names_in(query) for position in self.by_name.get(name, ())}


class _Finder(Generic[Item]):
    def __init__(
        self,
        items: Callable[[View], Sequence[Item]],
        embeddings: "Embeddings | None",
    ) -> None:
        self._items: Callable[[View], Sequence[Item]] = items
        self._embeddings = embeddings
        # Each with what it was made from. The most recently used is first.
        self._shelves: list[tuple[object, _Shelf[Item]]] = []
        self._retry_at = 0.0
        self._lock = asyncio.Lock()

    async def find(self, view: View, query: str, limit: int, source: str | None) -> list[Item]:
        shelf = await self._current(view)
        query = query[:MAX_QUERY]
        among = shelf.by_source.get(source.casefold(), set()) if source else None
        if limit < 1 or not shelf.items or among == set():
            return []
        if not query.strip():
            return [shelf.items[position] for position in sorted(among or ())[:limit]]
        depth = max(limit, _CANDIDATES)
        lexical = shelf.index.rank(query, depth, among)
        ranked = await self._with_meaning(shelf, query, lexical, among, depth) or list(lexical)
        named = shelf.named_in(query)
        places = {position: place for place, position in enumerate(ranked)}
        first = sorted(named & (among or named), key=lambda at: (places.get(at, depth), at))
        return [shelf.items[position] for position in dict.fromkeys(first + ranked)][:limit]

    async def _current(self, view: View) -> _Shelf[Item]:
        """Users who are offered the same things share one index."""
        items = self._items(view)
        content = view.kept(self, lambda: [_content(item) for item in items])
        async with self._lock:
            same = (one for one in self._shelves if one[0] is content or one[0] == content)
            found = next(same, None)
            shelf: _Shelf[Item] = found[1] if found else await asyncio.to_thread(_Shelf, items)
            others: list[tuple[object, _Shelf[Item]]] = [
                one for one in self._shelves if one[1] is not shelf
            ]
            self._shelves = [(content, shelf)]
            self._shelves += others[: MAX_INDEXES - 1]
            return shelf

    async def _with_meaning(
        self,
        shelf: _Shelf[Item],
        query: str,
        lexical: Mapping[int, float],
        among: set[int] | None,
        limit: int,
    ) -> list[int]:
        """The fused ranking; empty with no embedder or a failing one, as words still serve."""
        if self._embeddings is None or time.monotonic() < self._retry_at:
            return []
        try:
            async with self._lock:
                if shelf.vectors is None:
                    shelf.vectors = await self._embeddings.of([*map(_sentence, shelf.documents)])
            positions = sorted(among) if among else range(len(shelf.items))
            return await self._embeddings.fuse(query, shelf.vectors, lexical, positions, limit)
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
    """What may be meant as a name: the whole query, and compounds that are no ordinary words."""
    tokens = (token.strip(".-") for token in re.findall(r"[\w.-]+", query, re.ASCII))
    compounds = (token for token in tokens if " " in spaced(token))
    return [name.casefold() for name in (query.strip(), *compounds)]


def _content(item: Tool | Skill) -> tuple[object, ...]:
    """All that the index reads of an item."""
    details = (item.title, item.input_schema) if isinstance(item, Tool) else item.qualified_name
    return item.name, item.source, item.description, details


def _names(item: Tool | Skill) -> tuple[str, ...]:
    if isinstance(item, Skill):
        return (item.name, item.qualified_name)
    return (item.name, item.original_name, item.full_name)


def _document(item: Tool | Skill) -> Document:
    description = item.description[:MAX_FIELD]
    if isinstance(item, Skill):
        return Document(item.name, "", description)
    details = " ".join(_parameter_words(item.input_schema))[:MAX_FIELD]
    summary = f"{item.title} {description}" if item.title else description
    return Document(item.original_name, source_label(item.source), summary, details)


def _parameter_words(schema: Mapping[str, Any]) -> Iterator[str]:
    for name, parameter in schema.get("properties", {}).items():
        yield name
        if isinstance(parameter, Mapping):
            yield parameter.get("description", "")
            yield from map(str, parameter.get("enum", ()))


def _sentence(document: Document) -> str:
    return f"{spaced(document.name)}: {document.description} ({spaced(document.source)})"
