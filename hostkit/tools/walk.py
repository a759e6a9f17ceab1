"""Walking a JSON Schema. Only this module knows which keywords hold other schemas."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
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

_SAME_VALUE = frozenset({*BRANCHES, "then", "else", "dependentSchemas", "dependencies"})
_IN_USE = HOLDERS - {"$defs", "definitions"}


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
) -> Json:
    """A copy in which `change` has replaced each of the schema's `children`.

    To rewrite a whole schema, write a function that passes itself as `change`.
    """

    def changed(inner: Any) -> Any:
        return change(inner) if isinstance(inner, dict) else inner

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


def descendants(schema: Any, root: Json, keywords: Collection[str] = _IN_USE) -> Iterator[Json]:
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
    return descendants(schema, root, _SAME_VALUE)


def members(schema: Json, key: str | int) -> list[Any]:
    """What this schema itself, without its `parts`, says of one property or one array item."""
    if isinstance(key, int):
        first, rest = schema.get("prefixItems"), schema.get("items")
        if isinstance(rest, list | tuple):  # A tuple, as drafts 4 to 7 write it.
            first, rest = rest, schema.get("additionalItems")
        found = [first[key] if isinstance(first, list | tuple) and key < len(first) else rest]
    else:
        found = [schema["properties"][key]] if key in schema.get("properties", ()) else []
        for pattern, inner in schema.get("patternProperties", {}).items():
            with suppress(re.error):
                found += [inner] if re.search(pattern, key) else []
        found = found or [schema.get("additionalProperties")]
    return [inner for inner in found if inner is not None]


def parts_at(schemas: Iterable[Json], key: str | int, root: Json) -> list[Json]:
    """From the `parts` of a value's schema to those of one of its properties or items."""
    held = [inner for schema in schemas for inner in members(schema, key)]
    return list(parts({"anyOf": held}, root))[1:]


def follow(root: Any, reference: object) -> Any:
    """What a `$ref` such as `#/$defs/Node` points at. None for any other kind of reference."""
    if isinstance(reference, str) and reference.partition("/")[0] == "#":
        with suppress(LookupError, TypeError, ValueError):
            for step in unquote(reference).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                root = root[int(key) if isinstance(root, list | tuple) else key]
            return root
    return None
