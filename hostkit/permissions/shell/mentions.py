"""Finding the words of a command line, or of source code, that may name a file or a URL.

This needs no grammar, so it works on any language and imports no parser.
"""

import re

from hostkit.permissions.shell import MAX_CHARACTERS

_WORD = re.compile(r"""(?:[^\s;&|()<>`'"\\]++|\\.|'[^']*+'|"[^"]*+")++""")
_OPTION = re.compile(r" --?[A-Za-z0-9][A-Za-z0-9-]*+(?!\S)")
_PIECE = re.compile(r"[^\s;&|()<>`=,]++")
_SMALL_PIECE = re.compile(r"[^\s;&|()<>`=,:@]++")
_WINDOWS_PATH = re.compile(
    r"""(?<![^\s'"=(])(?:[A-Za-z]:|[.~]++|%\w++%|\$[\w:]++)\\[^\s'";&|)]++"""
)


def words(command: str) -> list[str]:
    """The text itself and every word in it, with quotes removed, cut up in each likely way."""
    found = [command]
    if len(command) > MAX_CHARACTERS:  # Repeated statements add no words.
        command = "\n".join(
            dict.fromkeys(command.replace(";", "\n").replace("&", "\n").split("\n"))
        )
    plain = unquoted(command)
    if plain != command:
        found += map(unquoted, dict.fromkeys(_WORD.findall(command)))
        found += _WINDOWS_PATH.findall(command) if "\\" in command else ()
    if len(plain) > MAX_CHARACTERS or "{" in plain:  # `{a,b}` must stay whole to be expanded.
        distinct = dict.fromkeys(plain.split())
        found += (word.rstrip(";") for word in distinct if "{" in word)
        plain = " ".join(distinct)
    if " -- " not in plain:  # Only after `--` is a word such as `-v` the name of a file.
        plain = _OPTION.sub("", plain)
    found += _PIECE.findall(plain)
    if ":" in plain or "@" in plain:
        found += _SMALL_PIECE.findall(plain)
    return list(dict.fromkeys(found))


def mentions(command: str) -> list[str]:
    """The `words`, without those in plain text such as a commit message."""
    from hostkit.permissions.shell.prose import without_text

    return words(command if len(command) > MAX_CHARACTERS else without_text(command))


def unquoted(text: str) -> str:
    """Text without quotes and backslashes."""
    return text.replace("'", "").replace('"', "").replace("\\", "")
