"""Building a plugin's own settings class: attrs, dataclass, TypedDict, pydantic or msgspec.

pydantic is never imported here unless the plugin's class is one of its own.
"""

import dataclasses
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Protocol,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import attrs
import msgspec

from hostkit.errors import ConfigError, ExtensionError, describe
from hostkit.runtime.files import resolve
from hostkit.text import suggest

T = TypeVar("T")
Place = tuple[str | int, ...]

_SHORTEST_HIDDEN = 3


@attrs.frozen
class ConfigField:
    """One field. `keys` are what a config may call it, and the class itself takes the first."""

    name: str
    keys: tuple[str, ...]
    annotation: Any
    # Makes its default. None if the field is required.
    default: Callable[[], Any] | None = None


def config_fields(cls: Any) -> list[ConfigField] | None:
    """The fields of a settings class, or None for any other type."""
    if not isinstance(cls, type):
        return None
    if _is_pydantic(cls):
        fields = getattr(cls, "__pydantic_fields__", {})
        return [_pydantic_field(name, info) for name, info in fields.items()]
    if issubclass(cls, msgspec.Struct):
        return [
            ConfigField(one.name, (one.encode_name, one.name), one.type, _default(one))
            for one in msgspec.structs.fields(cls)
        ]
    if not (attrs.has(cls) or dataclasses.is_dataclass(cls) or is_typeddict(cls)):
        return None
    hints: dict[str, Any] = {}
    with suppress(NameError):
        hints = get_type_hints(cls)
    if is_typeddict(cls):
        return [ConfigField(name, (name,), hint) for name, hint in hints.items()]
    declared: Any = attrs.fields(cls) if attrs.has(cls) else dataclasses.fields(cast(Any, cls))
    return [
        ConfigField(one.name, (one.name,), hints.get(one.name), _default(one))
        for one in declared
        if one.init
    ]


class ConfigHost(Protocol):
    """The part of a `HostLink` that building a settings class needs."""

    bases: dict[str, str]

    def add_secret(self, value: str, lasting: bool) -> None: ...
    def variables(self, prefixes: list[str]) -> Mapping[str, str]: ...


@attrs.frozen
class ConfigBuilder:
    """Builds a class from settings. Its errors name the key, and never quote the value."""

    host: ConfigHost

    def build(self, settings: dict[str, Any], cls: type[T]) -> T:
        if config_fields(cls) is None:
            raise ExtensionError(
                "get_config takes a dataclass, an attrs class, a TypedDict, a pydantic model "
                "or a msgspec.Struct."
            )
        problems: list[str] = []
        data = self._adapt(settings, cls, (), problems)
        try:
            if _is_base_settings(cls):
                data = _merged(self._adapt(self._from_variables(cls), cls, (), []), data)
            built = self._construct(data, cls)
        except Exception as error:
            problems += _problems(error, data)
        # Raised out here, so that no traceback shows the library's error, which quotes values.
        if problems:
            raise ConfigError("its config: " + " ".join(problems))
        for secret in _secrets_in(built):
            self.host.add_secret(secret, True)
        return built

    def _construct(self, data: dict[str, Any], cls: type[T]) -> T:
        if _is_pydantic(cls):
            return cls(**data)
        if issubclass(cls, msgspec.Struct):
            return msgspec.convert(data, cls, strict=False)
        from hostkit.config.structure import structure

        return structure(data, cls, "", partial(self._resolve, ()))

    def _resolve(self, place: Place, path: str | Path) -> Path:
        key = ".".join(part for part in place if isinstance(part, str))
        return resolve(Path(self.host.bases.get(key, self.host.bases[""])), path)

    def _adapt(self, value: Any, annotation: Any, place: Place, problems: list[str]) -> Any:
        """Do for every library what a config needs: JSON in text, paths, secrets, unknown keys."""
        members = _members(annotation)
        if value == "" and NoneType in members and {*members} <= {NoneType, bool, int, float, Path}:
            return None
        if len(kinds := [one for one in members if one is not NoneType]) != 1:
            return value
        kind, origin, inner = kinds[0], get_origin(kinds[0]) or kinds[0], get_args(kinds[0])
        fields = config_fields(kind)
        if isinstance(value, str):
            if hasattr(kind, "get_secret_value"):
                self.host.add_secret(value, True)
                return kind(value) if kind.__name__ == "SecretStr" else value
            if kind is Path:
                return self._resolve(place, value) if value else value
            if fields is not None or origin in (list, tuple, set, frozenset, dict):
                with suppress(ValueError):
                    value = (
                        parsed if isinstance(parsed := json.loads(value), list | dict) else value
                    )
        if isinstance(value, Mapping) and fields is not None:
            return self._adapt_table(value, kind, fields, place, problems)
        if isinstance(value, Mapping) and len(inner) == 2:
            return {k: self._adapt(v, inner[1], (*place, k), problems) for k, v in value.items()}
        if isinstance(value, list) and (len(inner) == 1 or ... in inner):
            return [self._adapt(v, inner[0], (*place, n), problems) for n, v in enumerate(value)]
        return value

    def _adapt_table(
        self,
        table: Mapping[str, Any],
        cls: Any,
        fields: list[ConfigField],
        place: Place,
        problems: list[str],
    ) -> dict[str, Any]:
        known = {key: one for one in fields for key in one.keys}
        adapted = {}
        for key, value in table.items():
            if one := known.get(key):
                adapted[one.keys[0]] = self._adapt(value, one.annotation, (*place, key), problems)
            elif _takes_unknown_keys(cls):
                adapted[key] = value
            else:
                unknown = f'has the unknown key "{key}".{suggest(str(key), known)}'
                problems.append(f"{_subject(place)} {unknown}")
        return adapted

    def _from_variables(self, cls: Any) -> dict[str, Any]:
        """What a `BaseSettings` class would read if the host's env files were the environment."""
        source = sys.modules["pydantic_settings"].EnvSettingsSource(cls)
        keys = [key for one in config_fields(cls) or () for key in one.keys]
        aliases = [key for key in keys if key not in cls.model_fields]
        found = self.host.variables([*aliases, *(source.env_prefix + key for key in keys)])
        source.env_vars = {
            name if source.case_sensitive else name.lower(): (
                None if value == source.env_parse_none_str else value
            )
            for name, value in found.items()
            if value or not source.env_ignore_empty
        }
        return dict(source())


def _is_pydantic(cls: type) -> bool:
    return hasattr(cls, "__pydantic_validator__")


def _is_base_settings(cls: type) -> bool:
    library = sys.modules.get("pydantic_settings")
    return library is not None and issubclass(cls, library.BaseSettings)


def _takes_unknown_keys(cls: Any) -> bool:
    """Whether a pydantic class says so itself, or has a validator that sees the raw keys."""
    if not _is_pydantic(cls):
        return False
    validators = cls.__pydantic_decorators__.model_validators.values()
    options = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
    return options.get("extra") in ("allow", "ignore") or any(
        one.info.mode != "after" for one in validators
    )


def _pydantic_field(name: str, info: Any) -> ConfigField:
    choices = getattr(info.validation_alias, "choices", [info.validation_alias])
    paths = [one.path[0] for one in choices if hasattr(one, "path")]
    keys = (*(one for one in choices if isinstance(one, str)), *paths, name)
    # Under an `AliasPath` the key holds more than this field, so its type says nothing of the key.
    annotation = Any if paths else info.annotation
    return ConfigField(name, keys, annotation, None if info.is_required() else _default(info))


def _default(field: Any) -> Callable[[], Any] | None:
    default = field.default
    factory = getattr(field, "default_factory", getattr(default, "factory", None))
    needs_others = getattr(field, "default_factory_takes_validated_data", False)
    if needs_others or getattr(default, "takes_self", False):
        return lambda: None
    if callable(factory):
        return factory  # type: ignore[no-any-return]
    is_missing = any(
        default is one for one in (attrs.NOTHING, dataclasses.MISSING, msgspec.NODEFAULT)
    )
    return None if is_missing else lambda: default


def _members(annotation: Any) -> list[Any]:
    """The types of a union, without `Annotated`."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _members(inner[0])
    if origin in (Union, UnionType):
        return [member for one in inner for member in _members(one)]
    return [annotation]


def _merged(lower: dict[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in upper.items():
        both_tables = isinstance(value, dict) and isinstance(lower.get(key), dict)
        lower[key] = _merged(lower[key], value) if both_tables else value
    return lower


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    elif (fields := config_fields(type(value))) is not None:
        value = [getattr(value, one.name, None) for one in fields]
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _secrets_in(value: Any) -> Iterator[str]:
    for leaf in _leaves(value):
        if hasattr(type(leaf), "get_secret_value"):
            secret = leaf.get_secret_value()
            yield secret.decode(errors="replace") if isinstance(secret, bytes) else str(secret)


def _problems(error: Exception, data: dict[str, Any]) -> list[str]:
    if isinstance(error, ConfigError):
        return [re.sub(r"^the config ", "It ", _without_values(str(error), data, after=": "))]
    if type(error).__module__.startswith("pydantic_core"):
        found: Any = error
        return [
            f"{_subject(one['loc'])} is missing."
            if one["type"] == "missing"
            else _invalid(one["loc"], _pydantic_reason(one))
            for one in found.errors(include_url=False)
        ]
    if isinstance(error, msgspec.ValidationError):
        reason, _, path = str(error).partition(" - at `$")
        place = [part for part in path.strip("`").split(".") if part]
        if missing := re.fullmatch(r"Object missing required field `(.*)`", reason):
            return [f"{_subject([*place, missing[1]])} is missing."]
        reason = re.sub(r"^Invalid (enum )?value .*", "it is none of the choices", reason)
        return [_invalid(place, _without_values(reason, data))]
    return [_invalid((), _without_values(describe(error), data))]


def _pydantic_reason(problem: Mapping[str, Any]) -> str:
    reason = problem["msg"].removeprefix("Value error, ")
    # It lists what is allowed, which is the plugin's text, and a near miss may be part of that.
    is_choice = problem["type"] in ("literal_error", "enum")
    return reason if is_choice else _without_values(reason, problem["input"])


def _without_values(text: str, data: Any, after: str = "") -> str:
    """Take the settings' values out of a message, since a plugin's validator may quote them."""
    start, separator, rest = text.partition(after) if after else ("", "", text)
    plain = (str(one) for one in _leaves(data) if isinstance(one, str | int | float | Path))
    for value in sorted({*plain, *_secrets_in(data)}, key=len, reverse=True):
        if len(value) >= _SHORTEST_HIDDEN:
            spellings = "|".join(map(re.escape, (value, repr(value)[1:-1])))
            rest = re.sub(rf"(?<![^\W_])(?:{spellings})(?![^\W_])", "<the value>", rest)
    return start + separator + rest


def _invalid(place: Sequence[str | int], reason: str) -> str:
    return f"{_subject(place)} is not valid: {reason.rstrip('.')}."


def _subject(place: Sequence[str | int]) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    return f'"{key[1:]}"' if key else "It"
