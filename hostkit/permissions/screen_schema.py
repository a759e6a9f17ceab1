"""Find the text in a JSON Schema, and clean the part that does not decide what it accepts."""

from typing import Any

from hostkit.permissions.screen import clean

# A change under one of these would change which arguments are valid, or what they default to.
_BINDING = frozenset(
    {"const", "default", "enum", "format", "pattern", "required", "dependentRequired", "type"}
    | {"contentEncoding", "contentMediaType", "id", "$id", "$schema", "$vocabulary"}
    | {"$anchor", "$dynamicAnchor", "$dynamicRef", "$recursiveRef", "$ref"}
)
# The keys under one of these are names, so a parameter called `enum` is not that keyword.
_BY_NAME = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
)
_BOILERPLATE = (
    _BINDING
    | _BY_NAME
    | {"description", "title", "items", "anyOf", "additionalProperties", "minimum", "maximum"}
    | {"object", "array", "string", "number", "integer", "boolean", "null"}
    | {"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"}
)


def collect_text(value: Any, found: list[str]) -> None:
    """Add each key and string in JSON data to `found`, apart from JSON Schema's own words."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if key not in _BOILERPLATE:
                found.append(str(key))
            if not isinstance(inner, str):
                collect_text(inner, found)
            elif inner not in _BOILERPLATE:
                found.append(inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            collect_text(inner, found)
    elif isinstance(value, str) and value not in _BOILERPLATE:
        found.append(value)


def clean_schema(schema: Any, limit: int) -> Any:
    """Copy a schema with its descriptions, titles, examples and other annotations cleaned."""
    if isinstance(schema, str):
        return clean(schema, limit)
    if isinstance(schema, list | tuple):
        return [clean_schema(inner, limit) for inner in schema]
    if isinstance(schema, dict):
        return {key: _clean_keyword(key, value, limit) for key, value in schema.items()}
    return schema


def _clean_keyword(keyword: str, value: Any, limit: int) -> Any:
    if keyword in _BINDING:
        return value
    if keyword in _BY_NAME and isinstance(value, dict):
        return {
            name: clean_schema(inner, limit) if isinstance(inner, dict) else inner
            for name, inner in value.items()
        }
    return clean_schema(value, limit)
