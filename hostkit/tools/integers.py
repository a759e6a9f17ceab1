"""Turning `3.0` into `3` where a schema asks for an integer.

JSON Schema counts the two as equal, but a server written in Go or Rust refuses the first.
"""

from functools import cached_property
from itertools import chain, repeat
from typing import Any

from hostkit.tools import walk
from hostkit.tools.subschemas import Subschema, describing
from hostkit.tools.walk import Json

_NUMBERS = {"integer", "number"}
_UNNAMED = walk.IN_USE - walk.SAME_VALUE - {"properties"}


def with_integers(value: Any, nodes: list[Subschema]) -> Any:
    """A copy of a valid value, with an `int` wherever these parts allow no other number."""
    if not nodes or type(value) not in (float, dict, list):
        return value
    nodes = describing(nodes, value)
    if type(value) is float:
        types = {name for node in nodes for name in node.types}
        return int(value) if value.is_integer() and types & _NUMBERS == {"integer"} else value

    def inner(key: str | int) -> Any:
        return with_integers(value[key], [one for node in nodes for one in node.members(key)])

    if type(value) is dict:
        return {key: inner(key) for key in value}
    return list(map(inner, range(len(value))))


class IntegerPlaces:
    """A quick test for whether `with_integers` might change anything, since most calls need none.

    It reads a table a column at a time, and only the columns that lead to an integer.
    """

    def __init__(self, parts: list[Json], root: Json, known: dict[Any, "IntegerPlaces"]) -> None:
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
    def named(self) -> dict[str, "IntegerPlaces"]:
        """The declared properties that lead to an integer."""
        names = dict.fromkeys(name for part in self._parts for name in part.get("properties", ()))
        places = {name: self._at(walk.parts_at(self._parts, name, self._root)) for name in names}
        return {name: place for name, place in places.items() if place}

    @cached_property
    def unnamed(self) -> "IntegerPlaces | None":
        """Array items and undeclared properties together, if they lead to an integer."""
        held = [inner for part in self._parts for inner in walk.children(part, _UNNAMED)]
        return self._at(list(walk.parts({"anyOf": held}, self._root))[1:])

    def _at(self, parts: list[Json]) -> "IntegerPlaces | None":
        if not any(map(_is_integer, walk.descendants({"anyOf": parts}, self._root))):
            return None
        place = IntegerPlaces(parts, self._root, self._known)
        return self._known.setdefault(frozenset(map(id, parts)), place)


def _only(kind: type, column: list[Any], kinds: set[type]) -> list[Any]:
    if kind not in kinds:
        return []
    return column if len(kinds) == 1 else [value for value in column if type(value) is kind]


def _is_integer(schema: Json) -> bool:
    return "integer" in schema.get("type", ())
