"""Having pydantic go straight to the member of a union that a value can be.

Pydantic tries every member of a plain union and keeps every error. In a tree of models that
multiplies the time and the memory at each level, so a few hundred bytes could end the process.

Keys and `Literal` fields usually leave one member. Where they leave several, pydantic tries those
once for each subtree, and its choice is remembered for the trials of the levels above.
"""

from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import msgspec
from attrs import Factory, define

from hostkit.tools.walk import Json

# How many values the trials for one argument may read, counting each as often as it is read.
MAX_TRIAL_VALUES = 2_000_000

# The choice that leaves a value to pydantic's own union. It is left out of error messages.
ANY_MEMBER = ""

_SCALARS = frozenset({"str", "int", "float", "bool", "none", "literal", "date", "datetime"})
_ARRAYS = frozenset({"list", "tuple", "set", "frozenset"})
_NOT_SCHEMAS = ("metadata", "serialization", "default", "expected")


@define
class _Trials:
    """The trials of one validation."""

    # The member that won, by the union and the hash of the value.
    winners: dict[tuple["_Union", int], str] = Factory(dict)
    values_read: int = 0


_trials: ContextVar[_Trials] = ContextVar("trials")


def schema_parts(node: Any) -> Iterator[Json]:
    """Every dict in one of pydantic's core schemas."""
    if isinstance(node, dict):
        yield node
        node = [inner for key, inner in node.items() if _holds_schemas(node, key)]
    for inner in node if isinstance(node, list | tuple) else ():
        yield from schema_parts(inner)


class DirectUnions:
    """Validates like a core schema of pydantic's, but each union chooses its member first."""

    def __init__(self, schema: Json) -> None:
        parts = schema_parts(schema)
        self.named = {part["ref"]: part for part in parts if isinstance(part.get("ref"), str)}
        self._definitions = self._rewritten(schema["definitions"])
        self._validator = self.validator_for(self._rewritten(schema["schema"]))

    def validate_json(self, text: bytes) -> Any:
        token = _trials.set(_Trials())
        try:
            return self._validator.validate_json(text)
        finally:
            _trials.reset(token)

    def validator_for(self, part: Json) -> Any:
        from pydantic_core import SchemaValidator

        schema = {"type": "definitions", "schema": part, "definitions": self._definitions}
        return SchemaValidator(schema, _use_prebuilt=False)

    def _rewritten(self, node: Any) -> Any:
        if type(node) in (list, tuple):
            return type(node)(map(self._rewritten, node))
        if type(node) is not dict:
            return node
        node = {
            key: self._rewritten(inner) if _holds_schemas(node, key) else inner
            for key, inner in node.items()
        }
        return _Union(node, self).schema() if node.get("type") == "union" else node


class _Union:
    """One union of a core schema, with its members by the labels that errors call them."""

    def __init__(self, union: Json, whole: DirectUnions) -> None:
        self._union = union
        self._whole = whole
        self._validators: dict[tuple[str, ...], Any] = {}
        self._members: dict[str, _Member] = {}
        for number, choice in enumerate(union["choices"], 1):
            member = _Member(choice[0] if isinstance(choice, tuple) else choice, whole.named)
            is_taken = member.label in (*self._members, ANY_MEMBER)
            self._members[f"{member.label}#{number}" if is_taken else member.label] = member

    def schema(self) -> Json:
        """A tagged union to stand in its place, if several members take objects or arrays."""
        members, union = self._members, dict(self._union)
        if all(sum(kind in one.takes for one in members.values()) < 2 for kind in (dict, list)):
            return union
        reference = {"ref": union.pop("ref")} if "ref" in union else {}
        choices = {label: one.schema for label, one in members.items()} | {ANY_MEMBER: union}
        return {
            "type": "tagged-union",
            "discriminator": self._choose,
            "choices": choices,
            **reference,
        }

    def _choose(self, value: Any) -> str:
        labels = tuple(label for label, one in self._members.items() if one.may_take(value))
        if len(labels) == 1:
            return labels[0]
        if not _is_deeper_than(2, value):
            return ANY_MEMBER
        try:
            text = msgspec.json.encode(value)
        except TypeError:  # A validator has put objects of its own into the value.
            return ANY_MEMBER
        # An `Iterable` field is validated later, when the tool reads it.
        trials, key = _trials.get(None) or _Trials(), (self, hash(text))
        trials.values_read += text.count(b",")
        if trials.values_read > MAX_TRIAL_VALUES:
            raise ValueError("it is too large for a tree whose types have the same keys")
        if key not in trials.winners:
            trials.winners[key] = self._winner(labels or tuple(self._members), text)
        return trials.winners[key]

    def _winner(self, labels: tuple[str, ...], text: bytes) -> str:
        """The member that pydantic chooses, or else the one with the deepest and fewest errors."""
        from pydantic_core import ValidationError, core_schema

        def giving(label: str) -> Any:
            member: Any = self._members[label].schema
            return core_schema.no_info_after_validator_function(lambda _: label, member), label

        if labels not in self._validators:
            trial = core_schema.union_schema(
                list(map(giving, labels)), mode=self._union.get("mode")
            )
            self._validators[labels] = self._whole.validator_for(dict(trial))
        try:
            return str(self._validators[labels].validate_json(text))
        except ValidationError as error:
            depths: dict[str, list[int]] = {}
            for one in error.errors(include_url=False, include_context=False, include_input=False):
                depths.setdefault(str(one["loc"][0]), []).append(len(one["loc"]))
            return max(depths, key=lambda label: (max(depths[label]), -len(depths[label])))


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
        self._keys: set[str] = set()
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
            (self._takes_other_keys or value.keys() <= self._keys)
            and not any(names.isdisjoint(value) for names in self._required)
            and all(value[key] in tags for key, tags in self._tags.items() if key in value)
        )

    def _add(self, name: str, field: Json, named: Json) -> None:
        alias, layers = field.get("validation_alias", name), list(_layers(field, named))
        if not isinstance(alias, str):  # It may be found under any of several paths.
            self._takes_other_keys = True
            return
        self._keys |= {name, alias}
        if field.get("required", True) and all(one["type"] != "default" for one in layers):
            self._required.append({name, alias})
        if layers[-1]["type"] == "literal" and all(one["type"] != "nullable" for one in layers):
            self._tags[alias] = [getattr(tag, "value", tag) for tag in layers[-1]["expected"]]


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


def _allows_extras(node: Json) -> bool:
    config = node.get("config", {})
    return "allow" in (node.get("extra_behavior"), config.get("extra_fields_behavior"))


def _holds_schemas(node: Json, key: str) -> bool:
    # A dict with no type is a table of fields, which may have any name.
    return key not in _NOT_SCHEMAS or not isinstance(node.get("type"), str)
