"""Finding the secrets in settings: by the name that a value stands under, and by its place."""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, unquote_plus

# From this length, even a secret made of words does not turn up in text by chance.
UNMISTAKABLE = 16

# Takes a likely secret and the name that it stood under, and gives the text to put in its place.
# The name is empty where the place leaves no doubt, as with the password in a URL.
Replace = Callable[[str, str], str]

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
_HEADER = re.compile(r"([\w-]++):(.+)")
_JOINED_OPTION = re.compile(r"(-[^=]*)=(.*)", re.DOTALL)
_LOCAL_PATH = re.compile(r"/|(?:~|[A-Za-z]:)[/\\]")


def looks_secret(name: str) -> bool:
    """Whether a variable, key or header of this name is likely to hold a secret."""
    words = name_words(name)
    return name != "PWD" and any(map(_SECRET_WORD.fullmatch, words)) and not _is_about(words)


def name_words(name: str) -> list[str]:
    """The words of a name in any style, in lower case."""
    text = " ".join(_WORD.findall(name)).lower()
    for phrase, meaning in _PHRASES:
        text = phrase.sub(meaning, text)
    return text.split()


def redact(value: Any, name: str, replace: Replace) -> Any:
    """Copy data, with each likely secret in it replaced."""
    if isinstance(value, Mapping):
        return {key: _redact_entry(str(key), inner, name, replace) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return _redact_items(value, name, replace)
    if isinstance(value, bool) or not isinstance(value, str | int):
        return value
    if isinstance(value, int) and value.bit_length() > 1000:  # Python may refuse to print it.
        return value
    text = str(value)
    redacted = _redact_text(text, replace)
    if looks_secret(name) and not _is_file(text) and (whole := replace(text, name)) != text:
        return whole
    return value if redacted == text else redacted


def _redact_entry(key: str, value: Any, table: str, replace: Replace) -> Any:
    redacted = redact(value, key, replace)
    # The keys of a table such as `api_keys` say whose secret it is, not that it is one.
    is_long = isinstance(value, str) and len(value) >= UNMISTAKABLE
    if is_long and _COLLECTION.search(table) and not _is_about(name_words(key)):
        return whole if (whole := replace(value, table)) != value else redacted
    return redacted


def _redact_items(items: list[Any] | tuple[Any, ...], name: str, replace: Replace) -> list[Any]:
    # On a command line, an option names the value beside it: `--token X` or `--token=X`.
    option, copied = "", []
    for item in items:
        redacted = redact(item, option or name, replace)
        text = item if isinstance(item, str) else ""
        if joined := _JOINED_OPTION.fullmatch(text):
            option, text = joined.groups()
            if (hidden := redact(text, option, replace)) != text:
                redacted = f"{option}={hidden}"
        header = _HEADER.fullmatch(text) if option else None
        if header and (hidden := redact(header[2], header[1], replace)) != header[2]:
            redacted = item.removesuffix(header[2]) + hidden
        option = text if not joined and re.match("-(?!-no-)", text) else ""
        copied.append(redacted)
    return copied


def _redact_text(text: str, replace: Replace) -> str:
    """Replace the secrets inside a URL, a connection string, a command line or JSON."""
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            data = json.loads(text)
            redacted = redact(data, "", replace)
            return text if redacted == data else json.dumps(redacted, ensure_ascii=False)
    # Where each secret is, its name, and how it is decoded.
    found: list[tuple[int, int, str, Callable[[str], str]]] = []
    found += [(*match.span(1), "", str) for match in _BEARER.finditer(text)]
    if is_url := "://" in text:
        found += [(*m.span(2 if m[2] else 1), "", unquote) for m in _URL_LOGIN.finditer(text)]
    at, has_names = 0, "=" in text or "--" in text
    while has_names and (match := _NAME.search(text, at)):
        at, name = match.end(), match[1] or match[2]
        # Outside a URL a bare `key=` is more often a sort key.
        if looks_secret(name) and (is_url or match[1] != "key") and (m := _VALUE.match(text, at)):
            at, secret = m.end(), m[0].strip("'\"")
            if not _is_file(secret):
                start = text.index(secret, m.start())
                found.append((start, start + len(secret), name, unquote_plus))
    pieces, at = [], 0
    for start, end, name, decode in sorted(found, key=lambda one: one[:2]):
        secret = text[start:end]
        replace(decode(secret), name)
        if (hidden := replace(secret, name)) != secret:
            pieces += [text[at:start], hidden] if start >= at else []
            at = max(at, end)
    return "".join([*pieces, text[at:]])


def _is_about(words: list[str]) -> bool:
    return bool(words and _ABOUT.fullmatch(words[-1])) and "webhook" not in words


def _is_file(value: str) -> bool:
    """As in `GOOGLE_APPLICATION_CREDENTIALS`: masking it would garble every mention of the path."""
    return bool(_LOCAL_PATH.match(value)) and os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111
