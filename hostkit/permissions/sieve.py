"""Picks out the few strings in a call that are worth resolving as paths.

Resolving a string takes tens of microseconds, and most strings are not paths. A string can lead to
a file of interest only if it spells part of that file's name, uses syntax that a tool may expand,
or passes through a link. A `Sieve` tests for these three, and leaves the verdict to its caller.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from operator import methodcaller
from typing import Any

import msgspec

from hostkit.permissions.clues import GAP, Clues
from hostkit.permissions.folders import BaseFolder, listed
from hostkit.permissions.paths import (
    LONGEST_NAME,
    LONGEST_PATH,
    QUOTES,
    document_start,
    exists,
    folded,
    is_link,
    working_folder,
)
from hostkit.tools.result import to_json

# What `paths.possible_files` expands or rewrites. On Windows a colon follows a drive's letter.
_SYNTAX: tuple[str, ...] = ("~", "$home", "$pwd", "${", "file:/", "::$", "\0")
_SYNTAX += (":", "%") if os.name == "nt" else ("\\",)
_STEP_UP = "../"  # It may lead back to a link.
# From this many strings, or bytes of JSON, it is faster to list a folder and search all at once.
_MANY_STRINGS = 24
_MANY_BYTES = 400
# Line breaks and tabs can only lie between JSON's values, and no string may hold them unescaped.
_QUOTE_TO_GAP = bytes.maketrans(b'"\n\r\t', f"{GAP}   ".encode())
_BACKSLASH = ord("\\")
_split_at_quotes = methodcaller("split", '"')
# The first name of each string that has a slash, in reversed text: slashes are rarer than gaps.
_REVERSED_HEAD = re.compile(f"/(?:[^/{GAP}]*+/)*+([^/{GAP}]*+)")


class Sieve:
    """Selects the strings that hold one of `clues`, or might lead from `bases` to anywhere."""

    def __init__(self, clues: Iterable[str], bases: Sequence[BaseFolder]) -> None:
        self._bases = bases
        self._knows_links = all(base.links is not None for base in bases)
        links = (link for base in bases for link in base.links or ())
        self._clues = Clues({*clues, *_SYNTAX, *links, _STEP_UP})

    def rules_out(self, text: str, split: Callable[[str], Iterable[str]]) -> bool:
        """Whether one search shows that none of a text's parts would be selected."""
        if not self._knows_links or self._clues.may_find(folded(text)):
            return False
        for part in split(text) if "/" in text else ():
            if "/" in part and self._meets_link(part):
                return False
        return True

    def rules_out_json(self, text: str) -> bool:
        """The same for the strings in a JSON text. It gives up on escapes and on many paths."""
        if "\\" in text or (len(text) >= _MANY_BYTES and "/" in text):
            return False
        return self.rules_out(text, _split_at_quotes)

    def select(self, texts: Collection[str]) -> list[str]:
        """Those of the strings that are worth resolving."""
        joined = GAP.join(texts)
        if len(texts) >= _MANY_STRINGS:
            joined = f"{GAP}{joined}{GAP}"
            if joined.count(GAP) == len(texts) + 1 and (hits := self._hits(joined)) is not None:
                texts = [text for number, text in enumerate(texts, 1) if number in hits]
        elif len(joined) <= _MANY_BYTES and not self._has_clue(joined):
            return [*filter(self._meets_link, texts)]
        return [*filter(self.selects, texts)]

    def selects(self, text: str) -> bool:
        """Whether one string is worth resolving."""
        if len(text) > LONGEST_NAME:
            return self._selects_long(text)
        return self._has_clue(text) or self._meets_link(text)

    def select_inside(self, data: Any, *, keys: bool, within: str = "") -> list[str]:
        """The strings in JSON data that are worth resolving, each once.

        `within` is JSON text that holds the data. If nothing in it is selected, that is the answer.
        """
        if type(data) is str:
            return [data] if self.selects(data) else []
        encoded = within.encode() or to_json(data)
        if len(encoded) >= _MANY_BYTES and ord(GAP) not in encoded:
            joined = _with_gaps_for_quotes(encoded)
            if (hits := self._hits(joined)) is not None:
                found = filter(self.selects, _json_strings(joined, hits, keys=keys))
                if within:
                    return self.select_inside(data, keys=keys) if list(islice(found, 1)) else []
                return list(found)
        return self.select(dict.fromkeys(strings(data, keys=keys)))

    def _has_clue(self, text: str) -> bool:
        return self._clues.may_find(text := folded(text)) and bool(self._clues.search(text))

    def _selects_long(self, text: str) -> bool:
        if self._clues.in_any_text:
            return True
        if _is_one_name(text) and len(text.strip().strip(QUOTES).rstrip(". ")) > LONGEST_NAME:
            return False
        start = document_start(text)
        if len(start or text) > LONGEST_PATH:
            return True
        # A document that starts with one impossible name cannot be any file of interest.
        if not (start and _is_one_name(start)) and self._has_clue(start or text):
            return True
        return self._meets_link(start or text, or_exists=bool(start))

    def _meets_link(self, text: str, or_exists: bool = False) -> bool:
        """Whether a link that is no clue lies on the way. With `or_exists`, any file will do."""
        if self._knows_links and "/" not in text:
            return False
        if (tidy := text.strip().strip(QUOTES)) != text and self._meets_link(tidy, or_exists):
            return True
        text = text.replace(os.sep, "/")
        head, _, rest = text.partition("/")
        if not head:
            # The working folder is known by its real path, so it holds no link to look for.
            here = f"{working_folder()}/"
            start = here if text.startswith(here) else "/"
            return _has_link(start, text[len(start) :], or_exists)
        for base in self._bases:
            if base.links is None:
                # Most strings end here, and `exists` is quicker than `is_link` to say no.
                if exists(base.prefix + head) and _has_link(base.prefix, text, or_exists):
                    return True
            elif folded(head) in base.folders and _has_link(
                f"{base.prefix}{head}/", rest, or_exists
            ):
                return True
        return False

    def _hits(self, joined: str) -> set[int] | None:
        """The numbers of the pieces between gaps that `selects` might want. None if any might."""
        words: list[str] = []
        joined = joined.replace(os.sep, "/")
        for base in self._bases:
            links = listed(base, len(joined) // 8).links if base.links is None else base.links
            if links is None or self._clues.in_any_text:
                return None
            words += links if base.links is None else ()
        if "/" in joined:
            heads = (head[::-1] for head in set(_REVERSED_HEAD.findall(joined[::-1])))
            words += (folded(f"{GAP}{head}/") for head in heads if self._leads_on(head))
        return self._clues.pieces(folded(joined), words)

    def _leads_on(self, head: str) -> bool:
        """Whether a path that starts with this name might meet a link further on."""
        names = {head, head.lstrip().lstrip(QUOTES)}
        return any(exists(base.prefix + name) for base in self._bases for name in names)


def _is_one_name(text: str) -> bool:
    return "/" not in text and "\\" not in text and "\0" not in text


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
    if _BACKSLASH not in encoded:
        return encoded.translate(_QUOTE_TO_GAP).decode()
    encoded = encoded.replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
    return msgspec.json.decode(b'"%b"' % encoded.translate(_QUOTE_TO_GAP), type=str)


def _json_strings(joined: str, numbers: set[int], *, keys: bool) -> Iterable[str]:
    """Odd pieces are strings and even ones lie between them, so a key is followed by a colon."""
    pieces = joined.split(GAP, max(numbers) + 2) if numbers else []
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
