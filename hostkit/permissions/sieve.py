"""Picks out the few strings in a call that are worth resolving as paths.

Resolving a string takes tens of microseconds, and most strings are not paths. A string can lead to
a file of interest only if it spells part of that file's name, uses syntax that a tool may expand,
or passes through a link. A `Sieve` tests for these three, and leaves the verdict to its caller.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec

from hostkit.permissions.paths import (
    END_OF_NAME,
    LONGEST_NAME,
    LONGEST_PATH,
    QUOTES,
    document_start,
    exists,
    folded,
    is_link,
)
from hostkit.tools.result import to_json

# What `paths.possible_files` expands or rewrites. On Windows a colon follows a drive's letter.
_SYNTAX = ("~", "$home", "$pwd", "${", "file:/", "::$", "\0", ":" if os.name == "nt" else "\\")
# From this many strings, or bytes of JSON, it is faster to list a folder and search all at once.
_MANY_STRINGS = 24
_MANY_BYTES = 400
# Each link in a base folder costs a search, so with more than this each string is looked up.
_MAX_LINKS = 32
# Separates strings that are searched together. JSON allows it unescaped, and text rarely has it.
_GAP = "\x7f"
_QUOTE_TO_GAP = bytes.maketrans(b'"', _GAP.encode())
# A name may be followed by padding, by what Windows ignores, or by a wildcard.
_NAME_ENDS = rf"""(?=[\s'".]*+(?:[/:*?\[{{{_GAP}]|\Z))"""
# The first name of each string that has a slash, in reversed text: slashes are rarer than gaps.
_REVERSED_HEAD = re.compile(f"/(?:[^/{_GAP}]*+/)*+([^/{_GAP}]*+)")


class Sieve:
    """Selects the strings that hold one of `clues`, or might lead from `bases` to anywhere.

    `clues` are `folded`, and may end in `END_OF_NAME`. An empty one is in every string.
    """

    def __init__(self, clues: Iterable[str], bases: Sequence[str]) -> None:
        self._bases = [base.rstrip(os.sep) + os.sep for base in bases]
        self._patterns = _patterns({*clues, *_SYNTAX})
        self._has_clue = re.compile("|".join(self._patterns.values())).search

    def selects(self, text: str) -> bool:
        """Whether one string is worth resolving."""
        if len(text) > LONGEST_NAME:
            return self._selects_long(text)
        has_clue = self._has_clue(text.lower() if text.isascii() else folded(text))
        return has_clue is not None or self._meets_link(text)

    def select(self, texts: Collection[str]) -> list[str]:
        """Those of the strings that are worth resolving."""
        joined = _GAP.join(["", *texts, ""])
        if len(texts) >= _MANY_STRINGS:
            if joined.count(_GAP) == len(texts) + 1 and (hits := self._hits(joined)) is not None:
                texts = [text for number, text in enumerate(texts, 1) if number in hits]
        elif len(joined) <= LONGEST_NAME and not self._has_clue(folded(joined)):
            return [*filter(self._meets_link, texts)]
        return [*filter(self.selects, texts)]

    def select_inside(self, data: Any, *, keys: bool, within: bytes = b"") -> list[str]:
        """The strings in JSON data that are worth resolving, each once.

        `within` is JSON text that holds the data. If nothing in it is selected, that is the answer.
        """
        if type(data) is str:
            return [data] if self.selects(data) else []
        encoded = within or to_json(data)
        if len(encoded) >= _MANY_BYTES and _GAP.encode() not in encoded:
            joined = _with_gaps_for_quotes(encoded)
            if (hits := self._hits(joined)) is not None:
                found = filter(self.selects, _json_strings(joined, hits, keys=keys))
                if within:
                    return self.select_inside(data, keys=keys) if list(islice(found, 1)) else []
                return list(found)
        return self.select(dict.fromkeys(strings(data, keys=keys)))

    def _selects_long(self, text: str) -> bool:
        start = document_start(text)
        if len(start or text) > LONGEST_PATH or "" in self._patterns:
            return True
        # A document that starts with one impossible name cannot be any file of interest.
        is_one_name = start and "/" not in start and "\\" not in start and "\0" not in start
        if not is_one_name and self._has_clue(folded(start or text)):
            return True
        return self._meets_link(start or text, or_exists=bool(start))

    def _meets_link(self, text: str, or_exists: bool = False) -> bool:
        if (tidy := text.strip().strip(QUOTES)) != text and self._meets_link(tidy, or_exists):
            return True
        head, slash, _ = text.partition("/")
        for base in self._bases:
            if slash and not head and text.startswith(base):
                return _has_link(base, text[len(base) :], or_exists)
            if (
                0 < len(head) <= LONGEST_NAME
                and exists(base + head)
                and _has_link(base, text, or_exists)
            ):
                return True
        return bool(slash) and not head and _has_link(os.sep, text, or_exists)

    def _hits(self, joined: str) -> set[int] | None:
        """The numbers of the pieces between gaps that `selects` might want. None if any might."""
        words = None if "" in self._patterns else self._links(limit=len(joined) // 8)
        if words is None:
            return None
        if "/" in joined:
            heads = (head[::-1] for head in set(_REVERSED_HEAD.findall(joined[::-1])))
            words += (folded(f"{_GAP}{head}/") for head in heads if self._leads_on(head))
        text = folded(joined)
        patterns = [pattern for start, pattern in self._patterns.items() if start[0] in text]
        patterns += map(re.escape, words)
        hits, piece, start = set(), 0, 0
        for end in sorted(end for pattern in patterns for end in _ends(pattern, text)):
            piece, start = piece + text.count(_GAP, start, end), end
            hits.add(piece)
        return hits

    def _leads_on(self, head: str) -> bool:
        """Whether a path that starts with this name might meet a link further on."""
        names = {head, head.lstrip().lstrip(QUOTES)}
        return any(exists(base + name) for base in self._bases for name in names)

    def _links(self, limit: int) -> list[str] | None:
        """The names of the links in the base folders. None if listing them would not help."""
        entries: list[os.DirEntry[str]] = []
        try:
            for base in self._bases:
                with os.scandir(base) as found:
                    entries += islice(found, limit)
        except OSError:
            return None
        # A listing does not tell a junction from a plain folder.
        links = [e for e in entries if e.is_symlink() or (os.name == "nt" and is_link(e.path))]
        too_many = len(entries) >= limit or len(links) > _MAX_LINKS
        return None if too_many else [folded(link.name) for link in links]


def _patterns(clues: set[str]) -> dict[str, str]:
    """Regular expressions that find the clues, by the text with which each starts.

    The regex engine scans quickly only for a fixed start. So clues that share a punctuation mark
    share one pattern, which finds the mark first and then looks around it.
    """
    groups = defaultdict(list, {".": [r"\./"]})  # A step up, `../`, may lead back to a link.
    for clue in sorted(clues):
        word = clue.removesuffix(END_OF_NAME)
        if not word:
            return {"": ""}
        mark = next((mark for mark in "._/$" if mark in word), word)
        before, _, after = word.rpartition(mark)
        behind = f"(?<={re.escape(word)})" if before else ""
        groups[mark].append(re.escape(after) + behind + (_NAME_ENDS if word != clue else ""))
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
        if (position := text.find(_GAP, hit.end())) < 0:
            break


def _has_link(folder: str, path: str, or_exists: bool) -> bool:
    """Whether a link lies on the way. With `or_exists`, a path that exists counts too."""
    for name in path.split("/"):
        if name and name != ".":
            if (linked := is_link(folder + name)) is not False:
                return bool(linked)
            folder += name + os.sep
    return or_exists


def _with_gaps_for_quotes(encoded: bytes) -> str:
    """JSON text with its escapes decoded, and a gap where each string starts and ends."""
    if b"\\" not in encoded:
        return encoded.translate(_QUOTE_TO_GAP).decode()
    encoded = encoded.replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
    return msgspec.json.decode(b'"%b"' % encoded.translate(_QUOTE_TO_GAP), type=str)


def _json_strings(joined: str, numbers: set[int], *, keys: bool) -> Iterable[str]:
    """Odd pieces are strings and even ones lie between them, so a key is followed by a colon."""
    pieces = joined.split(_GAP, max(numbers) + 2) if numbers else []
    found = (n for n in sorted(numbers) if n % 2 and (keys or pieces[n + 1][:1] != ":"))
    return dict.fromkeys(pieces[number] for number in found)


def strings(data: Any, *, keys: bool = False) -> list[str]:
    """Every string in JSON-like data, at any depth."""
    found, pending = [], [data]
    for item in pending:
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, dict):
            pending += item.values()
            pending += item if keys else ()
        elif isinstance(item, (list, tuple)):
            pending += item
    return found
