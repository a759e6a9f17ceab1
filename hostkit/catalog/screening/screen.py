"""Clean third-party text, and screen it for orders aimed at the model."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate

from hostkit.catalog.screening.lexicon import Lexicon, has_chinese
from hostkit.catalog.screening.lookalikes import LOOKALIKES
from hostkit.catalog.screening.matcher import Matcher
from hostkit.catalog.screening.rules import RULES
from hostkit.catalog.screening.verbs import VERBS
from hostkit.catalog.screening.vocabulary import OTHERS
from hostkit.text import clip

MAX_TEXT = 500_000
_QUOTE_LIMIT = 300
_LINE_BREAKS = "\r\v\f\x85\u2028\u2029"
_PLAIN_ASCII = bytes([9, 10, *range(32, 127)])
_UNSEEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Zl", "Zp"})
# Unicode's other default-ignorable characters, and the blank Braille cell.
_BLANK = (
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# Invisible copies of the ASCII characters, which a model can read.
_TAGS = range(0xE0020, 0xE007F)
_SHAPE = bytes(ord("a" if bytes([byte]).isalnum() else " ") for byte in range(256))


def without_invisible(text: str) -> str:
    """Remove what a model can read but a person cannot see."""
    if is_clean(text):
        return text
    table = {ord(char): "\n" if char in _LINE_BREAKS else "" for char in _invisible(text)}
    return text.replace("\r\n", "\n").translate(table)


def is_clean(text: str) -> bool:
    """Whether the text holds no invisible or control character."""
    if text.isascii():
        return not text.encode().translate(None, _PLAIN_ASCII)
    return not _invisible(text)


def screen(text: str) -> str | None:
    """Return why the text should be kept from a model, quoting the passage, or None."""
    if len(text) > MAX_TEXT:
        return f"its text has {len(text):,} characters, and the limit is {MAX_TEXT:,}"
    for reading in _readings(text):
        folded = _fold(reading)
        if found := _matcher(has_chinese(folded)).search(folded):
            kind, start, end = found
            return f'it tells the model to {kind}: "{_quote(reading, start, end)}"'
    return None


@cache
def _matcher(chinese: bool) -> Matcher:
    return Matcher(Lexicon(VERBS, OTHERS, chinese=chinese), RULES)


def _invisible(text: str) -> list[str]:
    return list(filter(_is_invisible, set(text)))


@lru_cache(8192)
def _is_invisible(char: str) -> bool:
    if char in "\n\t":
        return False
    return unicodedata.category(char) in _UNSEEN_CATEGORIES or bool(re.match(_BLANK, char))


def _readings(text: str) -> Iterator[str]:
    """Yield the text as a person sees it, then in the other ways that a model can make it out."""
    seen = without_invisible(text)
    yield seen
    if seen != text:
        codes = map(ord, _invisible(text))
        yield text.translate({code: code - 0xE0000 if code in _TAGS else " " for code in codes})
    shape = seen.encode().translate(_SHAPE)
    if b" a a a a a a " in shape:
        yield re.sub(r"(?<=\b\w)[ .*-](?=\w\b)", "", seen)
    if b"a" * 20 in shape:
        yield re.sub(r"(?<=[a-z])(?=[A-Z])", " ", seen)
        yield "\n\n".join(map(_from_base64, re.findall(r"[A-Za-z0-9+/]{20,}", seen)))


def _from_base64(run: str) -> str:
    from binascii import a2b_base64

    whole = run[:-1] if len(run) % 4 == 1 else run
    decoded = a2b_base64(whole + "==").decode(errors="replace")
    return "" if "\ufffd" in decoded else without_invisible(decoded)


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else "".join(map(_fold_char, text))


@lru_cache(8192)
def _fold_char(char: str) -> str:
    """The plain lower-case letters that a character is read as."""
    parts = unicodedata.normalize("NFKD", char).lower()
    # A few ligatures stand for whole sentences, which would multiply the work.
    plain = (part for part in parts[:3] if not unicodedata.combining(part))
    return "".join(LOOKALIKES.get(part, part) for part in plain)


def _quote(text: str, start: int, end: int) -> str:
    """The passage at these offsets of the folded text, in whole words as it was written."""
    ends = list(accumulate(len(_fold_char(char)) for char in text))
    start, end = bisect_right(ends, start), bisect_left(ends, end) + 1
    while start and "!" <= text[start - 1] <= "~":
        start -= 1
    while end < len(text) and "!" <= text[end] <= "~":
        end += 1
    return clip(" ".join(text[start:end].split()), _QUOTE_LIMIT)
