"""The default guard: it notices a call that carries a secret or points at a guarded file."""

# ruff: noqa: PTH119

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from hostkit.config.config import Config
from hostkit.config.secrets import Secrets
from hostkit.permissions import expansion
from hostkit.permissions.folders import BaseFolder
from hostkit.permissions.guarded_files import GuardedFiles
from hostkit.permissions.parameters import is_path_argument
from hostkit.permissions.paths import exists, folded, places, possible_files
from hostkit.permissions.shell.mentions import mentions, words
from hostkit.permissions.sieve import Sieve, strings
from hostkit.permissions.values import NO_TEXT, Site, suspect_words
from hostkit.runtime.scanner import Scanner
from hostkit.tools.call import ToolCall

# How many wildcards of one command are looked up on disk. Each costs the listing of a folder.
MAX_WILDCARDS = 200

_MANY_ROWS = 50
_LONG_TEXT = 2000
_SPACE = re.compile(r"\s")
_may_expand = Scanner("*?[{").may_find
# Arguments that hold words to look for or to show, and those that hold a file's content.
_PHRASE_ARGUMENT = re.compile(
    r"(?:search_?)?(?:q|query|regex|pattern|term|keywords?|title|subject)"
)
_CONTENT_ARGUMENT = re.compile("content|text|str|line|edit|old|new|pattern", re.IGNORECASE)
_IGNORE_FILE = re.compile(r"(?:\.\w*ignore|\.git[/\\]info[/\\]exclude)\Z")
_DOTTED_KEY = re.compile(r"(?!(?:master|private|server|client|secret|tls)\.key)[^/*]+\.key")


class GuardFinding(NamedTuple):
    """Why the guard asks. If it is about a file, `mention` is the text that points at it."""

    reason: str
    argument: str
    mention: str = ""
    file: str | None = None


class Guard:
    """Examines the arguments of calls for one host."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._sieve = lru_cache(maxsize=256)(self._make_sieve)

    def findings(
        self, call: ToolCall, site: Site, secrets: Secrets, encoded: str
    ) -> list[GuardFinding]:
        """`secrets` are the caller's. `encoded` is JSON with the arguments and their defaults."""
        schema, has_secret = call.tool.schema, secrets.found_in(encoded)
        if not (has_secret or _may_hold_text(call.arguments) or schema.default_texts):
            return []
        sieve = self._sieve(site.look())
        # One search clears many strings at once. A few long ones are cleared sooner one by one.
        at_once = len(encoded) < _LONG_TEXT or {list, dict} & {*map(type, call.arguments.values())}
        if at_once and not (has_secret or site.commands) and sieve.rules_out_json(encoded):
            return []
        arguments = schema.with_defaults(call.arguments) if schema.default_texts else call.arguments
        found = list(_secrets_in(arguments, secrets)) if has_secret else []
        for argument, value in arguments.items():
            if type(value) in NO_TEXT:
                continue
            if site.commands and site.holds_command(argument):
                lines = [value] if type(value) is str else dict.fromkeys(strings(value, keys=True))
                for command in lines:
                    found += self._in_command(argument, command, site, sieve)
            elif type(value) is not str:
                # Many rows are most of the call, so its JSON saves encoding them again.
                within = encoded if len(value) >= _MANY_ROWS else ""
                for inner in sieve.select_inside(value, keys=True, within=within):
                    found += self._in_text(argument, inner, site, arguments)
            elif sieve.selects(value):
                found += self._in_text(argument, value, site, arguments)
        return found

    @cached_property
    def _files(self) -> GuardedFiles:
        return GuardedFiles(self._config)

    def _make_sieve(self, bases: tuple[BaseFolder, ...]) -> Sieve:
        starts = [place for base in bases for place in places(base.path)]
        return Sieve(self._files.clues(starts), bases)

    def _in_text(
        self, argument: str, text: str, site: Site, arguments: Mapping[str, Any]
    ) -> Iterator[GuardFinding]:
        for path in (text, *expansion.guesses(text)) if expansion.expands(text) else (text,):
            for finding in self._at(argument, text, path, site):
                if not _only_spells_the_name(finding, arguments):
                    yield finding

    def _in_command(
        self, argument: str, command: str, site: Site, sieve: Sieve
    ) -> list[GuardFinding]:
        found: list[GuardFinding] = []
        for word in suspect_words(command, sieve):
            found += self._at(argument, word, word, site)
        if _may_expand(command):
            found += self._in_wildcards(argument, command, site, sieve)
        if not found:
            return found
        # Telling a command's text from its operands is slow, so it waits for a word that matters.
        from hostkit.permissions.shell.prose import attributes

        named, code = set(mentions(command)), attributes(command)
        return [
            finding
            for finding in found
            if finding.mention in named
            and (finding.mention not in code or exists(finding.file or ""))
        ]

    def _in_wildcards(
        self, argument: str, command: str, site: Site, sieve: Sieve
    ) -> Iterator[GuardFinding]:
        patterns = filter(expansion.expands, filter(_may_expand, words(command)))
        for number, word in enumerate(patterns):
            paths = set(expansion.guesses(word))
            if number < MAX_WILDCARDS and expansion.picks_files(word, command):
                paths.update(expansion.existing(word, site.bases()))
            for path in sieve.select(sorted(paths)):
                yield from self._at(argument, word, path, site)

    def _at(self, argument: str, mention: str, path: str, site: Site) -> Iterator[GuardFinding]:
        """A finding for each guarded file that `path` may be."""
        bases = site.bases()
        surely_a_path = is_path_argument(argument) and "\n" not in path.strip()
        for file in sorted(possible_files(path, bases)) if path else ():
            kind = self._files.kind(folded(file if surely_a_path else _before_prose(file)))
            # `event.key` and `user.name.key` are far more often code than files.
            if not surely_a_path and _DOTTED_KEY.fullmatch(mention) and file.endswith(".key"):
                kind = kind if exists(file) else None
            if kind and not self._is_word_in_guarded_base(file, path, bases):
                yield GuardFinding(
                    f'"{argument}" points at {kind} ({file})', argument, mention, file
                )

    def _is_word_in_guarded_base(self, file: str, path: str, bases: tuple[str, ...]) -> bool:
        """Whether text that is no path seems guarded only because the tool's own folder is.

        A package's server, for one, runs inside hostkit's data folder.
        """
        starts = (place for base in bases for place in places(base))
        return (
            any(folded(file).startswith(start) and self._files.kind(start[:-1]) for start in starts)
            and not (exists(file) or self._files.kind(folded(os.sep + os.path.basename(file))))
            and ("/" not in path or "://" in path or path.split() != [path])
        )


def _may_hold_text(arguments: Mapping[str, Any]) -> bool:
    for value in arguments.values():  # noqa: SIM110 (a generator would cost each call more)
        if type(value) not in NO_TEXT:
            return True
    return False


def _secrets_in(arguments: Mapping[str, Any], secrets: Secrets) -> Iterator[GuardFinding]:
    for argument, value in arguments.items():
        if any(map(secrets.found_in, strings({argument: value}, keys=True))):
            yield GuardFinding(f'"{argument}" carries a known secret', argument)


def _before_prose(file: str) -> str:
    """Cut a reading at a name that has a space and does not exist, as that starts a sentence."""
    end = 0
    while space := _SPACE.search(file, end):
        end = (file + os.sep).find(os.sep, space.start())
        if not exists(file[:end]):
            return file[: file.rfind(os.sep, 0, space.start())]
    return file


def _only_spells_the_name(finding: GuardFinding, arguments: Mapping[str, Any]) -> bool:
    """Whether a guarded name is a line for an ignore file, a word to search for, or a title."""
    _, argument, text, file = finding
    if is_path_argument(argument) or not file:
        return False
    if _CONTENT_ARGUMENT.search(argument) and any(
        is_path_argument(name) and isinstance(value, str) and _IGNORE_FILE.search(value)
        for name, value in arguments.items()
    ):
        return True
    is_name = "/" not in text and "*" not in text and os.path.basename(file) in text
    return is_name and bool(_PHRASE_ARGUMENT.fullmatch(argument.lower()))
