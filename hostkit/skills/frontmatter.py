"""Finding the frontmatter of a Markdown file, and reading it even where it is not quite YAML."""

import codecs
import json
import re
from contextlib import suppress
from textwrap import dedent
from typing import Any, NamedTuple

from hostkit.errors import Level
from hostkit.runtime.safe_reading import Refused, decode, decode_lines, read_start
from hostkit.skills.yaml_text import Malformed, YamlReader

MAX_FRONTMATTER = 256 * 1024
_FIRST_READ = 2048
_NESTED = (list, dict)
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
_BRACKETED_HINT = re.compile(r"^(argument-hint:[ \t]++)(\[.*\S)", re.M)
_EXAMPLE = re.compile(r"<example>(?:(?!</?example>).)*+</example>", re.S)
_BLOCK_MARK = re.compile(r"[|>][-+\d]*\s")


class Deviation(NamedTuple):
    """A departure from the specification, or from what other clients accept.

    ERROR means that a rule is broken. Only a 1.0.0 package skips a skill for that.
    """

    level: Level
    text: str


def read_fields(path: str, deviations: list[Deviation]) -> dict[str, Any]:
    """A skill's frontmatter, reading as little as possible of what follows it."""
    data = read_start(path, _FIRST_READ)
    if len(data) == _FIRST_READ and not _is_closed(data):
        data = read_start(path, MAX_FRONTMATTER)
    return _parse(_header(data, deviations), deviations)


def body_of(data: bytes) -> str:
    """The text after the frontmatter."""
    _, closing = _fences(data)
    return decode_lines(data[closing.end() :]).strip()


def split_prompt(data: bytes, deviations: list[Deviation]) -> tuple[dict[str, Any], str]:
    """The fields and the body of a command or an agent, which need not have frontmatter."""
    text = decode_lines(data).strip()
    if not (opening := _OPENING.match(data)):
        if _LATE_OPENING.match(text):
            raise Refused("has text before its frontmatter. Remove what comes before `---`.")
        return {}, text
    closing = _CLOSING.search(data + b"\n", opening.end() - 1)
    inside = decode_lines(data[opening.end() : closing.start() if closing else None])
    if not _entries(inside) and inside.strip()[:1] not in ("", "{"):
        return {}, text  # The dashes are Markdown's horizontal rules.
    # Two habits that are not YAML, but that Claude Code's own examples teach: a hint such as
    # `[file] [line]`, and a description whose <example> has unindented lines like `user: ...`.
    header = _header(data, deviations)
    header = _BRACKETED_HINT.sub(lambda hint: hint[1] + json.dumps(hint[2]), header)
    header = _EXAMPLE.sub(lambda example: re.sub(r"\n(?=\S)", "\n  ", example[0]), header)
    fields = _parse(header, deviations)
    return {_usual_spelling(key): value for key, value in fields.items()}, body_of(data)


def _usual_spelling(key: str) -> str:
    return key.lower().replace("_", "-")


def _header(data: bytes, deviations: list[Deviation]) -> str:
    """The text between the two lines of dashes."""
    opening, closing = _fences(data)
    # Blank lines stand in for what comes before, so that line numbers are the file's.
    header = b"\n" * data.count(b"\n", 0, opening.end()) + data[opening.end() : closing.start()]
    if data.startswith(codecs.BOM_UTF8):
        text = "starts with a byte-order mark (BOM), which some clients refuse. Save it without."
        deviations.append(Deviation(Level.INFO, text))
    if b"\r" in header:
        text = "has CR or CRLF line endings, which some clients refuse. Save it with LF."
        deviations.append(Deviation(Level.INFO, text))
    if opening["before"]:
        level = Level.ERROR if opening["before"].strip() else Level.WARNING
        text = "the frontmatter does not start on line 1. Remove what comes before `---`."
        deviations.append(Deviation(level, text))
    return decode_lines(header)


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


def _parse(text: str, deviations: list[Deviation]) -> dict[str, Any]:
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
        key = _usual_spelling(written)
        if key not in fields and (level := _MISSPELT.get(key)):
            deviations.append(Deviation(level, f"{written}: write this key as `{key}`."))
            fields[key] = fields.pop(written)
    for key in ("name", "description"):
        if isinstance(fields.get(key), _NESTED):
            deviations.append(Deviation(Level.ERROR, f"{key}: is not text. Put it in quotes."))
            fields[key] = _as_written(_entries(text).get(key, ""))
    if isinstance(fields.get("argument-hint"), _NESTED):  # `[file]` is meant as text.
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
