"""Removing Unicode's tag characters, which a model reads as text and a person cannot see."""

import re

_TAGS = 0xE0000


def _flag(region: str) -> str:
    return "\U0001f3f4" + "".join(chr(_TAGS + ord(letter)) for letter in region) + "\U000e007f"


# Unicode recommends only these three flags. Any wider pattern could carry a message in pieces.
_FLAGS = "|".join(map(_flag, ("gbeng", "gbsct", "gbwls")))
_FLAG_OR_TAGS = re.compile(f"({_FLAGS})|[\U000e0000-\U000e007f]+")


def without_tags(text: str) -> str:
    """The text without tag characters, apart from the flags of England, Scotland and Wales."""
    # In UTF-8 each tag starts with this byte, and looking for it is far quicker than the pattern.
    if text.isascii() or 0xF3 not in text.encode(errors="surrogatepass"):
        return text
    return _FLAG_OR_TAGS.sub(r"\1", text)
