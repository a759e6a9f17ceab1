"""Knowing which values are secret, and keeping them out of text."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

MASK = "[hostkit:masked]"
# From this length a secret cannot be mistaken for ordinary text.
UNMISTAKABLE = 16
SHORTEST = 4

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r".*(?:token|secrets?|passw(?:or)?ds?|passphrase|(?:api|access|secret|private)keys?)"
    r"|pass|pwd|keys?|credentials?|auth|authorization|bearer|cookie|pat|signature|sig|webhook"
)
# A last word that makes the value a fact about a secret, such as where it is kept.
_ABOUT = re.compile(
    r"file|path|dir|folder|sock|socket|name|type|mode|method|header|endpoint|host|port|user"
    r"|username|url|uri|id|ttl|limit|length|size|count|expiry|timeout|enabled|scopes?|provider"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*+:([^/\s]+)@")
_SCHEME = re.compile(r"(?:bearer|basic|token) +", re.IGNORECASE)
_SWITCHES = frozenset({"true", "false", "none", "null", "auto"})


def looks_secret(name: str) -> bool:
    """Whether a variable, key or header of this name is likely to hold a secret."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or name == "PWD":
        return False
    if _ABOUT.fullmatch(words[-1]) and "webhook" not in words:
        return False
    return any(map(_SECRET_WORD.fullmatch, words))


class Secrets:
    """The secret values that one host has seen. It never forgets one."""

    def __init__(self) -> None:
        # Longest first, so that a secret inside another does not leave the rest of it showing.
        self._all: tuple[str, ...] = ()
        self.unmistakable: tuple[str, ...] = ()

    def add(self, value: str) -> None:
        """Treat a value as secret, in the spellings that JSON, `repr` and URLs give it too."""
        value = _SCHEME.sub("", value.strip(), count=1) if _SCHEME.match(value) else value.strip()
        if len(value) < SHORTEST or value.lower() in _SWITCHES or value in self._all:
            return
        if value in MASK:
            return
        spellings = {
            value,
            json.dumps(value)[1:-1],
            json.dumps(value, ensure_ascii=False)[1:-1],
            repr(value)[1:-1],
            quote(value, safe="", errors="replace"),
        }
        self._all = tuple(sorted({*self._all, *spellings}, key=len, reverse=True))
        if len(value) >= UNMISTAKABLE:
            long = {*self.unmistakable, *spellings}
            self.unmistakable = tuple(sorted(long, key=len, reverse=True))

    def learn(self, value: object, name: str = "") -> None:
        """Add what stands under a secret-looking name, and passwords in URLs, at any depth."""
        if isinstance(value, Mapping):
            for key, inner in value.items():
                self.learn(inner, str(key))
        elif isinstance(value, list | tuple):
            self._learn_items(value, name)
        elif isinstance(value, str | int) and not isinstance(value, bool):
            text = str(value)
            if looks_secret(name):
                self.add(text)
            if "://" in text:
                self._learn_url(text)

    def mask(self, text: str, *, unmistakable_only: bool = False) -> str:
        """Replace each known secret. Do this before cutting text short."""
        for secret in self.unmistakable if unmistakable_only else self._all:
            if secret in text:
                text = text.replace(secret, MASK)
        return text

    def mask_data(self, value: Any, *, unmistakable_only: bool = False) -> Any:
        """Copy JSON-like data with every string masked."""

        def masked(inner: Any) -> Any:
            if isinstance(inner, str):
                return self.mask(inner, unmistakable_only=unmistakable_only)
            if isinstance(inner, Mapping):
                return {masked(key): masked(item) for key, item in inner.items()}
            return [masked(item) for item in inner] if isinstance(inner, list | tuple) else inner

        return masked(value)

    def found_in(self, text: str) -> bool:
        """Whether text carries an unmistakable secret."""
        return len(text) >= UNMISTAKABLE and any(map(text.__contains__, self.unmistakable))

    def _learn_items(self, items: list[Any] | tuple[Any, ...], name: str) -> None:
        # On a command line, an option names the value beside it: `--token X` or `--token=X`.
        option = ""
        for item in items:
            self.learn(item, option or name)
            option = item if isinstance(item, str) and item.startswith("-") else ""
            if "=" in option:
                key, _, value = option.partition("=")
                self.learn(value, key)
                option = ""

    def _learn_url(self, text: str) -> None:
        for password in _URL_PASSWORD.findall(text):
            self.add(password)
            self.add(unquote(password))
        for key, value in parse_qsl(text.partition("?")[2]):
            if looks_secret(key):
                self.add(value)
