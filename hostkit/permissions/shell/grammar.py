"""Finding the simple commands in a command line, with tree-sitter's grammar for bash.

That grammar is made for editors. It never refuses its input, and here and there it reads it
differently from bash. So its tree is checked against the text: each node must be of a kind that
we know, each word must read as one word, and nothing but blanks may lie between them.
"""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise

import attrs
import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from hostkit.permissions.shell import MAX_CHARACTERS
from hostkit.permissions.shell.words import Word, Words, read_word, rough_commands

# The limit for one parse, since the parser's recovery from errors takes quadratic time.
MAX_CPU_SECONDS = 0.5

_BASH = Language(tree_sitter_bash.language())
# The kinds of node that only hold other statements.
_GROUPS = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command"),
    *("if_statement", "elif_clause", "else_clause", "while_statement", "do_group"),
    *("command_substitution", "process_substitution"),
}
_BLANKS = re.compile(rb"(?:[ \t](?:\\\n)*)*+")
_BLANK_LINES = re.compile(rb"(?:[ \t\n](?:\\\n)*)*+")
# Where `$(`, `<(`, `>(` or a backtick starts. `$((` is arithmetic, and is not accepted.
_SUBSTITUTION = re.compile(rb" *(?=[$<>]\((?!\()|`[^`\\]*`\Z)")
_OPERAND = r'(?:[\w./][\w./-]*+|"(?:[\w./ -]|\$\w|\$\{\w+\})*+")'
# A test such as `[ -f "$name" ]`. In these forms no variable's value can act as an operator.
_PLAIN_TEST = re.compile(
    rf"\[\[? +(?:! +)?(?:-[bcdefghnprswxzL]|{_OPERAND} +(?:!?=|==)) +{_OPERAND} +\]\]?"
)
_HARMLESS_REDIRECT = re.compile(r"\d*(?:(?:<|>|>>|&>|&>>) */dev/null|[<>]& *(?:\d+|-))")
# Variables whose values the shell may run as code, or that change what a word means.
_STEERING_VARIABLE = re.compile(
    r"BASH\w*|ENV|PS\d|S?RANDOM|OPTIND|HISTCMD|SECONDS|HOME|SHELL\w*|PROMPT_COMMAND|MAIL(?:CHECK|PATH)"
)


@attrs.define
class Parsed:
    """What a command line does.

    `effects` are its assignments and its redirects to or from files, as they are written.
    `doubt` says why `commands` may be incomplete.
    """

    commands: list[Words] = attrs.Factory(list)
    effects: list[str] = attrs.Factory(list)
    doubt: str | None = None


class _Unsupported(Exception):
    """The tree cannot be trusted to say what a shell would do."""


def parse(source: str) -> Parsed:
    """Read a command line. If it cannot be understood, guess at its commands and say why."""
    try:
        return _TreeReader(source).read()
    except _Unsupported as error:
        return Parsed(rough_commands(source[:MAX_CHARACTERS]), doubt=str(error))


def is_plain_test(source: str) -> bool:
    """Whether a `[ ... ]` is too simple to do arithmetic, which can run code held in a variable."""
    return bool(_PLAIN_TEST.fullmatch(source))


def is_plain_variable(name: str) -> bool:
    """Whether setting this variable leaves the shell's own behaviour as it is."""
    return name.isidentifier() and not _STEERING_VARIABLE.fullmatch(name)


def _require(condition: object, doubt: str = "its syntax is invalid or too unusual") -> None:
    if not condition:
        raise _Unsupported(doubt)


class _TreeReader:
    """Reads one command line. Raises `_Unsupported` wherever the tree and bash might differ."""

    def __init__(self, source: str) -> None:
        _require(len(source) <= MAX_CHARACTERS, f"it has over {MAX_CHARACTERS:,} characters")
        _require(not re.search(r"[\0\r\v\f\ud800-\udfff]", source), "it has control characters")
        self._source = source.encode()
        self._found = Parsed()
        # The statements still to be read. With a stack, deep nesting needs no recursion.
        self._pending: list[Node] = []

    def read(self) -> Parsed:
        root = self._tree()
        _require(not root.has_error)
        outside = self._source[: root.start_byte] + self._source[root.end_byte :]
        _require(_BLANK_LINES.fullmatch(outside))
        self._pending.append(root)
        while self._pending:
            self._statement(self._pending.pop())
        return self._found

    def _tree(self) -> Node:
        deadline = time.thread_time() + MAX_CPU_SECONDS
        # The grammar loses the dash in `python - <<END`. Words are read from the real text.
        source = self._source.replace(b" - <<", b" _ <<")
        try:
            # The parser calls `progress_callback` only if it gets its text from a function.
            tree = Parser(_BASH).parse(
                lambda offset, _: source[offset : offset + MAX_CHARACTERS * 4],
                progress_callback=lambda *_: time.thread_time() > deadline,
            )
        except ValueError:
            raise _Unsupported("it takes too long to parse") from None
        return tree.root_node

    def _statement(self, node: Node) -> None:
        if node.type in _GROUPS:
            _require(not self._source.startswith(b"((", node.start_byte))
            self._check_separators(node.children)
            self._pending.extend(reversed(node.named_children))
        elif node.type in ("command", "redirected_statement"):
            self._command(node)
        elif node.type == "variable_assignment":
            self._assignment(node)
        elif node.type == "declaration_command":
            self._export(node)
        elif node.type == "for_statement":
            self._loop(node)
        elif node.type == "test_command":
            _require(is_plain_test(self._text(node)))
            self._found.commands.append(tuple(map(Word, self._text(node).split())))
        else:
            before = self._source[node.start_byte - 1 : node.start_byte]
            _require(node.type == "comment" and before in b" \t\n;")

    def _command(self, node: Node) -> None:
        # In `a | b >file c`, the grammar gives the redirect and `c` to the whole pipeline. They
        # belong to its last command, so go down to that one and collect them on the way.
        redirects: list[Node] = []
        while node.type in ("redirected_statement", "list", "pipeline", "negated_command"):
            children = node.children
            if node.type == "redirected_statement":
                node, redirects = children[0], [*children[1:], *redirects]
            else:
                self._check_separators(children)
                self._pending.extend(child for child in children[:-1] if child.is_named)
                node = children[-1]
        is_simple = node.type == "command" or node.type.endswith("_redirect")
        parts = [*(node.children if node.type == "command" else [node]), *redirects]
        self._check_one_line(parts)
        words = tuple(w for part in (parts if is_simple else redirects) for w in self._part(part))
        if not is_simple:  # A block, as in `{ a; b; } >file`.
            _require(not words)
            self._pending.append(node)
        elif words:
            self._found.commands.append(words)

    def _part(self, node: Node) -> Iterator[Word]:
        """Record one part of a simple command, and yield the arguments that it holds."""
        if node.type == "variable_assignment":
            self._assignment(node)
        elif node.type == "heredoc_redirect":
            yield from self._heredoc(node)
        elif node.type.endswith("_redirect"):
            yield from self._redirect(node)
        else:
            # The 2 in `a 2>file` is no argument, whatever the grammar says.
            follower = self._source[node.end_byte : node.end_byte + 1]
            _require(not (follower in (b"<", b">") and self._text(node).isdigit()))
            yield self._word(node)

    def _redirect(self, node: Node) -> Iterator[Word]:
        """Record a redirect, and yield the words after it, which the grammar puts inside it."""
        children = node.children
        at = next(index for index, child in enumerate(children) if not child.is_named)
        operator = children[at].type
        target = at if operator.endswith("-") else at + 1  # `>&-` closes, and has no target.
        self._check_one_line(children[target:])
        head = self._source[node.start_byte : children[target].end_byte].decode()
        _require(re.match(r"\d*[<>&|]+[ \t]*[^\s\\]", head))
        if target > at:
            self._word(children[target])
        if operator != "<<<" and not _HARMLESS_REDIRECT.fullmatch(head):
            self._found.effects.append(head)
        for child in children[target + 1 :]:
            _require(not operator.startswith("&"))  # To sh, `a &>f b` is two commands.
            yield from self._part(child)

    def _heredoc(self, node: Node) -> Iterator[Word]:
        """Accept a here-document whose end is beyond doubt, and which expands only variables."""
        line = self._text(node).partition("\n")[0]
        opening = re.match(r"""\d*<<(-?) *(['"]?)([\w-]+)\2(?!\S)""", line)
        if opening is None or re.search(r"[\\`(]", line):
            raise _Unsupported("it has an unusual here-document")
        tabs, quote, delimiter = opening.groups()
        *body, last = self._text(node).split("\n")[1:] or [""]
        _require((last.lstrip("\t") if tabs else last) == delimiter)
        _require(self._source[node.end_byte : node.end_byte + 1] in b"\n")
        _require(not any(text.lstrip().startswith(delimiter) for text in body))
        _require(quote or not re.search(r"[`\\]|\$[({\[]", "\n".join(body)))
        # In `cat <<END >out | sort`, read the rest of the line as `_ >out | sort`.
        _require("<<" not in line[opening.end() :])
        rest = _TreeReader("_" + line[opening.end() :]).read()
        own = [words for words in rest.commands if words[0] == Word("_")]
        _require(len(own) == 1)
        self._found.commands += [words for words in rest.commands if words is not own[0]]
        self._found.effects += rest.effects
        yield from own[0][1:]

    def _word(self, node: Node) -> Word:
        """Read a word. Each `$(...)` in it is read as commands, and leaves an unknown value."""
        pieces, position = [], node.start_byte
        for substitution in _substitutions(node):
            # Inside quotes, the grammar counts the blanks before a substitution as part of it.
            opening = _SUBSTITUTION.match(
                self._source, substitution.start_byte, substitution.end_byte
            )
            if opening is None:
                raise _Unsupported("it has a substitution that cannot be checked")
            pieces += [self._source[position : opening.end()], b"${_}"]
            position = substitution.end_byte
            self._pending.append(substitution)
        word = read_word(b"".join([*pieces, self._source[position : node.end_byte]]).decode())
        if word is None:
            raise _Unsupported("it has an expansion or quoting that cannot be checked")
        return word

    def _assignment(self, node: Node) -> None:
        self._word(node)
        self._assigned(node.children[0])

    def _assigned(self, name: Node) -> None:
        _require(is_plain_variable(self._text(name)), "it sets a variable that steers the shell")
        self._found.effects.append(f"{self._text(name)}=")

    def _export(self, node: Node) -> None:
        keyword, *assignments = node.children
        _require(keyword.type == "export")
        _require(all(child.type == "variable_assignment" for child in assignments))
        self._check_one_line(node.children)
        self._pending += assignments
        self._found.commands.append((Word("export"),))

    def _loop(self, node: Node) -> None:
        keyword, variable, *middle, body = node.children
        _require(keyword.type == "for")
        self._assigned(variable)
        self._check_one_line([keyword, variable, *(part for part in middle if part.type != ";")])
        for value in node.children_by_field_name("value"):
            self._word(value)
        self._pending.append(body)

    def _check_one_line(self, parts: Sequence[Node]) -> None:
        """Require that only blanks separate the parts of one command."""
        for left, right in pairwise(parts):
            gap = self._source[left.end_byte : right.start_byte]
            redirect = right.type.endswith("_redirect") and self._source[right.start_byte] in b"<>&"
            _require(_BLANKS.fullmatch(gap) and (gap or redirect))
            _require(left.type != "heredoc_redirect")

    def _check_separators(self, children: Sequence[Node]) -> None:
        """Require an operator or a line break between two statements, and nothing unread."""
        for left, right in pairwise(children):
            gap = self._source[left.end_byte : right.start_byte]
            operator = any(not n.is_named and n.type[-1] in ";&|()`" for n in (left, right))
            _require(_BLANK_LINES.fullmatch(gap) and (gap or operator))
            if left.is_named and right.is_named and right.type != "comment":
                _require(b"\n" in gap.replace(b"\\\n", b""))

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode()


def _substitutions(word: Node) -> Iterator[Node]:
    pending = [word]
    while pending:
        node = pending.pop()
        if node.type in ("command_substitution", "process_substitution"):
            yield node
        else:
            pending.extend(reversed(node.children))
