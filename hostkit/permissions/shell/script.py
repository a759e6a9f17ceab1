"""Following a command line through wrappers and nested shells to every program that it starts."""

import getopt
import re
from collections.abc import Iterator
from typing import NamedTuple

import attrs

from hostkit.permissions.shell.grammar import is_plain_test, is_plain_variable, parse
from hostkit.permissions.shell.words import Word, Words, rough_commands

MAX_DEPTH = 8
# How many words a wrapper may have before the command that it starts.
MAX_OPTIONS = 32


class _Syntax(NamedTuple):
    """A wrapper's options, as `getopt` spells them, and how many operands precede its command."""

    short: str = ""
    long: str = ""
    operands: int = 0


# Programs that start the command in their arguments. An option that is not listed raises doubt.
WRAPPERS = {
    "builtin": _Syntax(),
    "busybox": _Syntax(),
    "caffeinate": _Syntax("dimsut:w:"),
    "command": _Syntax("pvV"),
    "doas": _Syntax("nu:"),
    "env": _Syntax("iu:C:", "ignore-environment unset= chdir="),
    "exec": _Syntax("cl"),
    "ionice": _Syntax("tc:n:", "class= classdata="),
    "nice": _Syntax("0123456789n:", "adjustment="),
    "nohup": _Syntax(),
    "setsid": _Syntax("cfw", "ctty fork wait"),
    "stdbuf": _Syntax("i:o:e:", "input= output= error="),
    "sudo": _Syntax("EHnu:g:", "non-interactive user= group="),
    "taskset": _Syntax("ac", "cpu-list", operands=1),
    "time": _Syntax("pv"),
    "timeout": _Syntax("vk:s:", "foreground preserve-status kill-after= signal=", operands=1),
    "xargs": _Syntax("0rtxa:d:n:s:I:L:P:", "null no-run-if-empty max-args= max-procs="),
}
_SHELL_SYNTAX = _Syntax("celnuvxo:", "login noprofile norc")
_SHELL_OPTIONS = {"errexit", "nounset", "pipefail", "xtrace"}
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_SHELLS = {"sh", "bash", "dash", "ash"}
# These run or redefine commands in ways that we do not follow.
_NOT_FOLLOWED = re.compile(
    r"zsh|ksh|mksh|fish|t?csh|rbash|pwsh|powershell|cmd|su|runuser|sg|pkexec|chroot|unshare|nsenter"
    r"|setpriv|prlimit|chrt|flock|script|watch|parallel|[sl]trace|unbuffer|fakeroot|systemd-run"
    r"|setarch|numactl|toybox|xvfb-run|chronic|entr|watchexec|g(?:env|nice|timeout|xargs)"
    r"|alias|bind|compgen|complete|coproc|enable|fc|getopts|hash|jobs|let|mapfile|read|readarray"
    r"|declare|export|local|readonly|typeset|unset|shopt|trap"
    r"|if|then|elif|else|while|until|for|select|case|do|function|[!{-]"
)
# These start any command that they are given. Deny rules look inside them, and allow rules do not.
_RUNNERS = re.compile(
    r"(?:ssh|npx|uvx|bunx|valgrind|hyperfine)(?= )"
    r"|(?:uv|poetry|pipenv|pdm|pipx|hatch|conda|(?:micro)?mamba|docker|podman)(?: \S+)*? run(?= )"
    r"|(?:p?npm|yarn|bundle|docker|podman|kubectl|direnv|mise)(?: \S+)*? (?:exec|dlx|x)(?= )"
)
# These often get the name of a program as an argument, and do not start it.
_RUNS_NOTHING = re.compile(
    r"(?:echo|printf|[ef]?grep|rg|ag|man|info|help|tldr|which|whereis|type|whatis|pgrep|test|\[\[?"
    r"|ls|cat|head|tail|less|wc|file|stat|cd|mkdir|touch|cp|mv|rm|ln|chmod|diff|gh|glab|aws s3"
    r"|apt(?:-get|-cache)?|dpkg|dnf|yum|apk|pacman|brew|pip3?|(?:docker|podman)(?: \w+)? rm"
    r"|git(?!.* (?:bisect|foreach|rebase|filter-branch|difftool)\b))(?!\S)"
)


class _Unclear(Exception):
    """There is no telling what a command would start."""


@attrs.frozen
class ShellCommand:
    """A program with its arguments, and the commands that it starts.

    Each of those comes with the index of the word at which it begins: 1 for `ls` in `sudo ls`.
    """

    words: Words
    inner: list[tuple[int, "ShellCommand"]]


def program(word: Word) -> str:
    """The program that a word names, from whatever directory."""
    return word.text.rpartition("/")[2].casefold().removesuffix(".exe")


class Script:
    """A command line, read once for all the rules that look at it.

    - `commands`: those that an allow rule must cover.
    - `seen`: all that a deny rule is tried on, guesses included.
    - `unknown`: those whose program may be a wrapper that we do not know.
    - `effects`: its assignments, and its redirects to or from files.
    - `doubt`: why it may run more than this.
    """

    def __init__(self, source: str) -> None:
        self.seen: list[Words] = []
        self.unknown: list[Words] = []
        self.effects: list[str] = []
        self.doubt: str | None = None
        self.commands = self._read(source, 0)

    def _read(self, source: str, depth: int) -> list[ShellCommand]:
        parsed = parse(source)
        self.effects += parsed.effects
        self.doubt = self.doubt or parsed.doubt
        if parsed.doubt:
            for words in parsed.commands:
                self.seen.append(words)
                name = program(words[0])
                starts_others = name in (*WRAPPERS, *_SHELLS, "eval", "find")
                if starts_others or _NOT_FOLLOWED.fullmatch(name) or "=" in words[0].text:
                    self._guess(words)
            return []
        return [self._follow(words, depth) for words in parsed.commands]

    def _follow(self, words: Words, depth: int) -> ShellCommand:
        self.seen.append(words)
        try:
            _require(depth <= MAX_DEPTH)
            return ShellCommand(words, list(self._started_by(words, depth + 1)))
        except (_Unclear, getopt.GetoptError):
            self.doubt = self.doubt or f"there is no telling what `{words[0].text[:40]}` would run"
            self._guess(words)
            return ShellCommand(words, [])

    def _guess(self, words: Words) -> None:
        """Let deny rules see each command that the arguments might spell."""
        self.seen += (words[start:] for start in range(1, min(len(words), MAX_OPTIONS)))
        for word in words[1:]:
            self.seen += rough_commands(word.text)

    def _started_by(self, words: Words, depth: int) -> Iterator[tuple[int, ShellCommand]]:
        """The commands that this one starts, as `ShellCommand.inner` holds them."""
        name = program(words[0])
        opening = " ".join([name, *(word.text for word in words[1:8])])
        _require(words[0].known and "=" not in words[0].text)
        _require(not _runs_hidden_code(name, words[1:]))
        if name in WRAPPERS:
            start, wrapped = self._unwrap(name, words)
            if wrapped:
                yield start, self._follow(wrapped, depth)
        elif name == "find":
            for start, action in _find_actions(words):
                yield start, self._follow(action, depth)
        elif name == "eval" or name in _SHELLS:
            last, source = (len(words) - 1, words[1:]) if name == "eval" else _shell_source(words)
            _require(all(word.known for word in source))
            for command in self._read(" ".join(word.text for word in source), depth):
                yield last, command
        elif runner := _RUNNERS.match(opening):
            # In `uv run $TOOL`, nothing shows what the program is.
            rest = words[runner[0].count(" ") + 1 :]
            operands = [word for word in rest if not re.match(r"-|\w+=", word.text)]
            _require(all(word.known or "$" not in program(word) for word in operands[:1]))
            self._guess(words)
        elif not _RUNS_NOTHING.match(opening):
            self.unknown.append(words)

    def _unwrap(self, name: str, words: Words) -> tuple[int, Words]:
        """The index at which a wrapper's command begins, and its words."""
        options, start = _options(words, WRAPPERS[name])
        while name in ("env", "sudo") and start < len(words) and "=" in words[start].text:
            _require(words[start].known and is_plain_variable(words[start].text.partition("=")[0]))
            self.effects.append(words[start].text)
            start += 1
        wrapped = words[start:]
        if name == "command" and dict(options).keys() & {"-v", "-V"}:
            return start, ()
        if name == "xargs" and wrapped:  # It adds words from its input.
            return start, (
                *_with_placeholder(wrapped, dict(options).get("-I")),
                Word("", known=False),
            )
        return start, wrapped


def _require(condition: object) -> None:
    if not condition:
        raise _Unclear


def _runs_hidden_code(name: str, arguments: Words) -> bool:
    """Whether a builtin might run code that no word shows, as `printf -v 'a[$(x)]'` does."""
    match name:
        case "export":
            return bool(arguments)
        case "printf":
            return any(not word.known or word.text.startswith("-v") for word in arguments[:1])
        case "test" | "[":
            return any(not word.known or word.text == "-v" for word in arguments)
        case "wait":
            return any(not word.known or word.text.startswith("-") for word in arguments)
        case "set":
            flags = {word.text for word in arguments} - _SHELL_OPTIONS
            return not all(re.fullmatch("[-+][euxo]+", flag) for flag in flags)
        case "source" | ".":
            return not (arguments and _is_script_file(arguments[0]))
        case "[[":
            return not is_plain_test(" ".join([name, *(word.text for word in arguments)]))
    return bool(_NOT_FOLLOWED.fullmatch(name))


def _is_script_file(word: Word) -> bool:
    """Whether a word names an ordinary file, and not an option or a stream such as /dev/stdin."""
    return word.known and not re.search(r"^[-+]|(?:^|/)(?:dev|proc|fd|stdin|\d+)(?:/|$)", word.text)


def _options(words: Words, syntax: _Syntax) -> tuple[list[tuple[str, str]], int]:
    """A wrapper's options, and the index of the first word that is not its own."""
    head = [word.text for word in words[1:MAX_OPTIONS]]
    options, rest = getopt.getopt(head, syntax.short, syntax.long.split())
    start = 1 + len(head) - len(rest) + syntax.operands
    _require(start < MAX_OPTIONS and all(word.known for word in words[:start]))
    return options, start


def _shell_source(words: Words) -> tuple[int, Words]:
    """The text given to `sh -c`. A script in a file is a program like any other."""
    options, start = _options(words, _SHELL_SYNTAX)
    _require(start < len(words) and not words[start].text.startswith(("-", "+")))
    _require(all(value in _SHELL_OPTIONS for option, value in options if option == "-o"))
    if ("-c", "") in options:
        return start, words[start : start + 1]
    _require(_is_script_file(words[start]))
    return start, ()


def _find_actions(words: Words) -> Iterator[tuple[int, Words]]:
    """Each command that `find` would start, with the index at which it begins."""
    marks = (*_FIND_ACTIONS, ";", "{}", "+")
    _require(all(word.known or not any(map(word.could_be, marks)) for word in words))
    starts = [at + 1 for at, word in enumerate(words) if word.text in _FIND_ACTIONS]
    _require(len(starts) <= MAX_DEPTH)
    for start in starts:
        ends = (
            at
            for at in range(start + 1, len(words))
            if words[at].text == ";" or (words[at - 1].text, words[at].text) == ("{}", "+")
        )
        action = words[start : next(ends, None)]
        _require(action and not any(start < other <= start + len(action) for other in starts))
        yield start, _with_placeholder(action, "{}")


def _with_placeholder(words: Words, placeholder: str | None) -> Words:
    """Mark as unknown the words that hold a placeholder, such as `{}` for `find`."""
    return tuple(
        word
        if placeholder is None or placeholder not in word.text
        else Word(word.text, known=False)
        for word in words
    )
