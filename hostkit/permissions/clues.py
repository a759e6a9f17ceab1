"""Searches text for many words at once, at close to the speed of searching it for one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from hostkit.runtime.scanner import Scanner

# At the end of a clue, this says that a file's name must end there.
END_OF_NAME = "\n"
# Separates strings that are searched together. JSON allows it unescaped, and text rarely has it.
GAP = "\x7f"

# A name may be followed by padding, by what Windows ignores, or by a wildcard.
_NAME_ENDS = rf"""(?=[\s'".]*+(?:[/:*?\[{{{GAP}]|\Z))"""
# In a command line, any other character may end a name.
_WORD_ENDS = "(?![a-z0-9])"


class Clues:
    """Words that a path must spell to be of interest. Give both words and texts `folded`."""

    def __init__(self, clues: set[str]) -> None:
        # Quicker than `search`, but blind to where a name ends.
        self.may_find = Scanner(clue.removesuffix(END_OF_NAME) for clue in clues).may_find
        self._patterns = _patterns(clues, _NAME_ENDS)
        self.in_any_text = "" in self._patterns
        self._clues = clues

    @cached_property
    def search(self) -> Callable[[str], object]:
        """Finds a clue in a text that may be a command line."""
        return re.compile("|".join(_patterns(self._clues, _WORD_ENDS).values())).search

    def pieces(self, text: str, more: Iterable[str]) -> set[int]:
        """The numbers of the pieces between gaps that hold a clue, or one of `more` words."""
        starts = self._patterns if self.may_find(text) else ()
        patterns = [self._patterns[start] for start in starts if start[:1] in text]
        patterns += map(re.escape, more)
        numbers, number, start = set(), 0, 0
        for end in sorted(end for pattern in patterns for end in _ends(pattern, text)):
            number, start = number + text.count(GAP, start, end), end
            numbers.add(number)
        return numbers


def _patterns(clues: set[str], ending: str) -> dict[str, str]:
    """Regular expressions that find the clues, by the text with which each starts.

    The regex engine scans quickly only for a fixed start. So clues that share a punctuation mark
    share one pattern, which finds the mark first and then looks around it. `ending` is the pattern
    for `END_OF_NAME`.
    """
    groups = defaultdict(list)
    for clue in sorted(clues):
        word = clue.removesuffix(END_OF_NAME)
        if not word:
            return {"": ""}
        mark = next((mark for mark in "._/$" if mark in word), word)
        before, _, after = word.rpartition(mark)
        behind = f"(?<={re.escape(word)})" if before else ""
        groups[mark].append(re.escape(after) + behind + (ending if word != clue else ""))
    return {mark: f"{re.escape(mark)}(?:{'|'.join(rests)})" for mark, rests in groups.items()}


def _ends(pattern: str, text: str) -> Iterator[int]:
    """Where the first match ends in each piece between gaps."""
    search, position = re.compile(pattern).search, 0
    while hit := search(text, position):
        yield hit.end()
        if (position := text.find(GAP, hit.end())) < 0:
            break
