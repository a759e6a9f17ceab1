"""Splitting what a user typed after `/name` into words."""

import re

# An escaped quote or space, or a quoted phrase. Unlike in a shell, any other backslash and an
# apostrophe within a word are plain text, so that `C:\notes` and `don't` arrive whole.
_QUOTED = re.compile(r"""\\(["' ])|"((?:\\"|[^"])*)"|(?<!\w)'([^']*+)'""")
_WORD = re.compile(rf"(?:{_QUOTED.pattern}|\S)+")


def split_words(text: str, at_most: int | None = None) -> list[str]:
    """The words, without their quotes. If there are too many, the last is the rest as typed."""
    found = list(_WORD.finditer(text))
    words = [_QUOTED.sub(_unquote, word[0]) for word in found]
    if at_most and len(words) > at_most:
        words[at_most - 1 :] = [text[found[at_most - 1].start() :].rstrip()]
    return words


def _unquote(found: re.Match[str]) -> str:
    escaped, double, single = found.groups("")
    return escaped + double.replace('\\"', '"') + single
