"""Searches text for many words at once, at close to the speed of searching it for one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

# At the end of a clue, this says that a file's name must end there.
END_OF_NAME = "\n"
# Separates strings that are searched together. JSON allows it unescaped, and text rarely has it.
GAP = "\x7f"

# A name may be followed by padding, by what Windows ignores, or by a wildcard.
_NAME_ENDS = rf"""(?=[\s'".]*+(?:[/:*?\[{{{GAP}]|\Z))"""
# In a command line, any other character may end a name.
_WORD_ENDS = "(?![a-z0-9])"


class Clues:
    """Words that a path must spell to be of interest. They, and the text, are in lower case."""

    def __init__(self, clues: set[str]) -> None:
        self._patterns = _patterns(clues, _NAME_ENDS)
        self.in_any_text = "" in self._patterns
        self.search = re.compile("|".join(_patterns(clues, _WORD_ENDS).values())).search

    def pieces(self, text: str, more: Iterable[str]) -> set[int]:
        """The numbers of the pieces between gaps that hold a clue, or one of `more` words."""
        patterns = [pattern for start, pattern in self._patterns.items() if start[:1] in text]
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
    groups = defaultdict(list, {".": [r"\./"]})  # A step up, `../`, may lead back to a link.
    for clue in sorted(clues):
        word = clue.removesuffix(END_OF_NAME)
        if not word:
            return {"": ""}
        mark = next((mark for mark in "._/$" if mark in word), word)
        before, _, after = word.rpartition(mark)
        behind = f"(?<={re.escape(word)})" if before else ""
        groups[mark].append(re.escape(after) + behind + (ending if word != clue else ""))
    return {mark: re.escape(mark) + _any_of(rests) for mark, rests in groups.items()}


def _any_of(patterns: list[str]) -> str:
    """An alternation that is grouped by first letter, so that the engine tries few branches."""
    by_letter = defaultdict(list)
    for pattern in patterns:
        letter = pattern[:1] if pattern[:1].isalnum() else ""
        by_letter[letter].append(pattern[len(letter) :])
    branches = (f"{letter}(?:{'|'.join(rests)})" for letter, rests in by_letter.items())
    return f"(?:{'|'.join(branches)})"


def _ends(pattern: str, text: str) -> Iterator[int]:
    """Where the first match ends in each piece between gaps."""
    search, position = re.compile(pattern).search, 0
    while hit := search(text, position):
        yield hit.end()
        if (position := text.find(GAP, hit.end())) < 0:
            break
