"""Knowing which values are secret, and keeping them out of text."""

import json
import re
from binascii import a2b_base64
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus

from hostkit.config.recognition import looks_secret as looks_secret, redact

MASK = "[hostkit:masked]"
# From this length a secret cannot be mistaken for ordinary text.
UNMISTAKABLE = 16
SHORTEST = 4

# One of several tokens, a cookie's value, or a line of a private key.
_PIECE = re.compile(rf"(?<![^\s,;])(?:[\w.-]++=(?!=))?([\w.~+/=%-]{{{UNMISTAKABLE},}})(?![^\s,;])")
_SCHEME = re.compile(r"\A(?:bearer|basic|token) +", re.IGNORECASE)
_SWITCHES = frozenset({"true", "false", "none", "null", "auto"})


def _parts(value: str) -> Iterator[str]:
    """A secret, and the parts of it that a service or a tool may repeat on their own."""
    bare = _SCHEME.sub("", value)
    yield bare
    if value[:6].lower() == "basic ":
        with suppress(ValueError):
            yield a2b_base64(bare).decode().partition(":")[2]
    if re.search(r"[\s,;]|=[^=]", bare):
        yield from _PIECE.findall(bare)


def _spellings(value: str) -> set[str]:
    escaped, data = json.dumps(value)[1:-1], value.encode(errors="replace")
    return {
        *(value, repr(value)[1:-1], repr(data)[2:-1]),
        *(escaped, escaped.replace("/", r"\/"), json.dumps(value, ensure_ascii=False)[1:-1]),
        *(repr(escaped)[1:-1], json.dumps(escaped)[1:-1]),
        *(quote(data), quote(data, safe=""), quote_plus(data)),
    }


def _mask_ending(text: str, secret: str) -> str:
    start = text.find(secret[:SHORTEST], -len(secret))
    while start >= 0 and not secret.startswith(text[start:]):
        start = text.find(secret[:SHORTEST], start + 1)
    return text if start < 0 else text[:start] + MASK


class Secrets:
    """The secret values that one host, or one of its users, has seen."""

    def __init__(self, parent: "Secrets | None" = None) -> None:
        self._parent = parent
        self._held: list[str] = []
        # Longest first, so that a secret inside another does not leave the rest of it showing.
        self._own: tuple[str, ...] = ()
        self._own_long: tuple[str, ...] = ()

    @property
    def _all(self) -> tuple[str, ...]:
        return self._own + (self._parent._all if self._parent else ())

    @property
    def unmistakable(self) -> tuple[str, ...]:
        return self._own_long + (self._parent.unmistakable if self._parent else ())

    def child(self) -> "Secrets":
        """Secrets that mask these too, and keep to themselves what is added to them."""
        return Secrets(self)

    def add(self, value: str) -> None:
        """Treat a value as secret, in the spellings that JSON, `repr` and URLs give it too."""
        if value not in self._held:
            self.hold(value)

    def hold(self, value: str) -> Callable[[], None]:
        """Treat a value as secret until the returned function is called."""
        self._held.append(value)
        self._index()

        @cache
        def undo() -> None:
            self._held.remove(value)
            self._index()

        return undo

    def _index(self) -> None:
        parts = {part for value in self._held for part in _parts(value.strip())}
        parts = {p for p in parts if not (len(p) < SHORTEST or p.lower() in _SWITCHES or p in MASK)}
        every = {one: len(part) for part in parts for one in _spellings(part)}
        self._own = tuple(sorted(every, key=len, reverse=True))
        self._own_long = tuple(one for one in self._own if every[one] >= UNMISTAKABLE)

    def learn(self, value: object, name: str = "") -> None:
        """Add what stands under a secret-looking name, at any depth, and logins in URLs."""
        redact(value, name, lambda secret, _: self.add(secret) or secret)  # type: ignore[func-returns-value]

    def mask_named(self, data: Any) -> Any:
        """Copy data without known secrets, and without values under secret-looking names."""
        return self.mask_data(redact(data, "", lambda *_: MASK))

    def without_secrets(self, settings: Any) -> Any:
        """Copy settings, so that the copy stays the same when only a secret is rotated."""
        return self.mask_data(redact(settings, "", lambda *_: MASK), unmistakable_only=True)

    def mask(self, text: str, *, unmistakable_only: bool = False) -> str:
        """Replace each known secret. Where you can, do this before cutting text short."""
        for secret in self.unmistakable if unmistakable_only else self._all:
            if secret in text:
                text = text.replace(secret, MASK)
        if "…" in text and not unmistakable_only:
            # Readers and validators, which know no secrets, `clip` the values that they quote.
            *cut, rest = text.split("…")
            for secret in self.unmistakable:
                if secret[:SHORTEST] in text:
                    cut = [_mask_ending(piece, secret) for piece in cut]
            text = "…".join([*cut, rest])
        return text

    def mask_data(self, value: Any, *, unmistakable_only: bool = False) -> Any:
        """Copy JSON-like data with every string masked."""

        def masked(inner: Any) -> Any:
            if isinstance(inner, str):
                return self.mask(inner, unmistakable_only=unmistakable_only)
            if type(inner) is int and inner.bit_length() < 1000 and self.found_in(str(inner)):
                return MASK
            if isinstance(inner, Mapping):
                return {masked(key): masked(item) for key, item in inner.items()}
            return [masked(item) for item in inner] if isinstance(inner, list | tuple) else inner

        return masked(value)

    def found_in(self, text: str | bytes) -> bool:
        """Whether text carries an unmistakable secret."""
        text = text.decode(errors="replace") if isinstance(text, bytes) else text
        return len(text) >= UNMISTAKABLE and any(map(text.__contains__, self.unmistakable))
