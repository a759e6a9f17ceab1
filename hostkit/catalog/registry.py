"""Names, and who holds each when several want it."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Registry(Generic[T]):
    """Things by name, where several may claim one name.

    The claim of lowest `rank` holds the name, whichever came first. The others are kept, and the
    next one takes over when it is removed.
    """

    def __init__(self, rank: Callable[[T], Any]) -> None:
        self._rank = rank
        self._claims: dict[str, list[T]] = {}
        self.holders: dict[str, T] = {}

    def add(self, name: str, claim: T) -> None:
        claims = self._claims.setdefault(name, [])
        claims.append(claim)
        if len(claims) > 1:
            claims.sort(key=self._rank)
        self.holders[name] = claims[0]

    def remove(self, name: str, claim: T) -> None:
        claims = self._claims[name]
        claims.remove(claim)
        if claims:
            self.holders[name] = claims[0]
        else:
            del self._claims[name], self.holders[name]

    def claims(self, name: str) -> list[T]:
        """The claims to a name, best first."""
        return list(self._claims.get(name, ()))

    def __iter__(self) -> Iterator[T]:
        return (claim for claims in self._claims.values() for claim in claims)

    def clashes(self) -> Iterator[tuple[str, T, T]]:
        """Each shadowed claim, as its name, the holder and the claim."""
        for name, (holder, *others) in self._claims.items():
            for other in others:
                yield name, holder, other
