"""Reading JSON as editors' config files have it: with comments and trailing commas."""

import json
import re
from typing import Any

# Takes the place of a backslash that starts no escape, so that only its own entry is refused.
STRAY_BACKSLASH = "\0"

# Each closing mark is optional, so that one which is missing cannot make the search quadratic.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
# The group in each of these is a whole stretch of text to keep, which makes for few matches.
_COMMENT = re.compile(rf'((?:[^"/]++|{_STRING})++)|//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)')
_TRAILING_COMMA = re.compile(rf'((?:[^",]++|{_STRING}|,(?!\s*+[}}\]]))++)|,')
_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')


def parse_jsonc(text: str) -> Any:
    """Raises `json.JSONDecodeError`, with the line number of the original, or `RecursionError`."""
    try:
        return json.loads(text)
    except ValueError:
        text = _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
        text = _TRAILING_COMMA.sub(lambda found: found[1] or " ", text)
        text = _BACKSLASH.sub(lambda found: found[1] or r"\u0000", text)
    return json.loads(text, strict=False) if text.strip() else {}
