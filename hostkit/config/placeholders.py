"""The placeholder grammar: `${NAME}`, `$<NAME>`, `${NAME:-default}` and a whole `$NAME`.

`${user:NAME}` is the variable called "user:NAME".
"""

import re
from collections.abc import Callable, Iterator

Lookup = Callable[[str], str | None]

USER = "user:"

_NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
# A default may hold braces or placeholders of its own, three deep.
_DEFAULT = r"(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+"
_PLACEHOLDER = re.compile(
    rf"""
      \$(?P<escaped>\$[{{<])
    | \$\{{(?P<braced>(?:{USER})?{_NAME})(?::-(?P<default>{_DEFAULT}))?\}}
    | \$<(?P<angled>{_NAME})>
    | \A\$(?P<whole>[A-Z_][A-Z0-9_]*)\Z
    """,
    re.VERBOSE,
)


class Unset(Exception):
    """A placeholder names a variable that has no value and gives no default."""

    def __init__(self, name: str) -> None:
        self.name = name


def expand(text: str, lookup: Lookup) -> str:
    """Substitute in one pass, so that a variable's value is never scanned again."""

    def value_of(match: re.Match[str]) -> str:
        if match["escaped"]:
            return match["escaped"]
        value = lookup(_name(match))
        if not value and match["default"] is not None:
            return expand(match["default"], lookup)
        if value is None:
            raise Unset(_name(match))
        return value

    return _PLACEHOLDER.sub(value_of, text) if "$" in text else text


def expand_for_user(text: str, lookup: Lookup) -> str:
    """Substitute only `${user:NAME}`, in text that is otherwise literal."""

    def value_of(match: re.Match[str]) -> str:
        return expand(match[0], lookup) if (match["braced"] or "").startswith(USER) else match[0]

    return _PLACEHOLDER.sub(value_of, text)


def escape(text: str) -> str:
    """Write a path so that `expand` gives it back unchanged."""
    return text.replace("${", "$${").replace("$<", "$$<")


def references(value: object) -> Iterator[tuple[str, str | None]]:
    """Each variable that a value names, at any depth, with its default if it has one."""
    for text in texts(value):
        for match in _PLACEHOLDER.finditer(text):
            if not match["escaped"]:
                yield _name(match), match["default"]
                yield from references(match["default"])


def texts(value: object) -> Iterator[str]:
    """Each string in a value, at any depth, that holds a placeholder or an escape."""
    if isinstance(value, str):
        if _PLACEHOLDER.search(value):
            yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts(inner)


def _name(match: re.Match[str]) -> str:
    return match["braced"] or match["angled"] or match["whole"]
