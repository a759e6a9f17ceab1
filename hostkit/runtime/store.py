"""The store: what all of a host's processes share, such as approvals and claims."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from hostkit.errors import StorageError


class Store(ABC):
    """Tables of JSON values and, apart from those, records of text that may expire.

    A table's name is a relative path, such as "approvals". Every failure is a `StorageError`.
    """

    @abstractmethod
    async def items(self, table: str) -> dict[str, Any]:
        """The whole table."""

    @abstractmethod
    async def put(self, table: str, key: str, value: Any) -> None:
        """Add a value, or replace it."""

    @abstractmethod
    async def remove(self, table: str, keys: Iterable[str]) -> None:
        """Remove those of the keys that exist."""

    @abstractmethod
    async def record(self, key: str) -> str | None:
        """The record under a key, or None if there is none or it has expired."""

    @abstractmethod
    async def compare_and_set(
        self, key: str, expected: str | None, value: str | None, seconds: float | None
    ) -> bool:
        """Replace a record in one atomic step if it is `expected`, and say whether it was.

        None stands for no record. The new one expires after `seconds`, if that is given.
        """

    async def close(self) -> None:  # noqa: B027 (a store need not hold anything open)
        """Close any connections. A later use opens them again."""


def as_json(value: Any) -> str:
    """A value as the text that a store keeps."""
    try:
        return json.dumps(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise StorageError(f"the store takes only JSON values: {error}.") from None
