"""Turning `3.0` into `3` where a schema asks for an integer.

JSON Schema counts the two as equal, but a server written in Go or Rust refuses the first.
"""

from functools import cached_property
from itertools import chain, repeat
from typing import Any

from hostkit.text import clip
from hostkit.tools import walk
from hostkit.tools.subschemas import SchemaGraph, Subschema, describing
from hostkit.tools.walk import Json

# From here on a float cannot hold every integer, so reading one may have rounded it.
INEXACT = 2**53

_NUMBERS = {"integer", "number"}
_UNNAMED = walk.IN_USE - walk.SAME_VALUE - {"properties"}
_MAY_HOLD_FLOAT = frozenset({float, dict, list})


def exact_integer(number: float) -> int:
    """The `int` for a whole number. Raises `ValueError` for a float that may have been rounded."""
    if type(number) is float and abs(number) >= INEXACT:
        raise ValueError("write so large an integer without a decimal point or an exponent")
    return int(number)


class Integers:
    """The integers of one schema."""

    def __init__(self, root: Subschema) -> None:
        self._root = root

    @classmethod
    def of(cls, schema: Json) -> "Integers":
        return cls(SchemaGraph(schema).node(schema))

    @cached_property
    def _place(self) -> "_IntegerPlace":
        schema = self._root.graph.root
        return _IntegerPlace(list(walk.parts(schema, schema)), schema, {})

    def exact(self, value: Any) -> Any:
        """A valid value, copied if it needs an `int` for a float. Raises as `exact_integer`."""
        place = self._place
        if type(value) is not dict or place.unnamed:
            return _with_integers(value, [self._root]) if place.hold_float([value]) else value
        for name, inner in place.named.items():  # The same, but quicker for flat arguments.
            if type(member := value.get(name)) in _MAY_HOLD_FLOAT and inner.hold_float([member]):
                return _with_integers(value, [self._root])
        return value


def _with_integers(value: Any, nodes: list[Subschema]) -> Any:
    """A copy of a valid value, with an `int` wherever these parts allow no other number."""
    if not nodes or type(value) not in _MAY_HOLD_FLOAT:
        return value
    nodes = describing(nodes, value)
    if type(value) is float:
        types = {name for node in nodes for name in node.types} & _NUMBERS
        return exact_integer(value) if value.is_integer() and types == {"integer"} else value

    def inner(key: str | int) -> Any:
        try:
            return _with_integers(value[key], [one for node in nodes for one in node.members(key)])
        except ValueError as error:
            separator = ": " if type(value[key]) is float else "."
            raise ValueError(f"{clip(str(key), 100)}{separator}{error}") from None

    if type(value) is dict:
        return {key: inner(key) for key in value}
    return list(map(inner, range(len(value))))


class _IntegerPlace:
    """One place in a schema, with a quick test for floats there. Most calls have none.

    It reads a table a column at a time, and only the columns that lead to an integer.
    """

    def __init__(self, parts: list[Json], root: Json, known: dict[Any, "_IntegerPlace"]) -> None:
        self._parts = parts
        self._root = root
        self._known = known
        self._is_integer = any(map(_is_integer, parts))

    def hold_float(self, column: list[Any]) -> bool:
        """Whether these values, all from this place, have a float where an integer may stand."""
        kinds = set(map(type, column))
        if self._is_integer and float in kinds:
            return True
        objects, arrays = _only(dict, column, kinds), _only(list, column, kinds)
        for name, place in self.named.items() if objects else ():
            if place.hold_float(list(map(dict.get, objects, repeat(name)))):
                return True
        if not (self.unnamed and (objects or arrays)):
            return False
        others = (item for one in objects for key, item in one.items() if key not in self.named)
        return self.unnamed.hold_float([*others, *chain.from_iterable(arrays)])

    @cached_property
    def named(self) -> dict[str, "_IntegerPlace"]:
        """The declared properties that lead to an integer."""
        names = dict.fromkeys(name for part in self._parts for name in part.get("properties", ()))
        places = {name: self._at(walk.parts_at(self._parts, name, self._root)) for name in names}
        return {name: place for name, place in places.items() if place}

    @cached_property
    def unnamed(self) -> "_IntegerPlace | None":
        """Array items and undeclared properties together, if they lead to an integer."""
        held = [inner for part in self._parts for inner in walk.children(part, _UNNAMED)]
        return self._at(walk.parts_of_each(held, self._root))

    def _at(self, parts: list[Json]) -> "_IntegerPlace | None":
        if not any(map(_is_integer, walk.descendants({"anyOf": parts}, self._root))):
            return None
        place = _IntegerPlace(parts, self._root, self._known)
        return self._known.setdefault(frozenset(map(id, parts)), place)


def _only(kind: type, column: list[Any], kinds: set[type]) -> list[Any]:
    if kind not in kinds:
        return []
    return column if len(kinds) == 1 else [value for value in column if type(value) is kind]


def _is_integer(schema: Json) -> bool:
    return "integer" in schema.get("type", ())
