"""Find and remove the characters that a model can read but a person cannot see."""

import re
import unicodedata
from functools import lru_cache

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


def without_invisible(text: str) -> str:
    """Remove invisible and control characters, and turn every kind of line break into `\\n`."""
    if is_clean(text):
        return text
    table = {ord(char): "\n" if char in _LINE_BREAKS else "" for char in _invisible(text)}
    return text.replace("\r\n", "\n").translate(table)


def is_clean(text: str) -> bool:
    """Whether the text holds no invisible or control character."""
    if text.isascii():
        return not text.encode().translate(None, _PLAIN_ASCII)
    return not _invisible(text)


def spelled_out(text: str) -> str:
    """Replace tag characters by the letters they stand for, and other invisible ones by spaces."""
    codes = map(ord, _invisible(text))
    return text.translate({code: code - 0xE0000 if code in _TAGS else " " for code in codes})


def _invisible(text: str) -> list[str]:
    return list(filter(_is_invisible, set(text)))


@lru_cache(8192)
def _is_invisible(char: str) -> bool:
    if char in "\n\t":
        return False
    return unicodedata.category(char) in _UNSEEN_CATEGORIES or bool(re.match(_BLANK, char))
