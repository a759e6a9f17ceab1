"""The one validator of arguments, for every source."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import unquote

import jsonschema_rs
from jsonschema_rs import ValidationError, ValidationErrorKind

from hostkit.errors import SchemaError
from hostkit.text import clip, suggest
from hostkit.tools.arguments import MAX_DEPTH, invalid, parse
from hostkit.tools.result import to_json

Json = dict[str, Any]

_PROBLEMS_SHOWN = 5
_DECODING_ROUNDS = 4


def compile_schema(schema: Any) -> jsonschema_rs.Validator:
    """Compile without fetching. Errors leave the offending value out, as it may be a secret."""
    return jsonschema_rs.validator_for(
        schema, offline=True, validate_formats=False, mask="the value"
    )


class Schema:
    """A tool's compiled input schema."""

    def __init__(self, schema: Json) -> None:
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise SchemaError('its input schema must be an object with "type": "object"')
        try:
            self._validator = compile_schema(schema)
            defaults = to_json(schema).count(b'"default":')
        except (ValueError, TypeError, jsonschema_rs.ReferencingError) as error:
            raise SchemaError(f"its input schema is not valid: {explain(error)}") from None
        self._schema = schema
        self._defaults = _defaults(schema)
        self._has_inner_defaults = defaults > len(self._defaults)

    def accept(self, arguments: Json) -> Json:
        """Validate, decoding in place any JSON text that stands where no string may."""
        if self._validator.is_valid(arguments):
            return arguments
        for _ in range(_DECODING_ROUNDS):
            decoded = [_decode_text(arguments, error) for error in self._errors(arguments)]
            if not any(decoded):
                break
            arguments = parse(to_json(arguments))
        errors = islice(self._validator.iter_errors(arguments), _PROBLEMS_SHOWN)
        if problems := "; ".join(explain(error) + self._hint(error) for error in errors):
            raise invalid(problems)
        return arguments

    def with_defaults(self, arguments: Json) -> Json:
        """The arguments as the tool will act on them. The original is not changed."""
        if self._has_inner_defaults:
            filled: Json = self._fill(arguments, self._schema, 0)
            return filled
        return self._defaults | arguments if self._defaults else arguments

    def _hint(self, error: ValidationError) -> str:
        kind = error.kind
        if isinstance(kind, ValidationErrorKind.AdditionalProperties) and not error.instance_path:
            known = self._schema.get("properties", {})
            nearest = suggest(clip(kind.unexpected[0], 100), known)
            return f" ({nearest.strip()})" if nearest else ""
        wants_list = isinstance(error.instance, str) and 'type "array"' in explain(error)
        return ' (write a list as ["a", "b"])' if wants_list else ""

    def _errors(self, arguments: Json) -> list[ValidationError]:
        errors = list(self._validator.iter_errors(arguments))
        for error in errors:
            if isinstance(
                error.kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid
            ):
                errors += [inner for branch in error.kind.context for inner in branch]
        return errors

    def _fill(self, value: Any, schema: Any, depth: int) -> Any:
        if not isinstance(value, dict | list) or depth > MAX_DEPTH:
            return value
        for part in self._parts(schema, set()):
            if isinstance(value, list):
                if isinstance(items := part.get("items"), dict):
                    value = [self._fill(item, items, depth + 1) for item in value]
                continue
            properties = part.get("properties", {})
            others = part.get("additionalProperties")
            value = _defaults(part) | {
                key: self._fill(item, properties.get(key, others), depth + 1)
                for key, item in value.items()
            }
        return value

    def _parts(self, schema: Any, seen: set[int]) -> Iterator[Json]:
        """A schema, and every schema that it refers to or is made of."""
        if not isinstance(schema, dict) or id(schema) in seen:
            return
        seen.add(id(schema))
        yield schema
        if isinstance(reference := schema.get("$ref"), str):
            yield from self._parts(follow(self._schema, reference), seen)
        for keyword in ("allOf", "anyOf", "oneOf"):
            for branch in schema.get(keyword, ()):
                yield from self._parts(branch, seen)


def explain(error: Exception) -> str:
    """One line for a validator's error: where, then what."""
    if not isinstance(error, ValidationError):
        return clip(str(error).partition("\n")[0], 300)
    message = error.message
    if isinstance(error.kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid):
        firsts = (branch[0] for branch in error.kind.context if branch)
        closest = max(firsts, key=lambda inner: inner.kind.name != "type", default=None)
        if closest and closest.kind.name != "type":
            return explain(closest)
        message = ", and ".join(branch[0].message for branch in error.kind.context if branch)
    place = ".".join(map(str, error.instance_path))
    return f"{place}: {message}" if place else message


def _defaults(schema: Json) -> Json:
    return {
        name: inner["default"]
        for name, inner in schema.get("properties", {}).items()
        if isinstance(inner, dict) and "default" in inner
    }


def follow(root: Any, reference: str) -> Any:
    """What a local `$ref` points at, or None."""
    with suppress(LookupError, TypeError, ValueError):
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            root = root[int(key) if isinstance(root, list) else key]
        return root
    return None


def _decode_text(arguments: Json, error: ValidationError) -> bool:
    if not isinstance(error.instance, str) or not error.instance_path:
        return False
    if error.kind.name not in ("type", "enum", "const"):
        return False
    *outer, last = error.instance_path
    holder: Any = arguments
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        for step in outer:
            holder = holder[str(step) if isinstance(holder, dict) else step]
        key = str(last) if isinstance(holder, dict) else last
        value = parse(error.instance.encode())
        if holder[key] == error.instance and not isinstance(value, str):
            holder[key] = value
            return True
    return False
