"""Copies of input schemas in the dialect that model providers accept.

A copy only guides the model, and may say less than its original, which validates each call.
"""

import hashlib
import math
import re
from collections.abc import Mapping
from types import UnionType
from typing import Any

from hostkit.tools import walk
from hostkit.tools.schema import with_implied_nulls
from hostkit.tools.walk import Json

_SCHEMA_LISTS = (*walk.BRANCHES, "prefixItems")
# The keywords that are copied, and what each must hold. A schema in an older draft may have
# anything under a keyword that only a newer draft knows.
_KEYWORDS: dict[str, type | UnionType] = {
    **dict.fromkeys(("default", "const"), object),
    **dict.fromkeys(("title", "description", "pattern", "format", "contentEncoding", "$ref"), str),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), int | float),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems", "multipleOf"), int | float),
    **dict.fromkeys(("minProperties", "maxProperties"), int | float),
    **dict.fromkeys(("uniqueItems", "deprecated"), bool),
    **dict.fromkeys(("enum", "examples", "required", *_SCHEMA_LISTS), list | tuple),
    **dict.fromkeys(("items", "additionalProperties", "contains", "propertyNames"), dict | bool),
    **dict.fromkeys(("properties", "patternProperties"), dict),
    "type": str | list,
}
# A look-ahead, a look-behind or a back-reference, after any escapes and character classes.
_BACKTRACKING = re.compile(r"(?:\\[^1-9k]|\[(?:\\.|[^]\\])*+]|[^\\(]|\((?!\?<?[=!]))*+.", re.DOTALL)
_MAX_ROOT_REFERENCES = 100
_ROOT_KEYWORDS = ("title", "description", "additionalProperties", "patternProperties")


def adapt(schema: Json, *, any_pattern: bool = True) -> Json:
    """A plain object at the root, `properties` on every object, and `items` on every array.

    Without `any_pattern`, a regular expression that needs backtracking is left out. Plain values,
    such as an `enum`'s list, are shared with the original.
    """
    schema = with_implied_nulls(schema)
    copier = _Copier(schema, any_pattern)
    root = copier.copy(schema)
    definitions = copier.definitions()
    flat = _flatten(root, definitions, set())
    kept = {key: root[key] for key in _ROOT_KEYWORDS if key in root}
    if choices := _choices(root):
        kept["description"] = f"{kept.get('description', '')} {choices}".lstrip()
    adapted = _completed({"type": "object", **flat, **kept})
    return {**adapted, "$defs": definitions} if definitions else adapted


def aliases(adapted: Json) -> dict[str, str]:
    """For each parameter name that Anthropic would refuse, a stand-in, mapped to that name."""
    return {
        f"{re.sub(r'[^A-Za-z0-9_]', '_', name)[:55]}_{_digest(name)}": name
        for name in adapted["properties"]
        if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name)
    }


def renamed(adapted: Json, names: Mapping[str, str]) -> Json:
    """The schema with some parameters under other names."""
    properties = {names.get(name, name): value for name, value in adapted["properties"].items()}
    required = [names.get(name, name) for name in adapted.get("required", ())]
    return {**adapted, "properties": properties, **({"required": required} if required else {})}


class _Copier:
    """Copies the widely supported keywords, and gathers each `$ref`'s target under `$defs`."""

    def __init__(self, root: Json, any_pattern: bool) -> None:
        self._root = root
        self._any_pattern = any_pattern
        self._names: set[str] = set()
        self._pending: list[tuple[str, Any]] = []

    def copy(self, schema: Any) -> Json:
        if not isinstance(schema, dict):
            return {}
        kept = {key: held for key, held in _modernised(schema).items() if _is_portable(key, held)}
        if not self._any_pattern:
            _drop_backtracking(kept)
        # Only `additionalProperties` may be `true` or `false` for every provider.
        copy = walk.rebuilt(kept, self.copy, others=self.copy)
        if isinstance(closed := kept.get("additionalProperties"), bool):
            copy["additionalProperties"] = closed
        if "oneOf" in copy:
            # Loosened branches may overlap, and then `oneOf` would refuse a valid value.
            copy["anyOf"] = copy.pop("oneOf")
        if "$ref" in copy and (name := self._hoist(copy.pop("$ref"))):
            copy["$ref"] = f"#/$defs/{name}"
        return _completed(copy)

    def definitions(self) -> Json:
        # Copying one target can add more to the list, and the loop takes those too.
        return {name: self.copy(target) for name, target in self._pending}

    def _hoist(self, reference: str) -> str | None:
        is_path = reference.partition("/")[0] == "#"
        if not is_path or (target := walk.follow(self._root, reference)) is None:
            return None
        plain = re.fullmatch(r"#/\$defs/(\w+)", reference, re.ASCII)
        name = plain[1] if plain else f"ref_{_digest(reference)}"
        if name not in self._names:
            self._names.add(name)
            self._pending.append((name, target))
        return name


def _is_portable(keyword: str, value: Any) -> bool:
    if isinstance(value, float) and not math.isfinite(value):
        return False
    empty = keyword in _SCHEMA_LISTS and not value
    return keyword in _KEYWORDS and isinstance(value, _KEYWORDS[keyword]) and not empty


def _drop_backtracking(schema: Json) -> None:
    if _BACKTRACKING.match(schema.get("pattern", "")):
        del schema["pattern"]
    if any(map(_BACKTRACKING.match, schema.get("patternProperties", ()))):
        del schema["patternProperties"]
        schema.pop("additionalProperties", None)  # It would then apply to the patterns' names too.


def _modernised(schema: Json) -> Json:
    """Rewrite what drafts 4 to 7 wrote differently from 2020-12."""
    modern = dict(schema)
    if isinstance(modern.get("items"), list):
        modern["prefixItems"] = modern["items"]
        modern["items"] = modern.get("additionalItems", True)
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(modern.get(flag), bool) and modern.pop(flag) and bound in modern:
            modern[flag] = modern.pop(bound)
    return modern


def _completed(schema: Json) -> Json:
    """Add the `items` and `properties` that providers insist on."""
    kinds = schema.get("type", ())
    if "array" in kinds:
        schema.setdefault("items", {})
    if "object" in kinds:
        properties = schema.setdefault("properties", {})
        for name in schema.get("required", ()):
            properties.setdefault(name, {})
    return schema


def _flatten(schema: Json, definitions: Json, seen: set[str]) -> Json:
    """The properties of a schema and all its branches, and the names that are always required."""
    parts = list(schema.get("allOf", ()))
    name = schema.get("$ref", "").rpartition("/")[2]
    if name and name not in seen and len(seen) < _MAX_ROOT_REFERENCES:
        seen.add(name)
        parts.append(definitions[name])
    parts = [schema, *(_flatten(part, definitions, seen) for part in parts)]
    if "anyOf" in schema:
        parts.append(_either([_flatten(one, definitions, seen) for one in schema["anyOf"]]))
    properties: Json = {}
    for part in parts:
        for key, value in part.get("properties", {}).items():
            properties[key] = properties.get(key) or value
    required = list(dict.fromkeys(key for part in parts for key in part.get("required", ())))
    return {"properties": properties, **({"required": required} if required else {})}


def _either(branches: list[Json]) -> Json:
    """One object with the properties of all the branches, requiring what they all require."""
    variants: dict[str, dict[str, Json]] = {}
    for branch in branches:
        for key, value in branch["properties"].items():
            variants.setdefault(key, {})[repr(value)] = value
    options = {key: list(found.values()) for key, found in variants.items()}
    always = set.intersection(*(set(branch.get("required", ())) for branch in branches))
    return {
        "properties": {k: v[0] if len(v) == 1 else {"anyOf": v} for k, v in options.items()},
        "required": sorted(always),
    }


def _choices(root: Json) -> str:
    """Say in words what flattening the root's branches loses."""
    groups = dict.fromkeys(" and ".join(one.get("required", ())) for one in root.get("anyOf", ()))
    return f"Give {'; or '.join(groups)}." if len(groups) > 1 and all(groups) else ""


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:8]
