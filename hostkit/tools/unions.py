"""Having pydantic go straight to the member of a union that a value can be.

Pydantic tries every member of a plain union and keeps every error. In a tree of models that
multiplies the time and the memory at each level, so a few hundred bytes could end the process.
"""

from collections.abc import Iterator
from typing import Any

from hostkit.tools.walk import Json

# The choices for a value that several members might take. They are left out of error messages.
UNDECIDED = _ANY_MEMBER, _ANY_MEMBER_BRIEFLY = ("", " ")

_SCALARS = frozenset({"str", "int", "float", "bool", "none", "literal", "date", "datetime"})
_ARRAYS = frozenset({"list", "tuple", "set", "frozenset"})
_NOT_SCHEMAS = ("metadata", "serialization", "default", "expected")
# With this, a union reports one error and keeps none of its members'.
_ONE_ERROR = {
    "custom_error_type": "no_member",
    "custom_error_message": "something in it fits none of the allowed types",
}


def schema_parts(node: Any) -> Iterator[Json]:
    """Every dict in one of pydantic's core schemas."""
    if isinstance(node, dict):
        yield node
        node = [inner for key, inner in node.items() if _holds_schemas(node, key)]
    for inner in node if isinstance(node, list | tuple) else ():
        yield from schema_parts(inner)


def with_direct_unions(node: Any, named: Json) -> Any:
    """A copy of a core schema whose unions choose a member first. `named` has its parts by ref."""
    if type(node) in (list, tuple):
        return type(node)(with_direct_unions(inner, named) for inner in node)
    if type(node) is not dict:
        return node
    node = {
        key: with_direct_unions(inner, named) if _holds_schemas(node, key) else inner
        for key, inner in node.items()
    }
    if node.get("type") != "union":
        return node
    members = [_Member(one[0] if isinstance(one, tuple) else one, named) for one in node["choices"]]
    if all(sum(kind in one.takes for one in members) < 2 for kind in (dict, list)):
        return node
    reference = {"ref": node.pop("ref")} if "ref" in node else {}
    return reference | _choosing(members, node)


class _Member:
    """What can be told about one member of a union without running it."""

    def __init__(self, schema: Json, named: Json) -> None:
        self.schema = schema
        layers = list(_layers(schema, named))
        kind, fields = layers[-1]["type"], layers[-1].get("fields")
        if isinstance(fields, list):
            fields = {field["name"]: field for field in fields}
        self.takes: tuple[type, ...] = (dict, list)
        if fields is not None or kind == "dict":
            self.takes = (dict,)
        elif kind in _SCALARS | _ARRAYS:
            self.takes = (list,) if kind in _ARRAYS else ()
        self._takes_other_keys = fields is None or any(map(_allows_extras, layers))
        # Whether it runs no code of its own, so that its fields alone decide what it takes.
        self._is_plain = not self._takes_other_keys and not any(map(_runs_code, layers))
        # What each key's value must be, in a form that can be compared.
        self._types: dict[str, list[Json]] = {}
        self._config = {k: v for one in layers for k, v in one.get("config", {}).items()}
        self._config.pop("title", None)
        self._required: list[set[str]] = []
        self._tags: dict[str, list[Any]] = {}
        for name, field in (fields or {}).items():
            self._add(name, field, named)
        class_name = next((one["cls"].__name__ for one in layers if "cls" in one), kind)
        # What an error calls it: its tag, if it has one.
        self.label: str = "|".join(map(str, next(iter(self._tags.values()), [class_name])))

    def may_take(self, value: Any) -> bool:
        """Whether an object or array is of this kind, with the right keys and `Literal` values."""
        if type(value) is not dict or dict not in self.takes:
            return type(value) in self.takes
        return (
            (self._takes_other_keys or value.keys() <= self._types.keys())
            and not any(names.isdisjoint(value) for names in self._required)
            and all(value[key] in tags for key, tags in self._tags.items() if key in value)
        )

    def reads_like(self, other: "_Member", value: Json) -> bool:
        """Whether the two must both take, or both refuse, an object that they both `may_take`."""
        both_plain = self._is_plain and other._is_plain
        return both_plain and all(self._types[key] == other._types[key] for key in value)

    def _add(self, name: str, field: Json, named: Json) -> None:
        alias, layers = field.get("validation_alias", name), list(_layers(field, named))
        if not isinstance(alias, str):  # It may be found under any of several paths.
            self._takes_other_keys, self._is_plain = True, False
            return
        parts = [_own_settings(part) for part in schema_parts(field)]
        self._types[name] = self._types[alias] = [*parts, self._config]
        if field.get("required", True) and all(one["type"] != "default" for one in layers):
            self._required.append({name, alias})
        if layers[-1]["type"] == "literal" and all(one["type"] != "nullable" for one in layers):
            self._tags[alias] = [getattr(tag, "value", tag) for tag in layers[-1]["expected"]]


def _choosing(members: list[_Member], union: Json) -> Json:
    by_label: dict[str, _Member] = {}
    for number, member in enumerate(members, 1):
        is_taken = member.label in by_label or member.label in UNDECIDED
        by_label[f"{member.label}#{number}" if is_taken else member.label] = member

    def choose(value: Any) -> str:
        labels = [label for label, member in by_label.items() if member.may_take(value)]
        # Among members that read it alike, pydantic too would settle on the first.
        if labels and all(
            by_label[labels[0]].reads_like(by_label[one], value) for one in labels[1:]
        ):
            return labels[0]
        return _ANY_MEMBER_BRIEFLY if _is_deeper_than(2, value) else _ANY_MEMBER

    choices = {label: member.schema for label, member in by_label.items()}
    choices |= {_ANY_MEMBER: union, _ANY_MEMBER_BRIEFLY: union | _ONE_ERROR}
    return {"type": "tagged-union", "discriminator": choose, "choices": choices}


def _is_deeper_than(levels: int, value: Any) -> bool:
    if type(value) not in (dict, list):
        return False
    inner = value.values() if type(value) is dict else value
    return not levels or any(_is_deeper_than(levels - 1, one) for one in inner)


def _layers(node: Json, named: Json) -> Iterator[Json]:
    """A schema, and then what each reference, default, validator or class in it wraps."""
    yield node
    while "schema" in node or "schema_ref" in node:
        yield (node := node.get("schema") or named[node["schema_ref"]])


def _own_settings(node: Json) -> Json:
    """A schema without the schemas inside it, which `schema_parts` lists apart."""
    return {
        key: one
        for key, one in node.items()
        if key == "expected" or not isinstance(one, dict | list | tuple)
    }


def _runs_code(node: Json) -> bool:
    return any(node.get(key) for key in ("function", "post_init", "custom_init"))


def _allows_extras(node: Json) -> bool:
    config = node.get("config", {})
    return "allow" in (node.get("extra_behavior"), config.get("extra_fields_behavior"))


def _holds_schemas(node: Json, key: str) -> bool:
    # A dict with no type is a table of fields, which may have any name.
    return key not in _NOT_SCHEMAS or not isinstance(node.get("type"), str)
