"""What to do with a value that its schema refuses: mend a model's slips, and explain the rest.

Three slips are mended, because each has only one reading: JSON inside a string where no string may
stand, `null` for an optional property that takes no null, and `3.0` for an integer.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress, count, islice, repeat
from operator import not_
from typing import Any, NamedTuple, TypeVar

import msgspec
from jsonschema_rs import ValidationErrorKind

from hostkit.text import clip, suggest
from hostkit.tools import walk
from hostkit.tools.integers import INEXACT
from hostkit.tools.subschemas import Choice, Subschema
from hostkit.tools.walk import Json

K = TypeVar("K")

PROBLEMS_SHOWN = 5

_NOT_OF_TYPE = "the value is not of type "
# The distance of a branch that wants another type altogether.
_WRONG_TYPE = 1_000_000
# A failure under one of these is reported by the keyword's name.
_OPAQUE = ("not", "contains", "propertyNames", "unevaluatedProperties", "unevaluatedItems")


class Problem(NamedTuple):
    """One reason for a refusal. Most belong to branches that lose, so the wording is put off."""

    messages: Callable[[], Iterable[str]]
    # How far the value is from this branch's shape, such as by two missing properties.
    distance: int = 1
    path: tuple[str | int, ...] = ()
    # The nearest tag that selected a branch on the way here.
    branch: str = ""


# The value, which is the same object unless it was mended, and what is still wrong with it.
Mended = tuple[Any, Sequence[Problem]]


def mend(node: Subschema, value: Json) -> tuple[Json, Sequence[Problem]]:
    """Mend a copy of the value. The search ends at the first few problems."""
    return _Mender().mend(node, value)


def explain_problems(problems: Sequence[Problem]) -> str:
    """One line that says where each problem is, and then what it is."""
    lines = (
        ": ".join(filter(None, (place, clip(message, 300) + problem.branch)))
        for problem in problems
        for place in [".".join(clip(str(step), 100) for step in problem.path)]
        for message in problem.messages()
    )
    return "; ".join(islice(lines, PROBLEMS_SHOWN)) or "the value does not fit its schema"


class _Mender:
    """One search. It visits each pair of a union and a value once, however it gets there."""

    def __init__(self) -> None:
        # Holding each value keeps its id from being used again.
        self._visited: dict[tuple[Subschema, int], tuple[Any, Mended]] = {}

    def mend(self, node: Subschema, value: Any) -> Mended:
        if node.is_simple:
            return self._mend(node, value)
        if (key := (node, id(value))) not in self._visited:
            self._visited[key] = value, (value, ())  # For a part that refers to itself.
            self._visited[key] = value, self._mend(node, value)
        return self._visited[key][1]

    def _mend(self, node: Subschema, value: Any) -> Mended:
        if not node.has_type(value) or (type(value) is str and _is_unlisted(node, value)):
            value = _respelled(node, value)
            if not node.has_type(value):
                return value, [Problem(partial(_wrong_type, node, value), _WRONG_TYPE)]
        problems: list[Problem] = []
        if type(value) in (dict, list):
            value = self._mend_members(node, value, problems)
        if not node.own.is_valid(value):
            problems.insert(0, Problem(partial(_own_errors, node, value), _distance(node, value)))
        if not node.is_simple:
            for part in node.obligations(value):
                value, more = self.mend(part, value)
                problems += more
            for choice in node.choices:
                value, more = self._choose(choice, value)
                problems += more
        if not problems and not node.schema.keys().isdisjoint(_OPAQUE) and not node.is_valid(value):
            problems.append(Problem(partial(_opaque_errors, node, value)))
        return value, problems[:PROBLEMS_SHOWN]

    def _mend_members(self, node: Subschema, value: Any, problems: list[Problem]) -> Any:
        """Mend an object's properties or an array's items, copying it only if one changes."""
        mended = value
        for key in _suspect_keys(node, value):
            item, found = self._mend_member(node, key, value[key])
            is_omitted = found and item is None and _is_optional(node, key)
            if is_omitted or item is not value[key]:
                mended = value.copy() if mended is value else mended
                mended[key] = item
            if is_omitted:
                del mended[key]
            else:
                problems += found
            if len(problems) >= PROBLEMS_SHOWN:
                break
        return mended

    def _mend_member(self, node: Subschema, key: str | int, item: Any) -> Mended:
        problems = []
        for member in node.members(key):
            if not member.is_valid(item):
                item, found = self.mend(member, item)
                problems += [problem._replace(path=(key, *problem.path)) for problem in found]
        return item, problems

    def _choose(self, choice: Choice, value: Any) -> Mended:
        """Follow the branch that the tag selects, or else one that fits, or else the nearest."""
        if branch := choice.tagged(value):
            mended, problems = self.mend(branch, value)
            if not problems or not any(other.is_valid(value) for other in choice.branches):
                note = f" (where {choice.tag} is {_json(value[choice.tag])})"
                return mended, [one._replace(branch=one.branch or note) for one in problems]
        outcomes = [self.mend(branch, value) for branch in choice.branches]
        if fitting := [mended for mended, problems in outcomes if not problems]:
            unchanged = sum(mended is value for mended in fitting)
            if choice.exclusive and unchanged > 1:
                return value, [Problem(lambda: ["the value fits more than one of its choices"])]
            return value if unchanged else fitting[0], ()
        mended, problems = min(outcomes, key=lambda outcome: _remoteness(outcome[1]))
        if choice.tag and type(mended) is dict and choice.tag in mended:
            if mended is not value and choice.tagged(mended):
                return self._choose(choice, mended)
            message = f"the value is not one of {', '.join(map(_json, choice.by_tag))}"
            return value, [Problem(lambda: [message], path=(choice.tag,))]
        if type(mended) in (dict, list) and _remoteness(problems)[0] < _WRONG_TYPE:
            return mended, problems
        firsts = [problems[0] for _, problems in outcomes]
        return value, [_joined([one for one in firsts if one.distance < _WRONG_TYPE] or firsts)]


def _suspect_keys(node: Subschema, value: Any) -> Iterator[str | int]:
    """The keys of an object, or the indexes of an array, whose members may need mending."""
    if type(value) is list:
        start = node.tuple_length
        yield from range(min(start, len(value)))
        for rest in node.members(start):
            yield from _refused(rest, count(start), islice(value, start, None))
    elif "patternProperties" in node.schema:
        yield from value
    else:
        yield from (key for key in node.properties if key in value)
        if isinstance(others := node.schema.get("additionalProperties"), dict):
            refused = _refused(node.graph.node(others), value, value.values())
            yield from (key for key in refused if key not in node.properties)


def _refused(node: Subschema, keys: Iterable[K], items: Iterable[Any]) -> Iterable[K]:
    """The keys of the items that this part refuses. Good items are passed over at C's speed."""
    return compress(keys, map(not_, map(node.is_valid, items)))


def _is_unlisted(node: Subschema, text: str) -> bool:
    return text != node.schema.get("const", text) or text not in node.schema.get("enum", (text,))


def _is_optional(node: Subschema, key: str | int) -> bool:
    return key in node.properties and key not in node.schema.get("required", ())


def _respelled(node: Subschema, value: Any) -> Any:
    """What the value plainly stands for, if that is null or of a type that this part allows."""
    meant = value
    if type(meant) is str:
        with suppress(ValueError, RecursionError):
            meant = msgspec.json.decode(meant)
    if type(meant) is float and meant.is_integer() and "integer" in node.types:
        meant = int(meant) if abs(meant) < INEXACT else meant
    return meant if type(meant) is not str and (meant is None or node.has_type(meant)) else value


def _distance(node: Subschema, value: Any) -> int:
    if type(value) is not dict:
        return 1
    missing = sum(name not in value for name in node.schema.get("required", ()))
    return missing + len(value) - sum(name in value for name in node.properties) or 1


def _remoteness(problems: Sequence[Problem]) -> tuple[int, int, int]:
    """Orders branches: first the one whose shape the value has, then the one that got deepest."""
    distance = sum(problem.distance for problem in problems if not problem.path)
    return distance, -max(len(problem.path) for problem in problems), len(problems)


def _joined(problems: Sequence[Problem]) -> Problem:
    """One problem for a value that every branch refuses outright."""

    def messages() -> list[str]:
        each = chain.from_iterable(islice(problem.messages(), 1) for problem in problems)
        return [", and ".join(dict.fromkeys(each)).replace(f", and {_NOT_OF_TYPE}", " or ")]

    return problems[0]._replace(messages=messages)


def _wrong_type(node: Subschema, value: Any) -> list[str]:
    hint = ' (write a list as ["a", "b"])' if type(value) is str and "array" in node.types else ""
    return [f"{_NOT_OF_TYPE}{' or '.join(map(_json, node.types))}{hint}"]


def _own_errors(node: Subschema, value: Any) -> Iterable[str]:
    if type(value) is dict and node.schema.keys().isdisjoint({"const", "enum"}):
        value = dict(zip(value, repeat(None)))  # Each error would copy all that is inside.
    for error in node.own.iter_errors(value):
        hint = ""
        if isinstance(error.kind, ValidationErrorKind.AdditionalProperties):
            hint = suggest(clip(error.kind.unexpected[0], 100), node.properties).strip()
        place = "".join(f"{step}: " for step in error.instance_path)
        yield place + clip(error.message, 200) + (hint and f" ({hint})")


def _opaque_errors(node: Subschema, value: Any) -> list[str]:
    schema, names = node.schema, []
    if type(value) is dict and "propertyNames" in schema:
        is_allowed = node.graph.node(schema["propertyNames"]).is_valid
        names = [name for name in value if not is_allowed(name)]
    if type(value) is dict and schema.get("unevaluatedProperties") is False:
        parts = list(walk.parts(schema, node.graph.root))
        names += [name for name in value if not any(walk.members(part, name) for part in parts)]
    rules = _json({keyword: schema[keyword] for keyword in _OPAQUE if keyword in schema})
    refusals = [f"the property {_json(name)} is not allowed" for name in names[:PROBLEMS_SHOWN]]
    return refusals or [f"the value does not satisfy {rules}"]


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
