"""One spelling for a command's options, so that `-rf`, `-f -R` and `--force -r` compare equal."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

_OPTION = re.compile(r"-[A-Za-z0-9]+|--[a-z][\w-]*")
# These programs read `-name` as one option, and not as `-n -a -m -e`.
_WORD_OPTIONS = re.compile(
    r"find|java|go|gcc|g\+\+|clang|terraform|tofu|packer|vault|openssl|ffmpeg|magick|convert"
    r"|xcodebuild|sqlite3|pwsh|powershell|[a-z]+-item"
)
_FORCE = {"--force": "f"}
_RECURSIVE = {"--recursive": "r", "R": "r"}
# Other spellings of the options that deny rules are most often about, as the letters they equal.
_SYNONYMS = {
    **dict.fromkeys(("rm", "cp"), _FORCE | _RECURSIVE),
    **dict.fromkeys(("mv", "ln"), _FORCE),
    **{name: {"--recursive": "R"} for name in ("chmod", "chown", "chgrp")},
    **dict.fromkeys(("docker", "podman"), _FORCE | {"--all": "a", "--volumes": "v"}),
    "git": _FORCE | {"--delete": "d", "D": "df"},
    "kubectl": {"--all-namespaces": "A", "--namespace": "n"},
    "curl": {"--insecure": "k", "--request": "X", "--upload-file": "T", "--data": "d"},
    "sed": {"--in-place": "i"},
}


def is_option(word: str) -> bool:
    """Whether a word of a pattern is a plain option, with no wildcard and no value."""
    return bool(_OPTION.fullmatch(word))


def options_of(program: str, arguments: Iterable[str]) -> set[str]:
    """The options among a program's arguments: single letters, and whole words with dashes."""
    synonyms = _SYNONYMS.get(program, {})
    found: set[str] = set()
    for argument in takewhile(lambda word: word != "--", arguments):
        for option in _split(program, argument):
            found.update(synonyms.get(option) or [option])
    return found


def _split(program: str, argument: str) -> Iterator[str]:
    name = argument.partition("=")[0]
    if not is_option(name):
        return
    if _WORD_OPTIONS.fullmatch(program):
        yield "-" + name.lstrip("-").lower()
    elif name.startswith("--"):
        yield name
    else:
        yield from name[1:]
