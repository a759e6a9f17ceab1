"""Ranking by meaning, with each text's vector kept on disk. Imported only with an embedder."""

import asyncio
import hashlib
import inspect
import logging
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hostkit.runtime.threads import in_thread

Vectors = NDArray[np.float32]

BATCH = 64
MAX_CACHED = 100_000
_MEANING_SHARE = 0.75
_PROBE = "Search files, send a message, and read the weather forecast for 2 days."
_CREATE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)"
_DROP_OLDEST = "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?"

log = logging.getLogger("hostkit.search")


class Embeddings:
    """Unit vectors from one embedder."""

    def __init__(self, embedder: Callable[[list[str]], Any], folder: Path) -> None:
        self._embedder = embedder
        self._cache = folder / "embeddings-v1.sqlite3"
        self._cache_failed = False
        self._model = ""

    async def of(self, texts: Sequence[str]) -> Vectors:
        """A row for each text. Each batch is saved as it is made, so a cancelled run resumes."""
        self._model = self._model or await self._identify()
        keys = [hashlib.sha256(ascii((self._model, text)).encode()).digest() for text in texts]
        known = await asyncio.to_thread(self._use_cache, keys, {})
        by_key = dict(zip(keys, texts, strict=True))
        missing = [(key, text) for key, text in by_key.items() if key not in known]
        for start in range(0, len(missing), BATCH):
            batch = dict(missing[start : start + BATCH])
            vectors = await self._embed(list(batch.values()))
            fresh = {key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)}
            await asyncio.to_thread(self._use_cache, [], fresh)
            known |= fresh
        return np.stack([np.frombuffer(known[key], np.float32) for key in keys])

    async def fuse(
        self,
        query: str,
        vectors: Vectors,
        lexical: Mapping[int, float],
        among: Sequence[int],
        limit: int,
    ) -> list[int]:
        """The best positions by a weighted sum of both scores, each scaled by its spread."""
        meaning = (vectors @ (await self._embed([query]))[0])[list(among)]
        wording = np.array([lexical.get(position, 0) for position in among])
        scores = _MEANING_SHARE * _scaled(meaning) + (1 - _MEANING_SHARE) * _scaled(wording)
        return [among[at] for at in np.argsort(-scores, kind="stable")[:limit] if scores[at] > 0]

    async def _identify(self) -> str:
        """Identify the model by a test vector, since the same function may call another model."""
        (probe,) = await self._embed([_PROBE])
        name = getattr(self._embedder, "__qualname__", type(self._embedder).__qualname__)
        # Coarse, because hosted models do not repeat themselves to the last digit.
        return f"{name} {len(probe)} {(probe[:16] * 100).astype(int).tolist()}"

    async def _embed(self, texts: list[str]) -> Vectors:
        # Lone surrogates, which JSON allows, are refused by tokenizers and HTTP clients.
        clean = [text.encode(errors="replace").decode() for text in texts]
        answer = await in_thread(partial(self._embedder, clean), "embedder")
        vectors = np.asarray(await answer if inspect.isawaitable(answer) else answer, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ValueError("an embedder must return one list of finite numbers for each text")
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        return unit

    def _use_cache(self, wanted: list[bytes], new: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
        """Store and look up vectors. A file that cannot be used is reported and left alone."""
        found: dict[bytes, bytes] = {}
        try:
            self._cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._cache)) as database, database:
                database.execute(_CREATE)
                if new:
                    database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
                    database.execute(_DROP_OLDEST, (MAX_CACHED,))
                for key in wanted:
                    found.update(database.execute("SELECT * FROM vectors WHERE key = ?", (key,)))
        except (sqlite3.Error, OSError) as error:
            if not self._cache_failed:
                log.warning(
                    "%s cannot be used (%s). Remove it to start afresh.", self._cache, error
                )
            self._cache_failed = True
        return found


def _scaled(scores: NDArray[Any]) -> NDArray[Any]:
    scaled: NDArray[Any] = scores / (scores.std() or 1)
    return scaled
