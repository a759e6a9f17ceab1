"""Keeping the secrets that a host knows out of text and data."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from hostkit.config.needles import Needles
from hostkit.config.recognition import UNMISTAKABLE, redact
from hostkit.config.shapes import (
    SHORTEST_RANDOM,
    is_certain,
    is_secret,
    is_unmistakable,
    names_credential,
    reads_as_words,
)
from hostkit.config.spellings import (
    SHORTEST,
    Span,
    cut_spans,
    long_spans,
    parts,
    short_spans,
    spellings,
    telltale_ends,
)

MASK = "[hostkit:masked]"

# Values that a name such as `AUTH` or `USE_TOKEN` has when it holds no secret.
_SWITCHES = frozenset({"true", "false", "none", "null", "auto", "basic", "oauth", "oauth2"})
_SWITCHES |= {"enabled", "disabled", "required", "optional"}
# These say where a secret is used, which a user's variable or a secret setting may do too.
_CONNECTION = re.compile(r"://|\b(?:host|server|source)=", re.IGNORECASE)
_HOST_NAME = re.compile(r"[a-z0-9.-]+\.[a-z]{2,}(?::\d+)?")
# Known by its shape, since a hash must not change with whether the file exists.
_FILE_PATH = re.compile(r"(?:[~.]*/|[A-Za-z]:\\).*\.\w{2,5}")
_ORIGIN = re.compile(r"(?:\w+://[^/?#]*)?")

# A value, and whether it is certain to be a secret.
_Secret = tuple[str, bool]


class Secrets:
    """The secret values that one host, or one of its users, has seen. Safe across threads.

    An unmistakable secret is one that ordinary text would not hold by chance. It is masked
    wherever it is, and so is a long beginning or end of it. Any other is masked as a whole word,
    and not at all with `unmistakable_only`.
    """

    def __init__(self, parent: "Secrets | None" = None) -> None:
        self._ancestors: tuple[Secrets, ...] = (parent, *parent._ancestors) if parent else ()
        self._lock: threading.RLock = parent._lock if parent else threading.RLock()
        self._added: set[_Secret] = set()
        # Long values that have a secret's name but not its shape.
        self._passed_over: set[str] = set()
        # How many times each secret is held, and each spelling of the two kinds.
        self._held: Counter[_Secret] = Counter()
        self._long: Counter[str] = Counter()
        self._short: Counter[str] = Counter()
        self._ends = Needles()
        self._all_ends = (self._ends, *(one._ends for one in self._ancestors))

    def child(self) -> "Secrets":
        """Secrets that mask these too, and keep to themselves what is added to them."""
        return Secrets(self)

    def add(self, value: str, *, certain: bool = True) -> None:
        """Treat a value as secret for good. It is not `certain` if it may be an ordinary one."""
        if (secret := (value, certain)) not in self._added:
            self._count(secret, 1)
            self._added.add(secret)

    def hold(self, value: str) -> Callable[[], None]:
        """Treat a value as secret until the returned function is called."""
        self._count((value, True), 1)
        return cache(partial(self._count, (value, True), -1))

    def learn(self, value: object, name: str = "") -> None:
        """Add the secrets in a setting or a variable of this name, at any depth."""

        def add(text: str, name: str) -> str:
            if is_secret(text, name):
                self.add(text, certain=is_certain(name))
            elif len(text) >= UNMISTAKABLE:
                self._passed_over.add(text)
            return text

        redact(value, name, add)

    @property
    def any_unmistakable(self) -> bool:
        """Whether `found_in` has anything to look for."""
        return bool(self._long) or any(one._long for one in self._ancestors)

    def found_in(self, text: str) -> bool:
        """Whether text carries an unmistakable secret, or a long beginning or end of one."""
        if len(text) < SHORTEST_RANDOM:
            return False
        for ends in self._all_ends:
            for end in ends.candidates(text):
                if end in text:
                    return True
        return False

    def mask(self, text: str, *, unmistakable_only: bool = False) -> str:
        """Replace each known secret. Where you can, do this before cutting text short."""
        spans = [span for found in self._found(text) for span in long_spans(text, *found)]
        for one in () if unmistakable_only else (self, *self._ancestors):
            for secret in tuple(one._short):
                spans += short_spans(text, secret) if secret in text else ()
            if "…" in text or "..." in text:
                spans += cut_spans(text, tuple(one._long))
        return _with_masks(text, spans) if spans else text

    def mask_data(self, value: Any, *, unmistakable_only: bool = False) -> Any:
        """Copy JSON-like data with every string masked."""
        return self._map_text(value, partial(self.mask, unmistakable_only=unmistakable_only))

    def mask_named(self, data: Any) -> Any:
        """Copy data without known secrets, and without values under secret-looking names."""
        return self.mask_data(redact(_without_secret_tables(data), "", _hide))

    def without_secrets(self, settings: Any) -> Any:
        """Copy settings for hashing: rotating a secret leaves the copy as it is.

        Secrets go by their place, so a database that is named like its password stays.
        """

        def without_known(text: str) -> str:
            known = {secret for _, secret in self._found(text)}
            for secret in sorted(known, key=len, reverse=True):
                is_place = _CONNECTION.search(secret) or _HOST_NAME.fullmatch(secret)
                if not is_place and not reads_as_words(secret):
                    text = text.replace(secret, MASK)
            return text

        return self._map_text(redact(settings, "", _hide_but_keep_place), without_known)

    def as_version_1(self) -> "Secrets":
        """A copy that masks as version 1 of locks and releases did, to check their fingerprints.

        That is only whole values of 16 or more characters, whatever their shape.
        """
        copy = Secrets()
        for one in (self, *self._ancestors):
            values = {value for value, _ in one._held} | one._passed_over
            for part in {part for value in values for part in parts(value)}:
                for spelling in spellings(part) if len(part) >= UNMISTAKABLE else ():
                    copy._ends.add(spelling, spelling)
        return copy

    def _map_text(self, value: Any, change: Callable[[str], str]) -> Any:
        def mapped(inner: Any) -> Any:
            if isinstance(inner, str):
                return change(inner)
            if type(inner) is int and inner.bit_length() < 1000 and self.found_in(str(inner)):
                return MASK
            if isinstance(inner, Mapping):
                return {mapped(key): mapped(item) for key, item in inner.items()}
            return [mapped(item) for item in inner] if isinstance(inner, list | tuple) else inner

        return mapped(value)

    def _found(self, text: str) -> Iterator[tuple[str, str]]:
        """Each telltale end that is in the text, with a secret that it belongs to."""
        for ends in self._all_ends:
            for end in ends.candidates(text):
                if end in text:
                    yield from ((end, secret) for secret in ends.values(end))

    def _count(self, secret: _Secret, change: int) -> None:
        """Hold a secret once more, or once less."""
        value, certain = secret
        with self._lock:
            if not _recount(self._held, secret, change):
                return
            for part in parts(value):
                if len(part) < SHORTEST or part.lower() in _SWITCHES or part in MASK:
                    continue
                counts = self._long if is_unmistakable(part, certain=certain) else self._short
                for spelling in spellings(part):
                    if _recount(counts, spelling, change) and counts is self._long:
                        for end in {*telltale_ends(spelling)}:
                            (self._ends.add if change > 0 else self._ends.remove)(end, spelling)


def _recount(counts: Counter[Any], key: object, change: int) -> bool:
    """Change a count, and say whether that brought the key in or took it out."""
    before = counts[key]
    if before + change:
        counts[key] = before + change
    else:
        del counts[key]
    return 0 in (before, before + change)


def _with_masks(text: str, spans: Iterable[Span]) -> str:
    """Put one mask over each span, or over each group of spans that overlap."""
    pieces, done = [], 0
    for start, stop in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, stop)
    return "".join([*pieces, text[done:]])


def _hide(text: str, name: str) -> str:
    return MASK if is_secret(text, name) else text


def _hide_but_keep_place(text: str, name: str) -> str:
    """Hide a secret. Keep a file's path, and a connection string's host, database and user."""
    if _FILE_PATH.fullmatch(text):
        return text
    if not (name and is_secret(text, name) and _CONNECTION.search(text)):
        return _hide(text, name)
    without_login: str = redact(text, "", _hide)
    return without_login if without_login != text else _ORIGIN.findall(text)[0] + MASK


def _without_secret_tables(data: Any) -> Any:
    """Mask the whole of a table such as `credentials`, whatever its own keys are called."""
    if isinstance(data, list | tuple):
        return [_without_secret_tables(item) for item in data]
    if not isinstance(data, Mapping):
        return data
    return {
        key: MASK
        if isinstance(value, Mapping) and names_credential(str(key))
        else _without_secret_tables(value)
        for key, value in data.items()
    }
