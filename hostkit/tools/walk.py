"""Walking a JSON Schema. Only this module knows which keywords hold other schemas."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]

# These hold a list of schemas for the same value.
BRANCHES = ("allOf", "anyOf", "oneOf")
# These hold schemas by name, so a parameter called `enum` is not that keyword.
TABLES = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
)
# Every keyword that holds a schema, a list of schemas or a table of them, in drafts 4 to 2020-12.
HOLDERS = frozenset(
    {*BRANCHES, *TABLES, "not", "if", "then", "else", "contentSchema"}
    | {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"}
    | {"additionalProperties", "unevaluatedProperties", "propertyNames"}
)
# These describe the very value that their schema does.
SAME_VALUE = frozenset({*BRANCHES, "then", "else", "dependentSchemas", "dependencies"})
# A definition counts only where something refers to it.
IN_USE = HOLDERS - {"$defs", "definitions"}


def children(schema: Json, keywords: Collection[str] = HOLDERS) -> Iterator[Json]:
    """The schemas directly under these keywords, apart from `true` and `false`."""
    for keyword, held in schema.items():
        if keyword in keywords:
            if keyword in TABLES and isinstance(held, dict):
                held = list(held.values())
            for inner in held if isinstance(held, list | tuple) else (held,):
                if isinstance(inner, dict):
                    yield inner


def rebuilt(
    schema: Mapping[str, Any],
    change: Callable[[Json], Any],
    keywords: Collection[str] = HOLDERS,
    others: Callable[[Any], Any] = lambda same: same,
) -> Json:
    """A copy in which `change` has replaced each of the schema's `children`.

    To rewrite a whole schema, write a function that passes itself as `change`. `others` is given
    whatever else stands in a schema's place, such as `true`.
    """

    def changed(inner: Any) -> Any:
        return change(inner) if isinstance(inner, dict) else others(inner)

    copy = dict(schema)
    for keyword, held in schema.items():
        if keyword not in keywords:
            continue
        if keyword in TABLES and isinstance(held, dict):
            copy[keyword] = {name: changed(inner) for name, inner in held.items()}
        elif isinstance(held, list | tuple):
            copy[keyword] = list(map(changed, held))
        else:
            copy[keyword] = changed(held)
    return copy


def descendants(schema: Any, root: Json, keywords: Collection[str] = IN_USE) -> Iterator[Json]:
    """The schema and, once each, those that it holds or refers to at any depth.

    `root` is the whole schema, in which references are looked up.
    """
    pending, seen = [schema], set()
    while pending:
        node = pending.pop()
        if isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            yield node
            pending += reversed([follow(root, node.get("$ref")), *children(node, keywords)])


def parts(schema: Any, root: Json) -> Iterator[Json]:
    """The schema, and each branch or reference of it that may describe the same value."""
    return descendants(schema, root, SAME_VALUE)


def parts_of_each(schemas: Iterable[Any], root: Json) -> list[Json]:
    """The `parts` of several schemas, each once."""
    return list(parts({"anyOf": list(schemas)}, root))[1:]


def members(schema: Json, key: str | int) -> list[Any]:
    """What this schema itself, without its `parts`, says of one property or one array item."""
    if isinstance(key, int):
        first, rest = schema.get("prefixItems"), schema.get("items")
        if isinstance(rest, list | tuple):  # A tuple, as drafts 4 to 7 write it.
            first, rest = rest, schema.get("additionalItems")
        found = [first[key] if isinstance(first, list | tuple) and key < len(first) else rest]
    else:
        found = [schema["properties"][key]] if key in schema.get("properties", ()) else []
        patterns = schema.get("patternProperties", {})
        found += [inner for pattern, inner in patterns.items() if _matcher(pattern)(key)]
        found = found or [schema.get("additionalProperties")]
    return [inner for inner in found if inner is not None]


def parts_at(schemas: Iterable[Json], key: str | int, root: Json) -> list[Json]:
    """From the `parts` of a value's schema to those of one of its properties or items."""
    return parts_of_each((inner for schema in schemas for inner in members(schema, key)), root)


def defaults(schema: Json) -> Json:
    """The defaults of the properties that this schema itself declares."""
    return {
        name: inner["default"]
        for name, inner in schema.get("properties", {}).items()
        if isinstance(inner, dict) and "default" in inner
    }


def follow(root: Any, reference: object) -> Any:
    """What a `$ref` points at, by a path such as `#/$defs/Node` or by a name. None if nothing."""
    if not isinstance(reference, str):
        return None
    if reference.partition("/")[0] != "#":
        anchor = reference.removeprefix("#")
        named = (
            part
            for _, part in objects(root)
            if reference in (part.get("$id"), part.get("id")) or part.get("$anchor") == anchor
        )
        return next(named, None)
    with suppress(LookupError, TypeError, ValueError):
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            root = root[int(key) if isinstance(root, list | tuple) else key]
        return root
    return None


def objects(root: Any) -> Iterator[tuple[str, Json]]:
    """Every object in a schema, under whatever keyword, with the JSON Pointer to it."""
    pending = [("", root)]
    for pointer, value in pending:
        if isinstance(value, dict):
            yield pointer, value
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(inner, dict | list | tuple):
                step = str(key).replace("~", "~0").replace("/", "~1")
                pending.append((f"{pointer}/{step}", inner))


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], bool]:
    """The validator's regex engine has the syntax of schemas, and a limit on backtracking."""
    from jsonschema_rs import validator_for

    return validator_for({"pattern": pattern}).is_valid
