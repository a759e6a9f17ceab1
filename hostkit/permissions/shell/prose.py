"""Telling the text in a command line, such as a commit message, from words that may name a file.

The default guard uses this so that `git commit -m "ignore .env"` does not ask. It reads only plain
shell and stops at anything else, so a word in doubt still counts as a possible file.
"""

import re
from collections.abc import Iterator, Sequence

import attrs

from hostkit.permissions.shell import MAX_CHARACTERS

# One token of plain shell. The only substitution allowed in quotes is `"$(cat <<'END' ...)"`.
_TOKEN = re.compile(
    r"""[ \t]*+(?:\\\n[ \t]*+)*+(?:
      (?P<comment>\#[^\n(`]*+(?![^\n]))
    | <<(?P<tabs>-?)[ ]*+(?P<quote>['"]?)(?P<delimiter>\w++)(?P=quote)(?!\S)
    | (?P<redirect>\d?(?:>>?|<)&?|&>>?)
    | (?P<separator>&&|\|\|?|[;&()\n]|\Z)
    | (?P<word>(?:
          [^\s;&|()<>`'"\\$]++ | \$(?!') | \\. | '[^']*+'
        | "\$\(cat[ ]<<[ ]?'(?P<end>\w++)'\n(?:(?!<<|\n(?P=end)\n).)*+\n(?P=end)\n[ ]*+\)"
        | "(?:[^"\\`$]++|\$(?!\()|\\.)*+"
      )++))""",
    re.VERBOSE | re.DOTALL,
)
# A pipe or a redirect after one of these takes the output of other commands.
_REROUTES = {"}", "done", "fi", "esac", "exec"}
# Commands that take the names of files, and neither read nor change those files.
_OPENS_NOTHING = re.compile(
    r"(?:git check-ignore(?: -[qv])?|(?:test|\[)(?: !)? -[efd])(?: [\w./][\w./-]*)+(?: \])?"
)
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "ack", "jq", "yq"}
_SEARCH_OPTION_WITH_VALUE = re.compile(r"-[ABCmtTg]|--(?:include|exclude\S*|glob|type|max-count)")
# With one of these options, a search's first operand is a file and not the pattern.
_PATTERN_ELSEWHERE = re.compile(r"-[A-Za-z]*[ef].*|--(?:regexp|file|files|from-file)\b.*")
_TEXT_OPTION = re.compile(
    r"--(?:message|title|body|notes|description|comment|subject|search|grep|exclude|ignore)"
)
_SHORT_TEXT_OPTIONS = {"git": ("-m", "-am", "-S", "-G"), "gh": ("-t", "-b"), "glab": ("-t", "-d")}
# Files that list or describe other files, and that nothing runs.
_NOTES = re.compile(r"(?:ignore|info/exclude|\.gitattributes|\.md|\.rst)['\"]?\Z")
# In code: a message for a person, an attribute of a call's result, `.env(...)`, and a comment.
_TEXT_IN_CODE = re.compile(
    r"""(?:\bprint(?:ln)?|\.(?:log|debug|info|warn|warning|error)|Error|Exception|\bexit)"""
    r"""\((?:"[^"\n$`{]*+"|'[^'\n$`{]*+')(?=[,)])|(?<=\))\.\w++|\.env(?=\()"""
    r"""|(?m:(?:^[ \t]*+|[;{] ++)// [^\n;&|(`]*+$)"""
)

_DOTTED_WORD = re.compile(r"[\w.*-]++")
_ATTRIBUTE = re.compile(r"[\w.*-]+\.env", re.IGNORECASE)
_CLOSED_QUOTES = re.compile(r"""'[^']*+'|"[^"]*+\"""")
# What shows that a word is in an expression, and not an operand of a shell command.
_CODE_BEFORE = re.compile(
    r"""\A\s*+(?:[a-z_]\w*+=)?\Z                        # nothing, or a keyword argument
      | \A\s*+(?i:select|update|return|assert|import|from|print|puts|const|let|var)\s
      | (?<!\S)(?i:if|elif|while|with|match|case|when|then|else|del|yield|await
                  |select|distinct|where|having|by|on|set|return)\s++\Z
      | (?<!\S)(?:[=!<>]?=|=>|<>|[+*%?]|(?i:in|is|not|and|or))\s   # an operator
      | [,:]\s | [\[{,]\Z""",
    re.VERBOSE,
)
_CODE_AFTER = re.compile(r"[(\[,:=]|\s[=!]?=\s")


def without_text(command: str) -> str:
    """The command line with its messages, search patterns and comments left out."""
    kept, position = [], 0
    for start, end in sorted(_text_spans(command)):
        kept += [command[position:start], "''"]
        position = end
    return _TEXT_IN_CODE.sub(" ", "".join([*kept, command[position:]]))


def attributes(command: str) -> set[str]:
    """The words such as `args.env` that are code wherever they stand, and not names of files."""
    code: set[str] = set()
    files: set[str] = set()
    for word in _DOTTED_WORD.finditer(command) if len(command) <= MAX_CHARACTERS else ():
        if _ATTRIBUTE.fullmatch(word[0]):
            (code if _is_code(command, *word.span()) else files).add(word[0])
    return code - files


def _is_code(command: str, start: int, end: int) -> bool:
    if command[start - 1 : start] in ("'", '"') and command[start - 1] == command[end : end + 1]:
        return False  # A whole string literal.
    line = _CLOSED_QUOTES.sub("_", command[max(start - 500, 0) : start].rpartition("\n")[2])
    statement = re.split(r"""[;&|(`'"]""", line)[-1]
    return bool(_CODE_BEFORE.search(statement) or _CODE_AFTER.match(command, end))


@attrs.define
class _SimpleCommand:
    words: list[re.Match[str]] = attrs.Factory(list)
    # The file that its output is redirected to.
    output: str = ""
    # Whether its output goes to another command.
    captured: bool = False
    # The span of its here-document.
    document: tuple[int, int] | None = None

    @property
    def texts(self) -> list[str]:
        return [word["word"] or "" for word in self.words]


def _text_spans(command: str) -> Iterator[tuple[int, int]]:
    """Where a command line holds text that no program will take for a file."""
    commands, comments = _split(command)
    yield from comments
    # In `{ echo a; } | xargs cat`, what `echo` prints is used, though it has no pipe of its own.
    rerouted = any(
        _REROUTES.intersection(c.texts[:1]) and (c.captured or c.output) for c in commands
    )
    for simple, following in zip(commands, [*commands, _SimpleCommand()][1:], strict=False):
        program, *arguments = simple.texts or [""]
        spans = [word.span("word") for word in simple.words[1:]]
        if not rerouted and _output_is_only_text(simple, following, command):
            if program in ("echo", "printf") or _OPENS_NOTHING.fullmatch(" ".join(simple.texts)):
                yield from spans
                continue
            if simple.document and program in ("cat", "tee", "git", "gh"):
                yield simple.document
        yield from (spans[index] for index in set(_text_arguments(program, arguments)))


def _output_is_only_text(simple: _SimpleCommand, following: _SimpleCommand, command: str) -> bool:
    """Whether what a command prints is shown or stored, and not used by the rest of the line."""
    if simple.captured and (following.texts[:1] != ["tee"] or following.captured):
        return False
    last = following if simple.captured else simple
    output = last.texts[-1] if last.texts[:1] == ["tee"] else last.output
    # A file that the line names only once is not run or read by it.
    name = output.rpartition("/")[2].strip("'\"")
    return not output or bool(_NOTES.search(output)) or command.count(name) == 1


def _text_arguments(program: str, arguments: Sequence[str]) -> Iterator[int]:
    """The indexes of the arguments that are messages, search patterns or names to exclude."""
    for index, argument in enumerate(arguments):
        option, equals, _ = argument.partition("=")
        is_field = program == "gh" and equals and option in ("title", "body")
        if (
            is_field
            or _TEXT_OPTION.fullmatch(option)
            or argument in _SHORT_TEXT_OPTIONS.get(program, ())
        ):
            value = index if equals else index + 1
            # As in curl, `@name` may stand for the content of a file.
            if value < len(arguments) and not re.match(r"""(?:[\w-]+=)?['"]?@""", arguments[value]):
                yield value
    # A search's pattern is its first operand. `git grep` has one word before its options.
    first = int(program == "git" and arguments[:1] == ["grep"])
    if (first or program in _SEARCHERS) and not any(map(_PATTERN_ELSEWHERE.fullmatch, arguments)):
        for index in range(first, len(arguments)):
            is_value = index and _SEARCH_OPTION_WITH_VALUE.fullmatch(arguments[index - 1])
            if not is_value and not arguments[index].startswith("-"):
                yield index
                break


def _split(command: str) -> tuple[list[_SimpleCommand], list[tuple[int, int]]]:
    """The simple commands and the comments, up to the first thing that is not plain shell."""
    commands: list[_SimpleCommand] = []
    comments = []
    current, redirect, depth, position = _SimpleCommand(), "", 0, 0
    # Here-documents that were opened on this line, and begin on the next.
    waiting: list[tuple[_SimpleCommand, re.Match[str]]] = []
    while token := _TOKEN.match(command, position):
        position, separator = token.end(), token["separator"]
        if token["comment"]:
            comments.append(token.span("comment"))
        elif token["delimiter"]:
            waiting.append((current, token))
        elif token["redirect"]:
            redirect = token["redirect"]
        elif token["word"]:
            if not redirect:
                current.words.append(token)
            elif redirect.lstrip("1&") in (">", ">>"):
                current.output = token["word"]
            redirect = ""
        else:
            current.captured = depth > 0 or separator in ("|", "(")
            commands.append(current)
            depth += (separator == "(") - (separator == ")")
            # The word after `)` is no program, so the bracket takes the program's place.
            current, redirect = _SimpleCommand([token] if separator == ")" else []), ""
            while separator == "\n" and waiting:
                position = _read_document(command, position, *waiting.pop(0))
            if not separator:
                break
    return commands, comments


def _read_document(command: str, start: int, owner: _SimpleCommand, opening: re.Match[str]) -> int:
    """Note the span of a here-document that runs nothing, and return where it ends."""
    indent = r"\t*" if opening["tabs"] else ""
    end = re.compile(rf"^{indent}{opening['delimiter']}$", re.MULTILINE).search(command, start)
    if end and (opening["quote"] or not re.search(r"`|\$\(", command[start : end.start()])):
        owner.document = (start, max(start, end.start() - 1))
    return end.end() if end else len(command)
