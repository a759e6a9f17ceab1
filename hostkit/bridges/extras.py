"""The error for a framework that is not installed, which names the extra to install."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def from_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"This bridge needs a recent {extra} ({error}). Install agent-hostkit[{extra}].",
            name=error.name,
        ) from error
