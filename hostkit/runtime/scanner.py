"""Tells in one quick pass that a text holds none of several words."""

import re
from collections.abc import Callable, Iterable

# A longer word is known by this many characters at its end.
_LONGEST = 32
# Compiling takes a millisecond or two and a megabyte, so it waits until this much has been read.
WORTH_COMPILING = 2000
_SURROGATE = re.compile("[\ud800-\udfff]")


class Scanner:
    """Looks for some dozens of words at once, in less time than `in` takes for one.

    The work is done by Rust's regex engine, which comes with the JSON Schema validator.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._search: Callable[[str], bool] | None = None if self.words else _never
        self._read = 0

    def may_find(self, text: str) -> bool:
        """True if one of the words is in the text, and rarely otherwise."""
        try:
            return (self._search or self._search_before_compiling)(text)
        except UnicodeEncodeError:  # The engine takes no lone surrogate, in a text or in a word.
            return True

    def _search_before_compiling(self, text: str) -> bool:
        self._read += len(text) + 1
        if self._read < WORTH_COMPILING:
            return any(word in text for word in self.words)
        from jsonschema_rs import Draft202012Validator, RegexOptions

        ends = {word[-_LONGEST:] for word in self.words if not _SURROGATE.search(word)}
        pattern = "|".join("".join(rf"\x{{{ord(c):x}}}" for c in end) for end in sorted(ends))
        validator = Draft202012Validator({"pattern": pattern}, pattern_options=RegexOptions())
        self._search = validator.is_valid
        return validator.is_valid(text)


def _never(text: str) -> bool:
    return False
