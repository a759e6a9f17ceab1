"""Find the text in a JSON Schema, and clean the part that does not decide what it accepts."""

from collections.abc import Callable
from typing import Any

from hostkit.tools.walk import TABLES

Rewrite = Callable[[Any], Any]

# A change under one of these would change which arguments are valid, or what they default to.
_BINDING = frozenset(
    {"const", "default", "enum", "format", "pattern", "required", "dependentRequired", "type"}
    | {"contentEncoding", "contentMediaType", "id", "$id", "$schema", "$vocabulary"}
    | {"$anchor", "$dynamicAnchor", "$dynamicRef", "$recursiveRef", "$ref"}
)
_BOILERPLATE = (
    _BINDING
    | TABLES
    | {"description", "title", "items", "anyOf", "additionalProperties", "minimum", "maximum"}
    | {"object", "array", "string", "number", "integer", "boolean", "null"}
    | {"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"}
)


def collect_text(value: Any, found: list[str]) -> None:
    """Add each key and string in an object or array to `found`, but not JSON Schema's own words."""
    is_object = isinstance(value, dict)
    for key, inner in value.items() if is_object else enumerate(value):
        if is_object and key not in _BOILERPLATE:
            found.append(str(key))
        if isinstance(inner, str):
            if inner not in _BOILERPLATE:
                found.append(inner)
        elif isinstance(inner, (dict, list, tuple)):
            collect_text(inner, found)


def clean_schema(schema: Any, clean: Rewrite, mask: Rewrite) -> Any:
    """Copy a schema with its annotations cleaned, also under keywords that we do not know.

    Defaults are only masked, because permission rules read them.
    """

    def copy(value: Any) -> Any:
        if isinstance(value, dict):
            return {keyword: under(keyword, inner) for keyword, inner in value.items()}
        if isinstance(value, list | tuple):
            return list(map(copy, value))
        return clean(value) if isinstance(value, str) else value

    def under(keyword: str, value: Any) -> Any:
        if keyword in _BINDING:
            return mask(value) if keyword == "default" else value
        if keyword in TABLES and isinstance(value, dict):
            return {
                name: copy(sub) if isinstance(sub, dict) else sub for name, sub in value.items()
            }
        return copy(value)

    return copy(schema)
