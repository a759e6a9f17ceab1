"""Putting what a user typed after `/name` into a command's text, by Claude Code's rules."""

import re
from collections.abc import Mapping, Sequence

from hostkit.tools.words import split_words


def fill_arguments(
    template: str,
    arguments: str,
    names: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> str:
    r"""Replace the placeholders in `template` in one pass, so that `arguments` stays text.

    `$ARGUMENTS` is all that was typed. `$ARGUMENTS[N]` and `$N` are its words, counted from 0,
    and stay as written if there is no such word. `$name` is the word at that name's position in
    `names`, or nothing. `\$1` gives `$1`. Arguments that no placeholder takes are appended.
    `${NAME}` is replaced if `variables` has it.
    """
    arguments = arguments.strip()
    words = split_words(arguments)
    named = {name: at for at, name in enumerate(names) if name and not name.isdigit()}
    any_name = "|".join(map(re.escape, sorted(named, key=len, reverse=True))) or "(?!)"
    placeholder = re.compile(
        r"(?P<escape>(?<!\\)\\)?\$(?:ARGUMENTS\[(?P<index>\d{1,9})\]|(?P<short>\d{1,9})(?!\w)"
        rf"|(?P<name>{any_name})(?!\w)|ARGUMENTS)|\$\{{(?P<variable>\w+)\}}",
        re.ASCII,
    )
    taken = False

    def replace(found: re.Match[str]) -> str:
        nonlocal taken
        if found["variable"]:
            return (variables or {}).get(found["variable"], found[0])
        index = found["index"] or found["short"]
        if found["escape"] or (index and int(index) >= len(words)):
            return found[0].removeprefix("\\")
        taken = True
        if not (index or found["name"]):
            return arguments
        position = int(index) if index else named[found["name"]]
        return words[position] if position < len(words) else ""

    text = placeholder.sub(replace, template)
    return text if taken or not arguments else f"{text}\n\nARGUMENTS: {arguments}"
