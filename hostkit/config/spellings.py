"""The forms in which a secret can turn up in text: in part, escaped, or cut short."""

import json
import os
import re
from binascii import a2b_base64
from collections.abc import Iterable, Iterator
from contextlib import suppress
from os.path import commonprefix
from urllib.parse import quote, quote_plus

from hostkit.config.recognition import UNMISTAKABLE
from hostkit.config.shapes import SHORTEST_RANDOM, reads_as_words

SHORTEST = 4

Span = tuple[int, int]

# One of several tokens, a cookie's value, or a line of a private key.
_PIECE = re.compile(rf"(?<![^\s,;])(?:[\w.-]++=(?!=))?([\w.~+/=%-]{{{UNMISTAKABLE},}})(?![^\s,;])")
_ELLIPSES = ("…", "...")
_SCHEME = re.compile(r"\A(?:bearer|basic|token) +", re.IGNORECASE)
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9_.~-]+")
# A beginning that others share: a URL's folders, a JWT's claims, or a vendor's prefix.
_PUBLIC_START = re.compile(r"\w+://.*/(?=.)|eyJ[\w-]*\.[\w-]*\.|(?:[a-z]{1,8}\d{0,2}[-_]){0,3}")
# A word may start after an escape such as `\n` or `%3A`.
_WORD_START = re.compile(r"(?<!\w)|(?!\w)|(?<=\\[nrt])|(?<=%[0-9A-F]{2})", re.ASCII)
_WORD_END = re.compile(r"(?<!\w)|(?!\w)", re.ASCII)


def parts(value: str) -> Iterator[str]:
    """A secret, and the parts of it that a service or a tool may repeat on their own."""
    value = value.strip()
    bare = _SCHEME.sub("", value)
    yield bare
    if value[:6].lower() == "basic ":
        with suppress(ValueError):
            yield a2b_base64(bare).decode().partition(":")[2]
    if re.search(r"[\s,;]|=[^=]", bare):
        yield from _PIECE.findall(bare)


def spellings(secret: str) -> set[str]:
    """A secret as it is, and as JSON, `repr` and URLs escape it."""
    if _NEVER_ESCAPED.fullmatch(secret):
        return {secret}
    escaped, data = json.dumps(secret)[1:-1], secret.encode(errors="replace")
    return {
        *(secret, repr(secret)[1:-1], repr(data)[2:-1]),
        *(escaped, escaped.replace("/", r"\/"), json.dumps(secret, ensure_ascii=False)[1:-1]),
        *(repr(escaped)[1:-1], json.dumps(escaped)[1:-1]),
        *(quote(data), quote(data, safe=""), quote_plus(data)),
        secret.replace("/", os.sep),  # Windows rewrites the slashes of whatever is used as a path.
        json.dumps(secret.replace("/", os.sep))[1:-1],
    }


def telltale_ends(secret: str) -> tuple[str, str]:
    """The shortest beginning and the shortest end that only this secret is likely to have."""
    # A private key's or a JSON document's ends are those of every other; their parts count instead.
    if secret.startswith(("-----", "{")):
        return secret, secret
    # A part made of plain words counts only if it is most of the secret. In a URL or an e-mail
    # address it has to be all of it, since others share the domain.
    is_address = "@" in secret or "://" in secret
    most = len(secret) if is_address else max(UNMISTAKABLE, len(secret) * 2 // 3)
    public = _public_length(secret)
    first = max(SHORTEST_RANDOM, public + 8)
    head = next((n for n in range(first, most, 4)[:8] if _is_random(secret[public:n])), most)
    tail = next((n for n in range(SHORTEST_RANDOM, most, 4)[:8] if _is_random(secret[-n:])), most)
    if is_address and not _is_random(secret[-tail:].rpartition("@")[2]):
        tail = most
    return secret[: max(head, first)], secret[-tail:]


def long_spans(text: str, end: str, secret: str) -> Iterator[Span]:
    """Each place where text has one of a secret's ends, with as much of the rest as is there."""
    is_head, is_tail = secret.startswith(end), secret.endswith(end)
    for start in _positions(text, end):
        stop = start + len(end)
        if is_head:
            yield start, start + _shared(secret, text[start : start + len(secret)])
        if is_tail:
            shared = _shared(secret[::-1], text[max(0, stop - len(secret)) : stop][::-1])
            # The space in "Scheme token" is not the one in "it said token".
            yield stop - len(secret[-shared:].lstrip()), stop


def short_spans(text: str, secret: str) -> Iterator[Span]:
    """Each place where a short secret is a whole word, so that "test" leaves "pytest" alone."""
    anywhere = len(secret) >= 8 and not secret.isdigit() and _is_random(secret)
    for start in _positions(text, secret):
        stop = start + len(secret)
        if anywhere or (_WORD_START.match(text, start) and _WORD_END.match(text, stop)):
            yield start, stop


def cut_spans(text: str, secrets: Iterable[str]) -> Iterator[Span]:
    """What is left of a secret beside an ellipsis. Validators shorten the values they quote."""
    places = [at for ellipsis in _ELLIPSES for at in _positions(text, ellipsis)]
    near = "\n".join({text[max(0, at - 40) : at + 40] for at in places})
    near = min(near, text, key=len)
    for secret in secrets:
        if (
            secret[:SHORTEST] in near
            and (head := secret[: _public_length(secret) + SHORTEST]) in near
        ):
            spans = long_spans(text, head, secret)
            yield from (span for span in spans if text.startswith(_ELLIPSES, span[1]))
        # A shorter end is what services show on purpose, to tell one key from another.
        if (tail := secret[-8:]) in near:
            spans = long_spans(text, tail, secret)
            yield from (span for span in spans if text.endswith(_ELLIPSES, 0, span[0]))


def _positions(text: str, needle: str) -> Iterator[int]:
    start = text.find(needle)
    while start >= 0:
        yield start
        start = text.find(needle, start + len(needle))


def _shared(secret: str, text: str) -> int:
    return len(secret if text == secret else commonprefix([secret, text]))  # noqa: RUF071


def _public_length(secret: str) -> int:
    return match.end() if (match := _PUBLIC_START.match(secret)) else 0


def _is_random(text: str) -> bool:
    return len(set(text)) >= 6 and not reads_as_words(text)
