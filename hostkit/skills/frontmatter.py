"""Finding the frontmatter of a Markdown file, and reading it even where it is not quite YAML."""

import codecs
import re
from contextlib import suppress
from textwrap import dedent
from typing import Any, NamedTuple

from attrs import frozen

from hostkit.errors import Level
from hostkit.runtime.safe_reading import Refused, decode, read_start
from hostkit.skills.yaml_text import Malformed, YamlReader

MAX_FRONTMATTER = 256 * 1024
_FIRST_READ = 2048
HIDING_KEY = "disable-model-invocation"
# Keys that are also accepted in another case or with underscores, and how serious that is.
_MISSPELT = {"name": Level.ERROR, "description": Level.ERROR}
_MISSPELT |= {HIDING_KEY: Level.WARNING, "user-invocable": Level.WARNING}

# What may stand before the frontmatter: a licence comment, the fence of a chat answer, a
# second BOM, more dashes, or a title.
_STRAY = (
    rb"\s|<!--.*?-->|`{3,}\w*|\xef\xbb\xbf|-(?=---)"
    rb"|(?:#[^\r\n]*+|---)(?=\s++---\s++(?:name|description):)"
)
_BEFORE = rb"(?P<before>(?:" + _STRAY + rb")*+)"
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?" + _BEFORE + rb"---[ \t]*[\r\n]", re.S)
_CLOSING = re.compile(rb"[\r\n](?:-{3,}+|\.\.\.)[ \t]*+[\r\n]")
_ENTRY = re.compile(r"""^["']?(\w[\w.-]*+)["']?[ \t]*+:(?!//)""", re.M)
_CUT_BY_COMMENT = re.compile(r"""\s*+(?!["'|>#]).*?\S[ \t]++#""", re.S)
_LATE_OPENING = re.compile(r"(?:[^`\n]*+\n){1,5}---\s++(?:name|description|argument-hint):")
_BLOCK_MARK = re.compile(r"[|>][-+\d]*\s")


class Deviation(NamedTuple):
    """A departure from the specification, or from what other clients accept.

    ERROR means that a rule is broken. Only a 1.0.0 package skips a skill for that.
    """

    level: Level
    text: str


@frozen
class Frontmatter:
    """The fields at the top of a file, and what is wrong with them."""

    fields: dict[str, Any]
    deviations: list[Deviation]


def read_frontmatter(path: str) -> Frontmatter:
    """Read a file's frontmatter, and as little as possible of what follows it."""
    data = read_start(path, _FIRST_READ)
    if len(data) == _FIRST_READ and not _is_closed(data):
        data = read_start(path, MAX_FRONTMATTER)
    deviations: list[Deviation] = []
    return Frontmatter(parse_fields(_header(data, deviations), deviations), deviations)


def body_of(data: bytes) -> str:
    """The text after the frontmatter."""
    _, closing = _fences(data)
    return _lines(data[closing.end() :]).strip()


def split_optional(data: bytes, deviations: list[Deviation]) -> tuple[str, str]:
    """The frontmatter's text and the body, of a file that need not have frontmatter."""
    text = _lines(data).strip()
    if opening := _OPENING.match(data):
        closing = _CLOSING.search(data + b"\n", opening.end() - 1)
        inside = _lines(data[opening.end() : closing.start() if closing else None])
        # Otherwise the dashes are Markdown's horizontal rules.
        if _entries(inside) or inside.strip()[:1] in ("", "{"):
            return _header(data, deviations), body_of(data)
    elif _LATE_OPENING.match(text):
        raise Refused("has text before its frontmatter. Remove what comes before `---`.")
    return "", text


def _lines(data: bytes) -> str:
    return decode(data).replace("\r\n", "\n").replace("\r", "\n")


def _header(data: bytes, deviations: list[Deviation]) -> str:
    opening, closing = _fences(data)
    # Blank lines stand in for what comes before, so that line numbers are the file's.
    header = b"\n" * data.count(b"\n", 0, opening.end()) + data[opening.end() : closing.start()]
    deviations += _encoding_deviations(data, opening, header)
    return _lines(header)


def _is_closed(data: bytes) -> bool:
    opening = _OPENING.match(data)
    return bool(opening and _CLOSING.search(data, opening.end() - 1))


def _fences(data: bytes) -> tuple[re.Match[bytes], re.Match[bytes]]:
    opening = _OPENING.match(data)
    if not opening:
        decode(data[:_FIRST_READ].partition(b"\n")[0])  # Another encoding is the likelier cause.
        raise Refused(
            "has no frontmatter. Start the file with `name` and `description` between two "
            "lines of `---`, and save it as UTF-8."
        )
    closing = _CLOSING.search(data + b"\n", opening.end() - 1)
    if not closing:
        raise Refused(
            f"the frontmatter does not end within {MAX_FRONTMATTER // 1024} KiB. "
            "Close it with a line of `---`."
        )
    return opening, closing


def _encoding_deviations(data: bytes, opening: re.Match[bytes], header: bytes) -> list[Deviation]:
    found = []
    if data.startswith(codecs.BOM_UTF8):
        text = "starts with a byte-order mark (BOM), which some clients refuse. Save it without."
        found.append(Deviation(Level.INFO, text))
    if b"\r" in header:
        text = "has CR or CRLF line endings, which some clients refuse. Save it with LF."
        found.append(Deviation(Level.INFO, text))
    if opening["before"]:
        text = "the frontmatter does not start on line 1. Remove what comes before `---`."
        found.append(Deviation(Level.ERROR if opening["before"].strip() else Level.WARNING, text))
    return found


def parse_fields(text: str, deviations: list[Deviation]) -> dict[str, Any]:
    """Parse frontmatter as YAML, or else key by key, adding what is wrong to `deviations`."""
    reader = YamlReader()
    try:
        fields = reader.read(text) or {}
        if not isinstance(fields, dict):
            raise Malformed("it is not a mapping of `key: value` lines")
    except Malformed as error:
        problem = (
            f"the frontmatter is not valid YAML ({error}). Put quotes around a value that holds "
            'a colon or starts with a symbol, as in description: "Tidy: merge and sort".'
        )
        deviations.append(Deviation(Level.ERROR, problem))
        fields = {key: _salvage(reader, value) for key, value in _entries(text).items()}
    for written in list(fields):
        key = written.lower().replace("_", "-")
        if key not in fields and (level := _MISSPELT.get(key)):
            deviations.append(Deviation(level, f"{written}: write this key as `{key}`."))
            fields[key] = fields.pop(written)
    for key in ("name", "description"):
        if isinstance(fields.get(key), list | dict):
            deviations.append(Deviation(Level.ERROR, f"{key}: is not text. Put it in quotes."))
            fields[key] = _as_written(_entries(text).get(key, ""))
    if isinstance(fields.get("argument-hint"), list | dict):  # `[file]` is meant as text.
        fields["argument-hint"] = _as_written(_entries(text).get("argument-hint", ""))
    if reader.uses_flow_style:
        problem = "uses flow-style YAML ([...] or {...}), which some clients refuse. Use blocks."
        deviations.append(Deviation(Level.INFO, problem))
    is_whole = "#" not in text or "#" in (fields.get("description") or "")
    if not is_whole and _CUT_BY_COMMENT.match(_entries(text).get("description", "")):
        problem = "description: YAML drops what follows ` #` as a comment. Put it in quotes."
        deviations.append(Deviation(Level.WARNING, problem))
    return fields


def _entries(text: str) -> dict[str, str]:
    """Each top-level key with the source text of its value."""
    _, *parts = _ENTRY.split(dedent(text))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _salvage(reader: YamlReader, source: str) -> Any:
    """One value from invalid frontmatter: parsed if it is valid alone, or else as written."""
    with suppress(Malformed):
        entry = reader.read(f"key: {source}".expandtabs(2))
        if len(entry) == 1:
            return entry["key"]
    return _as_written(source)


def _as_written(source: str) -> str:
    """A value's source as one line, without comment lines, outer quotes or a `|` or `>` mark."""
    lines = (line for line in source.splitlines() if not line.startswith("#"))
    text = " ".join(" ".join(lines).split())
    if mark := _BLOCK_MARK.match(text):
        return text[mark.end() :]
    return text[1:-1] if text[:1] in ("'", '"') and text.endswith(text[0]) else text
