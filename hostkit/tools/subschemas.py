"""A schema as a graph of parts, each of which can judge a value alone.

The validator answers yes or no in linear time. Its own list of errors covers every branch of every
union, which is exponential for a recursive schema, so hostkit never asks for that list. Whatever
needs to know where and why follows this graph, and asks yes or no along the way.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hostkit.tools import walk
from hostkit.tools.walk import Json

if TYPE_CHECKING:  # An isolated plugin's process makes tools, but never validates.
    from jsonschema_rs import Registry, Validator

_URI = "json-schema:///"
# Errors leave the offending value out, as it may be a secret.
_OPTIONS: Json = {"offline": True, "validate_formats": False, "mask": "the value"}
_ANYTHING: Json = {}
_NOTHING: Json = {"not": {}}
_NOTES = {"title", "description", "default"}
# The keywords that judge a value without help from another schema.
_OWN = frozenset(
    {"type", "enum", "const", "pattern", "minLength", "maxLength", "multipleOf"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
    | {"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"}
    | {"required", "dependentRequired", "contentEncoding", "contentMediaType"}
)
_NAMING = ("properties", "patternProperties", "additionalProperties", "dependencies")


def compile_schema(schema: Any) -> "Validator":
    """Compile a schema without fetching anything."""
    import jsonschema_rs

    return jsonschema_rs.validator_for(schema, **_OPTIONS)


class SchemaGraph:
    """Makes the `Subschema` for each part of one schema, when it is first needed."""

    def __init__(self, root: Json) -> None:
        self.root = root
        self._nodes: dict[int, Subschema] = {}

    def node(self, schema: Json | bool) -> "Subschema":
        if isinstance(schema, bool):
            schema = _ANYTHING if schema else _NOTHING
        if (node := self._nodes.get(id(schema))) is None:
            target = walk.follow(self.root, schema.get("$ref"))
            is_alias = isinstance(target, dict) and schema.keys() - _NOTES == {"$ref"}
            node = self.node(target) if is_alias and "$ref" not in target else None
            node = self._nodes[id(schema)] = node or Subschema(self, schema)
        return node

    def compile_in_place(self, schema: Json) -> "Validator":
        """A validator for a part of the root, whose references resolve as they do there."""
        from jsonschema_rs import validator_at

        if (pointer := self._pointers.get(id(schema))) is None:
            return compile_schema(schema)
        return validator_at(_URI, pointer, registry=self._registry, **_OPTIONS)

    def compile_alone(self, schema: Json) -> "Validator":
        """A validator, in the root's draft, for a schema that refers to nothing."""
        return compile_schema(
            {key: self.root[key] for key in self.root.keys() & {"$schema"}} | schema
        )

    @cached_property
    def _registry(self) -> "Registry":
        from jsonschema_rs import Registry

        return Registry([(_URI, self.root)])

    @cached_property
    def _pointers(self) -> dict[int, str]:
        return {id(part): pointer for pointer, part in walk.objects(self.root)}


class Choice:
    """An `anyOf`, or a `oneOf`, which is `exclusive`."""

    def __init__(self, branches: list["Subschema"], exclusive: bool) -> None:
        self.branches = branches
        self.exclusive = exclusive
        # The property that tells the most branches apart, and the branch for each of its values.
        self.tag: str | None = None
        self.by_tag: dict[Any, Subschema] = {}
        most = 1
        for name in dict.fromkeys(name for branch in branches for name in branch.constants):
            pairs = [(value, one) for one in branches for value in one.constants.get(name, ())]
            by_tag = dict(pairs)
            if len(by_tag) == len(pairs) and (count := len(set(by_tag.values()))) > most:
                self.tag, self.by_tag, most = name, by_tag, count

    def tagged(self, value: Any) -> "Subschema | None":
        """The branch that the value's tag selects."""
        tag = value.get(self.tag) if self.tag and isinstance(value, dict) else None
        return self.by_tag.get(tag) if isinstance(tag, str | int) else None


class Subschema:
    """One part of a schema."""

    def __init__(self, graph: SchemaGraph, schema: Json) -> None:
        self.graph = graph
        self.schema = schema
        self.properties: Json = schema.get("properties", {})
        kinds = schema.get("type", ())
        self.types: tuple[str, ...] = (kinds,) if isinstance(kinds, str) else tuple(kinds)
        self.is_simple = schema.keys().isdisjoint({"$ref", "if", *walk.SAME_VALUE})
        self._members: dict[str | int, list[Subschema]] = {}

    @cached_property
    def is_valid(self) -> Callable[[Any], bool]:
        return self.graph.compile_in_place(self.schema).is_valid

    @cached_property
    def has_type(self) -> Callable[[Any], bool]:
        """Whether a value is of a type that this part's own `type` allows."""
        return self.graph.compile_alone({"type": self.types} if self.types else {}).is_valid

    @cached_property
    def own(self) -> "Validator":
        """Checks a value itself, and neither its members nor this part's branches."""
        kept = {key: held for key, held in self.schema.items() if key in _OWN or key in _NAMING}
        own = walk.rebuilt(kept, lambda _: _ANYTHING)
        if walk.members(self.schema, self.tuple_length) == [False]:
            own["maxItems"] = self.tuple_length
        return self.graph.compile_alone(own)

    @cached_property
    def tuple_length(self) -> int:
        """How many of an array's first items have a schema of their own."""
        held = (self.schema.get(keyword) for keyword in ("prefixItems", "items"))
        return next((len(one) for one in held if isinstance(one, list | tuple)), 0)

    def members(self, key: str | int) -> list["Subschema"]:
        """The parts that describe one property or item. Whether it may exist is left to `own`."""
        if isinstance(key, int):
            key = min(key, self.tuple_length)
        if (found := self._members.get(key)) is None:
            held = walk.members(self.schema, key)
            found = [self.graph.node(inner) for inner in held if isinstance(inner, dict)]
            if isinstance(key, int) or key in self.properties:
                self._members[key] = found
        return found

    def obligations(self, value: Any) -> Iterator["Subschema"]:
        """The other parts that this value must satisfy too."""
        schema, node = self.schema, self.graph.node
        if (target := walk.follow(self.graph.root, schema.get("$ref"))) is not None:
            yield node(target)
        yield from map(node, schema.get("allOf", ()))
        if isinstance(condition := schema.get("if"), dict | bool):
            yield node(schema.get("then" if node(condition).is_valid(value) else "else", True))
        for keyword in ("dependentSchemas", "dependencies") if isinstance(value, dict) else ():
            held = schema.get(keyword, {}).items()
            yield from (node(one) for name, one in held if name in value and isinstance(one, dict))

    @cached_property
    def choices(self) -> list[Choice]:
        return [
            Choice(list(map(self.graph.node, self.schema[keyword])), exclusive=keyword == "oneOf")
            for keyword in filter(self.schema.get, ("anyOf", "oneOf"))
        ]

    @cached_property
    def constants(self) -> dict[str, list[str | int]]:
        """The properties that this part limits to a few names or numbers, with those values."""
        root, found = self.graph.root, {}
        for part in walk.descendants(self.schema, root, ("allOf",)):
            for name, described in part.get("properties", {}).items():
                for inner in walk.descendants(described, root, ("allOf",)):
                    values = [inner["const"]] if "const" in inner else inner.get("enum", ())
                    if values := [value for value in values if isinstance(value, str | int)]:
                        found[name] = values
        return found

    @cached_property
    def defaults(self) -> Json:
        return walk.defaults(self.schema)

    @cached_property
    def has_inner_defaults(self) -> bool:
        """Whether any part under this one gives a property a default."""
        root = self.graph.root
        below = [
            walk.follow(root, self.schema.get("$ref")),
            *walk.children(self.schema, walk.IN_USE),
        ]
        return any(map(walk.defaults, walk.descendants({"anyOf": below}, root)))


def describing(nodes: Iterable[Subschema], value: Any) -> list[Subschema]:
    """These parts and all others that describe a valid value: of a union, the branches it fits."""
    found = list(dict.fromkeys(nodes))
    for node in found:
        if not node.is_simple:
            more = list(node.obligations(value))
            for choice in node.choices:
                more += [branch for branch in choice.branches if branch.is_valid(value)]
            found += [part for part in dict.fromkeys(more) if part not in found]
    return found
