"""Repairing the slips that are common in other people's schemas.

A repair keeps what the author plainly meant. Where the type of an argument is left in doubt the
schema is refused, since a value of an unexpected type could slip past a rule.
"""

from typing import Any

import msgspec
from jsonschema_rs import ValidationError

from hostkit.errors import SchemaError
from hostkit.tools import walk
from hostkit.tools.result import to_json
from hostkit.tools.schema import Json, compile_schema, explain

MAX_REPAIRS = 100

_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array", "object")}
_TYPES |= {"null": "null", "str": "string", "int": "integer", "float": "number"}
_TYPES |= {"double": "number", "bool": "boolean", "list": "array", "dict": "object"}
# The server still enforces these, and none of them decides an argument's type.
_DISPENSABLE = frozenset(
    {"description", "title", "examples", "format", "pattern", "required", "$id", "$schema"}
    | {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}
)


def repair(schema: object) -> tuple[Json, list[str]]:
    """A schema that compiles, and a note on each change. Raises `SchemaError` if there is none."""
    if schema == []:
        return {"type": "object"}, ["an empty list stands for an empty object"]
    if not isinstance(schema, dict):
        raise SchemaError("its input schema is missing, or is not an object")
    notes: list[str] = []
    while (error := _first_error(schema)) is not None:
        if not notes:
            schema = msgspec.json.decode(to_json(schema))
        if len(notes) == MAX_REPAIRS or not _mend(schema, error):
            raise SchemaError(f"its input schema is not valid: {explain(error)}")
        notes.append(explain(error))
    if schema.get("type", "object") != "object":
        raise SchemaError('its input schema must have "type": "object"')
    return schema if "type" in schema else {"type": "object", **schema}, notes


def _first_error(schema: Json) -> ValidationError | None:
    try:
        compile_schema(schema)
    except ValidationError as error:
        return error
    except Exception as error:
        raise SchemaError(f"its input schema is not valid: {explain(error)}") from None
    return None


def _mend(schema: Json, error: ValidationError) -> bool:
    inner = schema.get("properties")
    if isinstance(inner, dict) and inner.get("type") == "object" and "properties" in inner:
        # The whole schema was put where its properties belong.
        schema.clear()
        schema.update(inner)
        return True
    if not error.instance_path:
        return "meta-schema" in error.message and schema.pop("$schema", None) is not None
    *outer, keyword = error.instance_path
    holder: Any = schema
    try:
        for step in outer:
            holder = holder[str(step) if isinstance(holder, dict) else step]
        value = holder[keyword]
    except (LookupError, TypeError):
        return False
    return isinstance(keyword, str) and _mend_keyword(holder, keyword, value, outer[-1:])


def _mend_keyword(holder: Json, keyword: str, value: Any, parent: list[str | int]) -> bool:
    named = _TYPES.get(value.lower()) if isinstance(value, str) else None
    if parent == ["properties"] and named and keyword != "type":
        holder[keyword] = {"type": named}
    elif value == [] and (keyword in walk.HOLDERS or parent == ["properties"]):
        # PHP has one type for lists and maps, and writes an empty one as a list.
        if keyword in (*walk.BRANCHES, "prefixItems") and parent != ["properties"]:
            return False
        holder[keyword] = {}
    elif keyword == "type" and named not in (None, value):
        holder[keyword] = named
    elif keyword in ("exclusiveMinimum", "exclusiveMaximum") and isinstance(value, bool):
        bound = keyword.removeprefix("exclusive").lower()
        del holder[keyword]
        if value and bound in holder:
            holder[keyword] = holder.pop(bound)
    elif keyword == "items" and isinstance(value, list):
        holder["prefixItems"] = holder.pop(keyword)
    elif keyword in _DISPENSABLE or (keyword, value) in (("type", "any"), ("properties", None)):
        del holder[keyword]
    else:
        return False
    return True
