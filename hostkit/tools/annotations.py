"""From one type annotation to its JSON Schema and the conversion of its values.

msgspec does the work. It would ignore pydantic's constraints, so an annotation that mentions any
goes to pydantic as a whole. Whoever wrote such an annotation has imported pydantic already.

Stored approvals depend on a hash of these schemas, so a change to what is generated voids them.
"""

import dataclasses
import datetime
import operator
import sys
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial, reduce
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs
import msgspec

from hostkit.tools import walk
from hostkit.tools.integers import Integers, exact_integer
from hostkit.tools.subschemas import compile_schema
from hostkit.tools.walk import Json

Convert = Callable[[Any], Any]

_DATE_TIME = msgspec.Meta(extra_json_schema={"format": "date-time"})
_PYDANTIC_PACKAGES = ("pydantic", "pydantic_core", "pydantic_extra_types", "annotated_types")
_OBJECTS = (dict, dict[str, Any])
# Validated JSON needs no more than this to be of these types.
_PLAIN: dict[Any, Convert] = {
    **{plain: plain for plain in (str, float, bool)},
    **dict.fromkeys((*_OBJECTS, dict[str, str]), dict),
    **dict.fromkeys((list, *(list[item] for item in (Any, str, *_OBJECTS))), list),  # type: ignore[valid-type]
}
# The order decides which copy of a recursive type becomes its definition.
_INLINING_ORDER = (
    ("items", "additionalProperties", "propertyNames"),
    (*walk.BRANCHES, "prefixItems"),
    ("properties", "patternProperties"),
)


@attrs.frozen(slots=False)
class JsonType:
    """An annotation's schema, the recursive types that it refers to, and its values' conversion."""

    schema: Json
    definitions: Json
    convert: Convert

    @cached_property
    def is_valid(self) -> Callable[[Any], bool]:
        return compile_schema(self.schema | {"$defs": self.definitions}).is_valid


def json_type(annotation: Any) -> JsonType:
    """Raises `TypeError`, with the reason, for what JSON cannot carry or we could not enforce."""
    try:
        hash(annotation)
    except TypeError:
        return _build(annotation)
    return _cached(annotation, repr(annotation))


@lru_cache(maxsize=256)
def _cached(annotation: Any, spelling: str) -> JsonType:
    """`date | str` equals `str | date` but converts differently, so the key has the spelling."""
    found = _build(annotation)
    return attrs.evolve(found, convert=_shortcut(annotation) or found.convert)


def _shortcut(annotation: Any) -> Convert | None:
    """A conversion for the commonest annotations that is quicker than asking msgspec."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Literal and all(type(member) is str for member in members):
        return str
    is_optional = origin in (Union, UnionType) and members[1:] == (NoneType,)
    if is_optional and (convert := _shortcut(members[0])):
        return lambda value: None if value is None else convert(value)
    return exact_integer if annotation is int else _PLAIN.get(annotation)


def _build(annotation: Any) -> JsonType:
    parts = list(_mentioned(annotation, set()))
    if any(map(_is_pydantic, parts)):
        schema, convert = _with_pydantic(annotation, parts)
    else:
        adapted = _adapt(annotation)
        schema = msgspec.json.schema(adapted, schema_hook=_custom_schema)
        convert = partial(_with_msgspec, adapted)
    definitions: Json = {}
    schema = _inline(schema, {}, (), definitions)
    integers = Integers.of(schema | {"$defs": definitions})
    return JsonType(schema, definitions, partial(convert, integers.exact))


def _mentioned(annotation: Any, seen: set[int]) -> Iterator[Any]:
    """Every type and piece of `Annotated` metadata, through the fields of classes too."""
    yield annotation
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from map(_known_metadata, annotation.__metadata__)
        yield from _mentioned(annotation.__origin__, seen)
        return
    inner = [] if origin is Literal else list(get_args(annotation))
    cls = origin or annotation
    if id(cls) not in seen and not _is_pydantic(cls):
        seen.add(id(cls))
        if _has_fields(cls):
            inner += get_type_hints(cls, include_extras=True).values()
            inner += [field.default for field in getattr(cls, "__dataclass_fields__", {}).values()]
        elif not isinstance(cls, type):
            inner += [getattr(cls, key, None) for key in ("__supertype__", "__value__")]
    for part in inner:
        yield from _mentioned(part, seen)


def _has_fields(cls: Any) -> bool:
    return isinstance(cls, type) and (
        dataclasses.is_dataclass(cls)
        or attrs.has(cls)
        or issubclass(cls, dict | tuple | msgspec.Struct)
    )


def _is_pydantic(part: Any) -> bool:
    if "annotated_types" not in sys.modules and "pydantic" not in sys.modules:
        return False
    cls = part if isinstance(part, type) else type(part)
    packages = (base.__module__.partition(".")[0] for base in cls.__mro__)
    return (
        any(name in _PYDANTIC_PACKAGES for name in packages)
        or hasattr(cls, "__get_pydantic_core_schema__")
        or hasattr(cls, "__pydantic_fields__")
    )


def _known_metadata(item: Any) -> Any:
    if isinstance(item, msgspec.Meta) or _description(item) is not None or _is_pydantic(item):
        return item
    raise TypeError(
        f"nothing would enforce {item!r}. Use msgspec.Meta, pydantic.Field or annotated_types"
    )


def _description(item: Any) -> str | None:
    return item if isinstance(item, str) else getattr(item, "documentation", None)


def _with_pydantic(annotation: Any, parts: list[Any]) -> tuple[Json, Callable[..., Any]]:
    import pydantic

    from hostkit.tools.models import ModelConverter

    if any(isinstance(part, msgspec.Meta) for part in parts):
        raise TypeError("it mixes msgspec.Meta with pydantic, and neither enforces the other")
    adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(annotation)
    schema = adapter.json_schema()
    for text in filter(None, map(_description, getattr(annotation, "__metadata__", ()))):
        schema["description"] = text
    convert = ModelConverter(adapter)
    return schema, lambda exact, value: convert(exact(value))


def _with_msgspec(annotation: Any, exact: Convert, value: Any) -> Any:
    try:
        return msgspec.convert(value, annotation, dec_hook=_custom_value)
    except msgspec.ValidationError:
        # The value fits its schema, so it may have 1.0 for an integer, or a number as a key.
        return msgspec.convert(exact(value), annotation, strict=False, dec_hook=_custom_value)


def _adapt(annotation: Any) -> Any:
    """Rewrite what msgspec would ignore or refuse: descriptions, `datetime` and some unions."""
    origin = get_origin(annotation)
    if annotation is datetime.datetime:
        return Annotated[annotation, _DATE_TIME]
    if origin is None or origin is Literal:
        return annotation
    if origin is Annotated:
        metadata = (
            item if isinstance(item, msgspec.Meta) else msgspec.Meta(description=_description(item))
            for item in annotation.__metadata__
        )
        return Annotated[_adapt(annotation.__origin__), *metadata]
    members = tuple(map(_adapt, get_args(annotation)))
    if origin not in (Union, UnionType):
        return annotation if members == get_args(annotation) else origin[members]
    union = reduce(operator.or_, members)
    try:
        msgspec.json.Decoder(union)
    except TypeError:
        return _Either("Either", (), {"members": [json_type(one) for one in get_args(annotation)]})
    return union


class _Either(type):
    """Stands in for a union whose members msgspec cannot tell apart, such as two classes."""

    members: list[JsonType]

    def __instancecheck__(cls, _: object) -> bool:
        return True

    def schema(cls) -> Json:
        definitions = {key: d for one in cls.members for key, d in one.definitions.items()}
        return {"anyOf": [member.schema for member in cls.members], "$defs": definitions}

    def convert(cls, value: Any) -> Any:
        failure: Exception = ValueError("it fits no member of the union")
        for member in cls.members:
            if member.is_valid(value):
                try:
                    return member.convert(value)
                except ValueError as error:
                    failure = error
        raise failure


def _custom_schema(cls: type) -> Json:
    if isinstance(cls, _Either):
        return cls.schema()
    if isinstance(cls, type) and issubclass(cls, PurePath):
        return {"type": "string"}
    if cls is object:
        return {"type": ["string", "number", "boolean", "array", "object", "null"]}
    raise TypeError(f"JSON cannot carry a {getattr(cls, '__name__', cls)}")


def _custom_value(cls: type, value: Any) -> Any:
    if isinstance(cls, _Either):
        return cls.convert(value)
    return value if cls is object else cls(value)


def _inline(node: Json, known: Json, inside: tuple[str, ...], recursive: Json) -> Json:
    """A copy with each reference replaced by its target, and each class closed to unknown keys.

    `inside` names the types being copied. A reference to one of them stays a reference, and the
    type is added to `recursive`.
    """
    node = dict(node)
    known = known | node.pop("$defs", {})
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        if name in inside:
            recursive.setdefault(name, {})
            return node
        del node["$ref"]
        target = _inline(known[name], known, (*inside, name), recursive)
        if name in recursive:
            recursive[name] = target
        return target | node
    inline = partial(_inline, known=known, inside=inside, recursive=recursive)
    for keywords in _INLINING_ORDER:
        node = walk.rebuilt(node, inline, keywords)
    if "properties" in node:
        node.setdefault("additionalProperties", False)
    node.pop("discriminator", None)
    return node
