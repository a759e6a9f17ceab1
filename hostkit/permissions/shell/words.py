"""One shell word: its text without quotes, and whether that is what the program will get."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple


class Word(NamedTuple):
    """One word of a command, with its quotes removed.

    It is `known` if the program gets exactly `text`. Otherwise it expands to any number of words
    when the command runs. It is a `glob` if its only expansions are `*` and `?`.
    """

    text: str
    known: bool = True
    glob: bool = False

    def could_be(self, literal: str) -> bool:
        """Whether the program might get `literal` in place of this word."""
        if self.glob:
            return fnmatchcase(literal, self.text)
        return not self.known or literal == self.text


Words = tuple[Word, ...]

# The expansions that we accept. Others can run code: `${a[$(x)]}`, `${a@P}`, `$((a))`.
_VARIABLE = r"\$(?:\w+|[@*\#?$!-]|\{\w+(?:(?::?[-+?]|%%?|\#\#?)[\w./*-]*)?\})"
# A `$` in double quotes that expands nothing, as at the end of a regular expression.
_PLAIN_DOLLAR = r'\$(?=[ "|)/])'
_PART = re.compile(
    rf"""
      (?P<bare>[^ \t\n'"\\$`;&|<>()]+)
    | \\(?P<escaped>[^\n])
    | '(?P<single>[^']*)'
    | "(?P<double>(?:[^"\\$`]|\\.|{_VARIABLE}|{_PLAIN_DOLLAR})*+)"
    | \$'(?P<ansi>(?:[^'\\]|\\[^'])*+)'  # `\'` ends the quote in sh, but not in bash
    | (?P<variable>{_VARIABLE}|\$\Z)
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_EXPANDS = re.compile(r"[*?\[{}]|~[-+\d]")
_ESCAPE = re.compile(r'\\(?:\n|([$`"\\]))')


def read_word(source: str) -> Word | None:
    """The word, or None unless `source` is exactly one word of a kind that we understand."""
    parts: list[Word] = []
    position = 0
    while match := _PART.match(source, position):
        kind = str(match.lastgroup)
        parts.append(_unquote(kind, match[kind]))
        position = match.end()
    if position < len(source) or source.startswith("#"):
        return None
    text, known = "".join(part.text for part in parts), all(part.known for part in parts)
    return Word(text, known, glob=not known and not re.search(r"[$\[{}~]", source))


def _unquote(kind: str, text: str) -> Word:
    match kind:
        case "bare":
            return Word(text, not _EXPANDS.search(text.replace("{}", "")))
        case "double":
            return Word(_ESCAPE.sub(r"\1", text), not re.search(_VARIABLE, _ESCAPE.sub("", text)))
        case "ansi":
            return Word(re.sub(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3})", _byte, text), "\\" not in text)
        case _:
            return Word(text, kind != "variable")


def _byte(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16) if code[0] == "x" else int(code, 8))


def rough_commands(source: str) -> list[Words]:
    """A guess at the commands in text that cannot be parsed. Only deny and ask rules use it."""
    text = re.sub(r"""\\\n|['"\\]""", "", source)
    lines = (re.findall(r"[^\s<>]+", line) for line in re.split(r"[;&|()`\n]", text))
    return [tuple(map(Word, line)) for line in lines if line]
