"""The one validator of arguments, for tools from every source."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from numbers import Number
from typing import Any

from hostkit.errors import ErrorKind, SchemaError, ToolError
from hostkit.text import clip
from hostkit.tools import walk
from hostkit.tools.integers import Integers
from hostkit.tools.result import to_json
from hostkit.tools.subschemas import (
    SchemaGraph,
    Subschema,
    compile_schema as compile_schema,
    describing,
)
from hostkit.tools.walk import Json as Json

# One mend can bring another part of the schema into play, as under `if`.
_MENDING_ROUNDS = 3


def invalid(problem: str) -> ToolError:
    """The error for arguments that a model should correct."""
    return ToolError(
        f"Invalid arguments: {problem}. Correct them and call again.", ErrorKind.INVALID_ARGUMENTS
    )


class Schema:
    """A tool's compiled input schema.

    `accept` turns `3.0` into `3` for an integer, unless the tool `converts` its arguments itself.
    """

    def __init__(self, schema: Json, *, converts: bool = False) -> None:
        # An isolated plugin's process imports this module, but never validates.
        from jsonschema_rs import ReferencingError

        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise SchemaError('its input schema must be an object with "type": "object"')
        try:
            self._is_valid = compile_schema(schema).is_valid
            text = to_json(schema)
        except (ValueError, TypeError, ReferencingError) as error:
            raise SchemaError(f"its input schema is not valid: {explain(error)}") from None
        self._schema = schema
        self._defaults = walk.defaults(schema)
        self._has_inner_defaults = text.count(b'"default":') > len(self._defaults)
        self._has_integers = not converts and b'"integer"' in text
        self._implies_null = b'"nullable":true' in text or b'"default":null' in text

    def accept(self, arguments: Json) -> Json:
        """The same object if it is valid, and otherwise a mended copy. Raises `ToolError`."""
        if not self._is_valid(arguments):
            arguments = self._mended(arguments)
        try:
            return self._integers.exact(arguments) if self._has_integers else arguments
        except ValueError as error:
            raise invalid(str(error)) from None

    def with_defaults(self, arguments: Json) -> Json:
        """The arguments as the tool will act on them. The original is not changed."""
        if self._has_inner_defaults:
            filled: Json = _with_defaults(arguments, [self._root])
            return filled
        return self._defaults | arguments if self._defaults else arguments

    @cached_property
    def default_texts(self) -> str:
        """JSON with every string that `with_defaults` can fill in. Empty if there is none."""
        found = [one for one in _defaults_in(self._schema) if one and not isinstance(one, Number)]
        return to_json(found).decode() if found else ""

    @cached_property
    def _root(self) -> Subschema:
        """The schema as its author meant it, which may allow more nulls than it says."""
        from jsonschema_rs import ReferencingError

        schema = self._schema
        if self._implies_null and (relaxed := with_implied_nulls(schema)) != schema:
            # This fails only if a reference points into a branch that had to be moved.
            with suppress(ValueError, ReferencingError):
                compile_schema(relaxed)
                schema = relaxed
        return SchemaGraph(schema).node(schema)

    @cached_property
    def _integers(self) -> Integers:
        return Integers(self._root)

    def _mended(self, arguments: Json) -> Json:
        from hostkit.tools.mending import explain_problems, mend

        for _ in range(_MENDING_ROUNDS):
            try:
                arguments, problems = mend(self._root, arguments)
            except RecursionError:
                raise invalid("they are nested too deep") from None
            if self._root.is_valid(arguments):
                return arguments
            if problems:
                break
        raise invalid(explain_problems(problems))


def with_implied_nulls(schema: Json) -> Json:
    """A copy that allows `null` where OpenAPI's `nullable` or a required value's default does.

    An optional property with a default of null needs nothing: a null there is left out.
    """
    required = schema.get("required")
    if isinstance(required, list) and isinstance(properties := schema.get("properties"), dict):
        nulls = (k for k, default in walk.defaults(schema).items() if default is None)
        marked = {name: properties[name] | {"nullable": True} for name in nulls if name in required}
        schema = schema | {"properties": properties | marked}
    copy = walk.rebuilt(schema, with_implied_nulls)
    if copy.pop("nullable", None) is not True:
        return copy
    if "null" not in (types := copy.get("type", "null")):
        copy["type"] = [types, "null"] if isinstance(types, str) else [*types, "null"]
    if None not in copy.get("enum", [None]):
        copy["enum"] = [*copy["enum"], None]
    if moved := {key: copy.pop(key) for key in ("$ref", "const", *walk.BRANCHES) if key in copy}:
        copy["anyOf"] = [moved, {"type": "null"}]
    return copy


def explain(error: Exception) -> str:
    """One line for an error from compiling a schema: where, then what."""
    from jsonschema_rs import ValidationError, ValidationErrorKind

    if not isinstance(error, ValidationError):
        return clip(str(error).partition("\n")[0], 300)
    message = error.message
    if isinstance(error.kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid):
        firsts = (branch[0] for branch in error.kind.context if branch)
        closest = max(firsts, key=lambda inner: inner.kind.name != "type", default=None)
        if closest and closest.kind.name != "type":
            return explain(closest)
        message = ", and ".join(branch[0].message for branch in error.kind.context if branch)
    place = ".".join(map(str, error.instance_path))
    return f"{place}: {message}" if place else message


def _defaults_in(node: Any) -> Iterator[Any]:
    if isinstance(node, dict):
        yield node.get("default")
        node = list(node.values())
    for inner in node if isinstance(node, list | tuple) else ():
        yield from _defaults_in(inner)


def _with_defaults(value: Any, nodes: list[Subschema]) -> Any:
    if type(value) is not dict and type(value) is not list:
        return value
    if not (nodes := [node for node in nodes if node.defaults or node.has_inner_defaults]):
        return value
    nodes = describing(nodes, value)

    def members(key: str | int) -> list[Subschema]:
        return [member for node in nodes for member in node.members(key)]

    if type(value) is dict:
        value = {
            key: _with_defaults(item, members(key)) if type(item) in (dict, list) else item
            for key, item in value.items()
        }
        for node in nodes:
            value = node.defaults | value
        return value
    if any(node.tuple_length for node in nodes):
        return [_with_defaults(item, members(index)) for index, item in enumerate(value)]
    rows = members(0)
    if len(rows) == 1 and not rows[0].has_inner_defaults:  # A table, as most long lists are.
        defaults = rows[0].defaults
        return [defaults | row if type(row) is dict else row for row in value]
    return [_with_defaults(item, rows) for item in value]
