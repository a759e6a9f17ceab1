"""A rule's pattern for one command, such as `git status *`."""

import re
import shlex
from collections.abc import Sequence
from itertools import takewhile

from hostkit.permissions.shell.script import WRAPPERS, Command, Script, program
from hostkit.permissions.shell.words import Word, Words
from hostkit.permissions.wildcards import (
    Test,
    cautious_glob,
    glob,
    has_wildcard,
    matches_sequence,
    past_gaps,
)


class CommandPattern:
    """A lone `*` stands for any number of words; inside a word it stays within that word."""

    def __init__(self, pattern: str) -> None:
        words = shlex.split(pattern)
        if not words or re.search(r"[;&|<>()`\n]", re.sub(r"""\\.|'.*?'|".*?\"""", "", pattern)):
            raise ValueError("write one command, without operators or redirects, in each rule")
        if "=" in words[0]:
            raise ValueError("start with the program: a rule cannot match a variable assignment")
        self.words = words
        self.spelled = len(list(takewhile(lambda word: not has_wildcard(word), words)))
        self._strict = [None if word == "*" else _strict_word(word) for word in words]
        loose = [program(Word(words[0])), *words[1:]]
        self._loose = [None if word == "*" else glob(word) for word in loose]

    def allows(self, words: Words) -> bool:
        return matches_sequence(self._strict, words)

    def covers(self, script: Script, others: Sequence["CommandPattern"]) -> bool:
        """Whether these patterns allow every command in a script, and it does nothing besides."""
        if script.doubt or script.effects or not script.commands:
            return False
        return all(_covered(command, [self, *others], 0) for command in script.commands)

    def catches(self, script: Script, *, expanding: bool = False) -> bool:
        """Looks past directories and options: `git push *` catches `/bin/git -C .. push`.

        With `expanding`, a word that is known only at run time is taken to be the worst it could.
        """
        return any(self._catches(words, expanding) for words in script.seen)

    def _catches(self, words: Words, expanding: bool) -> bool:
        if self._loose[0] and not self._loose[0](program(words[0])):
            return False
        tests, end = self._loose, len(self._loose)
        states = past_gaps(tests, {0})
        after_option = False
        wraps = program(words[0]) in WRAPPERS
        for word in (Word(program(words[0])), *words[1:]):
            text, expands, reached = word.text, expanding and not word.known, set()
            for state in states:
                test = tests[state] if state < end else None
                wants_option = state < end and self.words[state].startswith("-")
                gap = state < end and test is None
                if gap or (state and (wants_option or after_option or text.startswith("-"))):
                    reached.add(state)
                if test and (test(text) or (wraps and test(program(word)))):
                    reached.add(state + 1)
                if expands:
                    reached.update(range(state, end + 1 if self._may_fill(word) else state + 1))
            if not reached:
                return False
            states = past_gaps(tests, reached)
            after_option = expands or text.startswith("-")
        return end in states

    def _may_fill(self, word: Word) -> bool:
        """Whether a word could expand to one of the pattern's: `*.pyc` is never `-rf`."""
        spelled = (own for own in self.words[1:] if own != "*")
        return not word.glob or any(has_wildcard(own) or word.could_be(own) for own in spelled)


def _strict_word(pattern: str) -> Test[Word]:
    test = cautious_glob(pattern)
    return lambda word: word.text == pattern or (word.known and test(word.text))


def _covered(command: Command, patterns: Sequence[CommandPattern], spelled: int) -> bool:
    """`sudo *` allows no command under it, but `sudo apt update` does, by spelling it out."""
    matching = [pattern.spelled for pattern in patterns if pattern.allows(command.words)]
    if not matching and spelled <= 0:
        return False
    spelled = max([spelled, *matching])
    return all(_covered(inner, patterns, spelled - index) for index, inner in command.inner)
