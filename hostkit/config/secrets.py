"""Knowing which values are secret, and keeping them out of text."""

import json
import os
import re
from binascii import a2b_base64
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

MASK = "[hostkit:masked]"
# From this length a secret cannot be mistaken for ordinary text.
UNMISTAKABLE = 16
SHORTEST = 4

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r".*(?:token|secrets?|passw(?:or)?ds?|passphrase)|(?!(?:mon|don|tur|hoc|hot)key).*keys?"
    r"|pass|passcode|pwd?|credentials?|creds|auth|authorization|bearer|jwt|cookie|pat|signature"
    r"|sig|webhook"
)
# Two words that mean something else together, such as a key that opens nothing.
_PHRASES = (
    (re.compile(r"\b(?:public|publishable|sort|cache|partition|foreign|git config) keys?\b"), ""),
    (re.compile(r"\b(?:api|access|auth) tokens\b"), "token"),
)
# A last word that makes the value a fact about a secret, such as where it is kept.
_ABOUT = re.compile(
    r"file|path|dir|folder|sock|socket|name|type|mode|method|header|endpoint|host|port|user"
    r"|username|url|uri|id|ttl|limit|length|size|count|expiry|timeout|enabled|scopes?|provider"
    r"|prefix|domain|audience|issuer|region|version|algorithm"
)
_COLLECTION = re.compile(r"(?:tokens|secrets|passwords|keys|credentials)\Z", re.IGNORECASE)
# A password, even with an unescaped slash, or a user name so long that it is a token.
_URL_LOGIN = re.compile(
    rf"://(?:([\w-]{{{UNMISTAKABLE},}}+)(?::|:x-oauth-basic)?"
    r"|[^/:\s[]*+:([^/\s]+|(?!\d*+[/?#])[^@\s]{1,256}+))@"
)
# In a URL's query, a connection string or a command line: `NAME=value`, `--name value`.
_NAME = re.compile(r"(?<![\w.-])(?:([\w.-]++)=|--(?!no-)([\w-]++) ++(?!-))")
_VALUE = re.compile(r"""(?i:(?:bearer|basic|token) )?(?:"[^"]++"|'[^']++'|[^\s;&#]++)""")
_BEARER = re.compile(rf"\bBearer ([\w.~+/=-]{{{UNMISTAKABLE},}})")
# One of several tokens, a cookie's value, or a line of a private key.
_PIECE = re.compile(rf"(?<![^\s,;])(?:[\w.-]++=(?!=))?([\w.~+/=%-]{{{UNMISTAKABLE},}})(?![^\s,;])")
_HEADER = re.compile(r"([\w-]++):(.+)")
_SCHEME = re.compile(r"\A(?:bearer|basic|token) +", re.IGNORECASE)
_SWITCHES = frozenset({"true", "false", "none", "null", "auto"})


def looks_secret(name: str) -> bool:
    """Whether a variable, key or header of this name is likely to hold a secret."""
    words = _words(name)
    return name != "PWD" and not _is_about(words) and any(map(_SECRET_WORD.fullmatch, words))


def _words(name: str) -> list[str]:
    text = " ".join(_WORD.findall(name)).lower()
    for phrase, meaning in _PHRASES:
        text = phrase.sub(meaning, text)
    return text.split()


def _is_about(words: list[str]) -> bool:
    return bool(words and _ABOUT.fullmatch(words[-1])) and "webhook" not in words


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


def _is_file(value: str) -> bool:
    """As in `GOOGLE_APPLICATION_CREDENTIALS`: masking it would garble every mention of the path."""
    return value.startswith(("/", "~/")) and os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111


class Secrets:
    """The secret values that one host has seen. It never forgets one."""

    def __init__(self) -> None:
        # Longest first, so that a secret inside another does not leave the rest of it showing.
        self._all: tuple[str, ...] = ()
        self.unmistakable: tuple[str, ...] = ()

    def add(self, value: str) -> None:
        """Treat a value as secret, in the spellings that JSON, `repr` and URLs give it too."""
        for part in _parts(value.strip()):
            ordinary = len(part) < SHORTEST or part.lower() in _SWITCHES or part in MASK
            if ordinary or part in self._all:
                continue
            spellings = _spellings(part)
            self._all = tuple(sorted({*self._all, *spellings}, key=len, reverse=True))
            if len(part) >= UNMISTAKABLE:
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
            if looks_secret(name) and not _is_file(text):
                self.add(text)
            self._learn_inside(text)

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

    def found_in(self, text: str) -> bool:
        """Whether text carries an unmistakable secret."""
        return len(text) >= UNMISTAKABLE and any(map(text.__contains__, self.unmistakable))

    def _learn_items(self, items: list[Any] | tuple[Any, ...], name: str) -> None:
        # On a command line, an option names the value beside it: `--token X` or `--token=X`.
        option = ""
        for item in items:
            self.learn(item, option or name)
            text = item if isinstance(item, str) else ""
            if joined := re.fullmatch(r"(-[^=]*)=(.*)", text, re.DOTALL):
                option, text = joined.groups()
                self.learn(text, option)
            if option and (header := _HEADER.fullmatch(text)):
                self.learn(header[2], header[1])
            option = text if not joined and re.match("-(?!-no-)", text) else ""

    def _learn_inside(self, text: str) -> None:
        if text.startswith("{"):
            with suppress(ValueError, RecursionError):
                self.learn(json.loads(text))
                return
        for token in _BEARER.findall(text):
            self.add(token)
        is_url = "://" in text
        for token, password in _URL_LOGIN.findall(text) if is_url else ():
            self.add(password or token)
            self.add(unquote(password))
        at = 0
        while name := _NAME.search(text, at):
            at = name.end()
            # Outside a URL a bare `key=` is more often a sort key.
            wanted = looks_secret(name[1] or name[2]) and (is_url or name[1] != "key")
            if wanted and (value := _VALUE.match(text, at)):
                at, secret = value.end(), value[0].strip("'\"")
                if not _is_file(secret):
                    self.add(secret)
                    self.add(unquote_plus(secret))
