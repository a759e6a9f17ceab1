"""Building typed settings from plain data, with cattrs.

Text is parsed into the wanted type, since a variable gives only text. Nothing else is converted.
"""

import json
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from functools import cache, partial
from inspect import get_annotations
from pathlib import Path, PurePath
from types import GenericAlias, NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, is_typeddict

import attrs
import msgspec
from cattrs import BaseValidationError, Converter, ForbiddenExtraKeysError, transform_error
from cattrs.cols import (
    is_any_set,
    is_mapping,
    is_mutable_sequence,
    is_sequence,
    list_structure_factory,
    mapping_structure_factory,
)

from hostkit.errors import ConfigError
from hostkit.text import suggest

T = TypeVar("T")
Hook = Callable[[Any, Any], Any]
Resolve = Callable[[str | Path], Path]

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}
# `${PORT:-}` is how an optional number says that it is not given.
_UNSET_WHEN_EMPTY = {NoneType, bool, int, float, Path}


class _Expected(ValueError):
    """A value has the wrong type. The message never quotes it, since it may be secret."""


def structure(data: object, cls: type[T], where: str = "", resolve: Resolve | None = None) -> T:
    """Build `cls` from plain data. Raises `ConfigError` with every problem and its key.

    For a plugin's class, pass `resolve`, which turns text into a `Path`. Such a class gets a
    converter of its own, since the shared one would keep it alive after the plugin is unloaded.
    """
    converter = _converter(resolve) if resolve else _shared_converter()
    try:
        return converter.structure(data, cls)
    except Exception as error:
        problems = transform_error(error, "", _explain)
    found = " ".join(_place_first(problem, bool(where)) for problem in problems)
    raise ConfigError(f"{where}: {found}" if where else found)


def _place_first(problem: str, has_heading: bool) -> str:
    """Turn cattrs' "message @ path" into a sentence that starts with the key."""
    message, _, path = problem.rpartition(" @ ")
    key = re.sub(r"\['([^']*)'\]", r".\1", path).lstrip(".")
    return f'"{key}" {message}' if key else f"{'It' if has_heading else 'the config'} {message}"


def _explain(error: BaseException, _: object) -> str:
    if isinstance(error, ForbiddenExtraKeysError):
        known = [name for cls in error.cl.__mro__ for name in get_annotations(cls)]
        keys = sorted(map(str, error.extra_fields))
        return " It ".join(f'has the unknown key "{key}".{suggest(key, known)}' for key in keys)
    if isinstance(error, KeyError):
        return "is missing."
    if isinstance(error, _Expected):
        return f"must be {error}."
    return f"is not valid: {str(error.args[0] if error.args else error).rstrip('.')}."


def _boolean(value: object, _: object) -> bool:
    with suppress(KeyError):
        return _BOOLEANS[str(value).strip().lower()]
    raise _Expected("true or false")


def _integer(value: object, _: object) -> int:
    if isinstance(value, int | str) and not isinstance(value, bool):
        with suppress(ValueError):
            return int(value)
    raise _Expected("a whole number")


def _number(value: object, _: object) -> float:
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with suppress(ValueError):
            if math.isfinite(number := float(value)):
                return number
    raise _Expected("a number")


def _text(value: object, _: object) -> str:
    if isinstance(value, str | PurePath):
        return str(value)
    raise _Expected("text, in quotes")


def _path(resolve: Resolve, value: object, _: object) -> Path:
    if value and isinstance(value, str | Path):
        return resolve(value)
    raise _Expected("a path")


def _other(value: object, cls: Any) -> Any:
    """Convert any other type, such as a date. An object of the right class is taken as it is."""
    if isinstance(cls, type) and isinstance(value, cls):
        return value
    with suppress(TypeError, msgspec.ValidationError):
        return msgspec.convert(value, cls, strict=False)
    raise _Expected(f"a valid {getattr(cls, '__name__', cls)}")


def _bytes(value: object, _: object) -> bytes:
    return value if isinstance(value, bytes) else _text(value, str).encode()


def _choice(value: object, cls: Any) -> Any:
    options = {getattr(option, "value", option): option for option in get_args(cls) or cls}
    for spelling, option in options.items():
        if value is option or str(value) == str(spelling):
            return option
    raise _Expected("one of " + ", ".join(f'"{spelling}"' for spelling in options))


def _is_enum(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, Enum)


def _is_choice(cls: object) -> bool:
    return get_origin(cls) is Literal or _is_enum(cls)


def _is_union(cls: object) -> bool:
    return get_origin(cls) in (Union, UnionType)


def _is_list(cls: Any) -> bool:
    return is_sequence(cls) or is_mutable_sequence(cls) or is_any_set(cls)


def _is_fixed_tuple(cls: Any) -> bool:
    return get_origin(cls) is tuple and ... not in get_args(cls)


def _is_record(cls: Any) -> bool:
    return attrs.has(cls) or is_dataclass(cls)


def _scalar(hook: Hook, value: object, cls: Any) -> Any:
    # cattrs dispatches on classes first, so an IntEnum or a StrEnum arrives here too.
    return _choice(value, cls) if _is_enum(cls) else hook(value, cls)


def _items(converter: Converter, cls: Any) -> Hook:
    kind = get_origin(cls) or cls
    collect = kind if kind in (tuple, set, frozenset) else list
    as_list: Any = GenericAlias(list, get_args(cls)[:1] or (Any,))
    hook = list_structure_factory(as_list, converter)
    return lambda value, _: collect(hook(value, cls))


def _container_hook(
    factory: Callable[[Any], Hook], shapes: type | UnionType, wanted: str
) -> Callable[[Any], Hook]:
    """Wrap a cattrs hook for a container, which would split text into its characters.

    The wrapper reads text as JSON, and refuses any value that is not one of `shapes`.
    """

    def make(cls: Any) -> Hook:
        hook = factory(cls)

        def checked(value: object, _: object) -> Any:
            if attrs.has(type(value)) and type(value) is cls:
                return value
            if isinstance(value, str):
                with suppress(ValueError):
                    value = json.loads(value)
            if not isinstance(value, shapes):
                raise _Expected(wanted)
            return hook(value, cls)

        return checked

    return make


def _union(converter: Converter, value: object, cls: Any) -> Any:
    members = get_args(cls)
    if type(value) in members:
        return value
    if value == "" and NoneType in members and {*members} <= _UNSET_WHEN_EMPTY:
        return None
    wanted = []
    for member in members:
        try:
            if member is not NoneType:
                return converter.structure(value, member)
        except _Expected as error:
            wanted.append(str(error))
        except BaseValidationError:
            if member is [other for other in members if other is not NoneType][-1]:
                raise
            wanted.append(f"a valid {member.__name__}")
    raise _Expected(" or ".join(wanted))


def _converter(resolve: Resolve = Path) -> Converter:
    converter = Converter(forbid_extra_keys=True, structure_fallback_factory=lambda _: _other)
    scalars: dict[type, Hook] = {bool: _boolean, int: _integer, float: _number, str: _text}
    scalars |= {bytes: _bytes, Path: partial(_path, resolve)}
    for scalar, hook in scalars.items():
        converter.register_structure_hook(scalar, partial(_scalar, hook))
    converter.register_structure_hook_func(_is_choice, _choice)
    converter.register_structure_hook_func(_is_union, partial(_union, converter))
    for applies, factory, shapes, wanted in (
        (_is_list, partial(_items, converter), list | tuple | set, 'a list, such as ["a", "b"]'),
        (_is_fixed_tuple, converter.gen_structure_hetero_tuple, list | tuple, "a list"),
        (is_mapping, partial(mapping_structure_factory, converter=converter), Mapping, "a table"),
        (_is_record, converter.gen_structure_attrs_fromdict, Mapping, "a table"),
        (is_typeddict, converter.gen_structure_typeddict, Mapping, "a table"),
    ):
        converter.register_structure_hook_factory(applies, _container_hook(factory, shapes, wanted))
    return converter


_shared_converter = cache(_converter)
