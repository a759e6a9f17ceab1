"""Knowing which values are secret, and keeping them out of text."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

MASK = "[hostkit:masked]"
# From this length a secret cannot be mistaken for ordinary text.
UNMISTAKABLE = 16
SHORTEST = 4

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r".*(?:token|secrets?|passw(?:or)?ds?|passphrase)|(?!(?:mon|don|tur|hoc|hot)key).*keys?"
    r"|pass|pwd|credentials?|auth|authorization|bearer|cookie|pat|signature|sig|webhook"
)
# A last word that makes the value a fact about a secret, such as where it is kept.
_ABOUT = re.compile(
    r"file|path|dir|folder|sock|socket|name|type|mode|method|header|endpoint|host|port|user"
    r"|username|url|uri|id|ttl|limit|length|size|count|expiry|timeout|enabled|scopes?|provider"
)
_COLLECTION = re.compile(r"(?:tokens|secrets|passwords|keys|credentials)\Z", re.IGNORECASE)
# A password, even with an unescaped slash, or a user name so long that it is a token.
_URL_LOGIN = re.compile(
    r"://(?:[^/:@\s[]*+:([^/\s]+|(?!\d*+[/?#])[^@\s]{1,256}+)"
    rf"|([\w-]{{{UNMISTAKABLE},}}+):?)@"
)
# In a URL's query, a connection string or an argument such as docker's `-e NAME=value`.
_NAME = re.compile(r"(?<![\w.-])([\w.-]++)=")
_VALUE = re.compile(r"[^\s;&#]++")
_HEADER = re.compile(r"([\w-]++):(.+)")
_SCHEME = re.compile(r"\A(?:bearer|basic|token) +", re.IGNORECASE)
_SWITCHES = frozenset({"true", "false", "none", "null", "auto"})


def looks_secret(name: str) -> bool:
    """Whether a variable, key or header of this name is likely to hold a secret."""
    words = _words(name)
    return name != "PWD" and not _is_about(words) and any(map(_SECRET_WORD.fullmatch, words))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _is_about(words: list[str]) -> bool:
    return bool(words and _ABOUT.fullmatch(words[-1])) and "webhook" not in words


class Secrets:
    """The secret values that one host has seen. It never forgets one."""

    def __init__(self) -> None:
        # Longest first, so that a secret inside another does not leave the rest of it showing.
        self._all: tuple[str, ...] = ()
        self.unmistakable: tuple[str, ...] = ()

    def add(self, value: str) -> None:
        """Treat a value as secret, in the spellings that JSON, `repr` and URLs give it too."""
        value = _SCHEME.sub("", value.strip())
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
        """Add what stands under a secret-looking name, at any depth, and logins in URLs."""
        if isinstance(value, Mapping):
            for key, inner in value.items():
                self.learn(inner, str(key))
                # The keys of a table such as `api_keys` say whose secret it is, not that it is one.
                long = isinstance(inner, str) and len(inner) >= UNMISTAKABLE
                if long and _COLLECTION.search(name) and not _is_about(_words(str(key))):
                    self.add(inner)
        elif isinstance(value, list | tuple):
            self._learn_items(value, name)
        elif isinstance(value, str | int) and not isinstance(value, bool):
            text = str(value)
            if looks_secret(name):
                self.add(text)
            self._learn_inside(text)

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
            if option and isinstance(item, str) and (header := _HEADER.fullmatch(item)):
                self.learn(header[2], header[1])
            option = item if isinstance(item, str) and item.startswith("-") else ""
            if "=" in option:
                key, _, value = option.partition("=")
                self.learn(value, key)
                option = ""

    def _learn_inside(self, text: str) -> None:
        is_url = "://" in text
        for password, token in _URL_LOGIN.findall(text) if is_url else ():
            self.add(password or token)
            self.add(unquote(password))
        at = 0
        while name := _NAME.search(text, at):
            at = name.end()
            # Outside a URL a bare `key=` is more often a sort key.
            wanted = looks_secret(name[1]) and (is_url or name[1] != "key")
            if wanted and (value := _VALUE.match(text, at)):
                at, secret = value.end(), value[0].strip("'\"")
                self.add(secret)
                self.add(unquote_plus(secret))
