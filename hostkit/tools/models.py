"""Converting validated JSON into types that pydantic describes, in time linear in its size."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec

from hostkit.errors import describe
from hostkit.tools.walk import Json

# These read a Python value just as they read JSON, which saves encoding it.
_SAME_AS_JSON = frozenset(
    {"definitions", "definition-ref", "model", "model-fields", "model-field", "default"}
    | {"typed-dict", "typed-dict-field", "list", "dict", "nullable", "literal", "enum"}
    | {"str", "int", "float", "bool", "none", "any"}
)
_NEVER_OBJECTS = frozenset({"str", "int", "float", "bool", "none", "literal", "list"})
_NOT_SCHEMAS = ("metadata", "serialization", "default", "expected")
_UNTAGGED = ""


class ModelConverter:
    """Makes the value of one annotation. Raises `ValueError` with a short reason."""

    def __init__(self, adapter: Any) -> None:
        self._adapter = adapter

    def __call__(self, value: Any) -> Any:
        try:
            return self._validate(value)
        except ValueError as error:
            raise ValueError(refusal(error)) from None

    @cached_property
    def _validate(self) -> Callable[[Any], Any]:
        from pydantic_core import SchemaValidator

        schema, validator = self._adapter.core_schema, self._adapter.validator
        parts = list(_parts(schema))
        kinds = {kind for part in parts if isinstance(kind := part.get("type"), str)}
        if kinds <= _SAME_AS_JSON and not any(part.get("strict") for part in parts):
            return validator.validate_python  # type: ignore[no-any-return]
        if "union" in kinds and "definitions" in kinds:
            named = {part["ref"]: part for part in parts if isinstance(part.get("ref"), str)}
            # An older pydantic cannot be told to pass over each model's ready-made validator.
            with suppress(TypeError):
                validator = SchemaValidator(_with_tags(schema, named), _use_prebuilt=False)
        return lambda value: validator.validate_json(msgspec.json.encode(value))


def refusal(error: Exception) -> str:
    """The first few reasons in a validation error. Pydantic's own text would repeat the input."""
    if not callable(errors := getattr(error, "errors", None)):
        return describe(error)
    found = errors(include_url=False, include_context=False, include_input=False)[:5]
    places = (".".join(str(step) for step in one["loc"] if step != _UNTAGGED) for one in found)
    return "; ".join(
        f"{place}: {one['msg']}" if place else one["msg"]
        for place, one in zip(places, found, strict=True)
    )


def _parts(node: Any) -> Iterator[Json]:
    """Every dict in one of pydantic's core schemas."""
    if isinstance(node, dict):
        yield node
        node = [inner for key, inner in node.items() if _holds_schemas(node, key)]
    for inner in node if isinstance(node, list | tuple) else ():
        yield from _parts(inner)


def _holds_schemas(node: Json, key: str) -> bool:
    # A dict with no type is a table of fields, which may have any name.
    return key not in _NOT_SCHEMAS or not isinstance(node.get("type"), str)


def _with_tags(node: Any, named: Json) -> Any:
    """A copy of a core schema whose unions of models go by a `Literal` field, where they have one.

    Pydantic tries every member of a plain union, which doubles the time at each level of a tree.
    """
    if type(node) in (list, tuple):
        return type(node)(_with_tags(inner, named) for inner in node)
    if type(node) is not dict:
        return node
    node = {k: _with_tags(v, named) if _holds_schemas(node, k) else v for k, v in node.items()}
    if node.get("type") != "union":
        return node
    members = [one[0] if isinstance(one, tuple) else one for one in node["choices"]]
    models = [(one, _literals(one, named)) for one in members if one["type"] not in _NEVER_OBJECTS]
    for name in models[0][1] if len(models) > 1 else ():
        pairs = [(tag, model) for model, literals in models for tag in literals.get(name, ())]
        if all(name in literals for _, literals in models) and len(dict(pairs)) == len(pairs):
            reference = {"ref": node.pop("ref")} if "ref" in node else {}
            return reference | _tagged_union(name, dict(pairs), node)
    return node


def _tagged_union(name: str, by_tag: dict[Any, Json], untagged: Json) -> Json:
    def tag_of(value: Any) -> Any:
        tag = value.get(name) if isinstance(value, dict) else None
        return tag if isinstance(tag, str | int) and tag in by_tag else _UNTAGGED

    choices = {_UNTAGGED: untagged} | by_tag
    return {"type": "tagged-union", "discriminator": tag_of, "choices": choices}


def _literals(node: Json, named: Json) -> dict[str, list[Any]]:
    """The values that each `Literal` field of a model allows, by the field's name in JSON."""
    fields = _innermost(node, named).get("fields", {})
    found = {}
    for name, field in (
        fields.items() if isinstance(fields, dict) else ((f["name"], f) for f in fields)
    ):
        alias, inner = field.get("validation_alias", name), _innermost(field, named)
        if isinstance(alias, str) and inner["type"] == "literal":
            found[alias] = [getattr(tag, "value", tag) for tag in inner["expected"]]
    return found


def _innermost(node: Json, named: Json) -> Json:
    """What a reference, a default, a validator or a class wraps."""
    while "schema" in node or "schema_ref" in node:
        node = node.get("schema") or named[node["schema_ref"]]
    return node
