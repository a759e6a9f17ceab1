"""A tool's description, and its parameters', from a Google, NumPy or Sphinx docstring."""

import inspect
import re
from functools import cache
from typing import Any

_STYLES = re.compile(
    r"^[ \t]*(?:"
    r"(?P<NUMPYDOC>(?:Parameters|Returns|Raises|Yields)[ \t]*\n[ \t]*---)"
    r"|(?P<GOOGLE>(?:Args|Arguments|Parameters|Params|Returns|Raises|Yields):[ \t]*$)"
    r"|(?P<REST>:(?:param|arg|returns?|raises?)\b))",
    re.MULTILINE,
)


def read_docstring(text: str | None) -> tuple[str, dict[str, str]]:
    """The prose above the first section, and the text for each parameter."""
    text = text or ""
    section = _STYLES.search(text)
    if section is None:
        return inspect.cleandoc(text), {}
    import docstring_parser

    try:
        parsed = _parser(str(section.lastgroup)).parse(text)
    except docstring_parser.ParseError:
        return inspect.cleandoc(text), {}
    parameters = {
        name.strip(" *"): parameter.description.strip()
        for parameter in parsed.params
        for name in parameter.arg_name.split(",")
        if parameter.description
    }
    return (parsed.description or "").strip(), parameters


@cache
def _parser(style: str) -> Any:
    """Kept, since making a parser takes a fifth as long as using it."""
    from docstring_parser import google, numpydoc, rest

    if style == "REST":
        return rest
    return google.GoogleParser() if style == "GOOGLE" else numpydoc.NumpydocParser()
