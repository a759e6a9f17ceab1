"""Matching commands against a rule's pattern, such as `git status *`."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from hostkit.permissions.shell.options import is_option, options_of
from hostkit.permissions.shell.script import MAX_OPTIONS, WRAPPERS, Script, ShellCommand, program
from hostkit.permissions.shell.words import Word, Words, rough_commands
from hostkit.permissions.wildcards import (
    Test,
    cautious_glob,
    glob,
    has_wildcard,
    matches_sequence,
    past_gaps,
)
from hostkit.text import clip

# How many words are read of a command that an unknown program might start.
_GUESSED_WORDS = 256


class CommandPattern:
    """The `command` of a rule. A lone `*` is any number of words; any other stays in its word.

    An allow rule must match strictly (`allows`), and a deny or ask rule loosely (`catches`).
    """

    def __init__(self, pattern: str) -> None:
        words = shlex.split(pattern)
        if not words or re.search(r"[;&|<>()`\n]", re.sub(r"""\\.|'.*?'|".*?\"""", "", pattern)):
            raise ValueError("write one command, without operators or redirects, in each rule")
        if "=" in words[0]:
            raise ValueError("start with the program: a rule cannot match a variable assignment")
        self.words = words
        # How many words it spells out before its first wildcard.
        self.spelled = len(list(takewhile(lambda word: not has_wildcard(word), words)))
        self._strict = [None if word == "*" else _strict_word(word) for word in words]
        name = program(Word(words[0]))
        self._is_program = glob(name)
        self._as_written = _LoosePattern([name, *words[1:]])
        self._options = options_of(name, words[1:])
        self._operands = _LoosePattern([name, *(w for w in words[1:] if not is_option(w))])

    def allows(self, words: Words) -> bool:
        """Whether a command matches word for word."""
        return matches_sequence(self._strict, words)

    def catches(self, script: Script, *, expanding: bool = False) -> bool:
        """Whether a script runs this command, however it spells the program and the options.

        With `expanding`, a word such as `$FLAGS` counts as whatever would make the rule match.
        """
        return any(self._catches(words, expanding=expanding) for words in script.seen)

    def is_argument_in(self, script: Script) -> bool:
        """Whether the script hands this command's words to a program that may be a wrapper."""
        guesses = (inner for words in script.unknown for inner in self._inside(words))
        return any(map(self._catches, guesses))

    def _catches(self, words: Words, *, expanding: bool = False) -> bool:
        name = program(words[0])
        if not self._is_program(name):
            return False
        if self._as_written.matches(words, expanding):
            return True
        # Compare the options as a set, and then the other words in order.
        given = options_of(name, [word.text for word in words[1:]]) if self._options else None
        return bool(given and self._options <= given) and self._operands.matches(words, expanding)

    def _inside(self, words: Words) -> Iterator[Words]:
        """The commands that a program's arguments could be, as a list of words or as one string."""
        starts = (at for at in range(1, len(words)) if self._is_program(program(words[at])))
        yield from (words[at : at + _GUESSED_WORDS] for at in islice(starts, MAX_OPTIONS))
        for word in words[1:]:
            if " " in word.text:
                yield from rough_commands(re.sub(r"\A-[\w-]+=", "", word.text))


class _LoosePattern:
    """A pattern as a deny rule reads it: `git push *` also matches `/bin/git -C .. push`."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._tests = [None if word == "*" else _loose_word(word) for word in words]

    def matches(self, words: Words, expanding: bool) -> bool:
        tests, end = self._tests, len(self._tests)
        # The positions in the pattern that the words so far can lead to.
        states = past_gaps(tests, {0})
        after_option = False
        wraps = program(words[0]) in WRAPPERS  # Then `sudo rm` also matches `sudo /bin/rm`.
        for word in (Word(program(words[0])), *words[1:]):
            text, expands, reached = word.text, expanding and not word.known, set()
            for state in states:
                test = tests[state] if state < end else None
                wants_option = state < end and self._words[state].startswith("-")
                gap = state < end and test is None
                # A word is passed over by a `*`, or if it is an option or may be an option's value,
                # or while the pattern waits for an option.
                if gap or (state and (wants_option or after_option or text.startswith("-"))):
                    reached.add(state)
                if test and (test(text) or (wraps and test(program(word)))):
                    reached.add(state + 1)
                if expands:  # It may become no word at all, or all that the pattern still needs.
                    reached.update(range(state, end + 1 if self._may_fill(word) else state + 1))
            if not reached:
                return False
            states = past_gaps(tests, reached)
            after_option = expands or text.startswith("-")
        return end in states

    def _may_fill(self, word: Word) -> bool:
        """Whether a word could expand to one of the pattern's: `*.pyc` is never `-rf`."""
        spelled = (own for own in self._words[1:] if own != "*")
        return not word.glob or any(has_wildcard(own) or word.could_be(own) for own in spelled)


def _strict_word(pattern: str) -> Test[Word]:
    test = cautious_glob(pattern)
    return lambda word: word.text == pattern or (word.known and test(word.text))


def _loose_word(pattern: str) -> Test[str]:
    """`build`, `./build` and `build/` are the same operand."""
    test, as_path = glob(pattern), glob(posixpath.normpath(pattern))
    return lambda text: test(text) or (text and as_path(posixpath.normpath(text)))


def uncovered_parts(script: Script, patterns: Sequence[CommandPattern]) -> list[str]:
    """The parts of a script that these patterns do not allow, worded for a message."""
    if script.doubt:
        return ["a command that cannot be checked"]
    missed = [words for command in script.commands for words in _uncovered(command, patterns, 0)]
    found = [*(" ".join(word.text for word in words) for words in missed), *script.effects]
    if not (found or script.commands):
        return ["an empty command"]
    return [f"`{clip(part, 100)}`" for part in dict.fromkeys(found)]


def _uncovered(
    command: ShellCommand, patterns: Sequence[CommandPattern], spelled: int
) -> Iterator[Words]:
    """This command, or those that it starts, if no pattern allows them.

    `sudo *` allows no command under it, but `sudo apt update` does, by spelling it out. `spelled`
    is how many of this command's words a pattern for its wrapper has spelled out.
    """
    matching = [pattern.spelled for pattern in patterns if pattern.allows(command.words)]
    if not matching and spelled <= 0:
        yield command.words
        return
    for index, inner in command.inner:
        yield from _uncovered(inner, patterns, max([spelled, *matching]) - index)
