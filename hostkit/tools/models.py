"""Converting validated JSON into types that pydantic describes."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec

from hostkit.errors import describe
from hostkit.tools.unions import ANY_MEMBER, DirectUnions, schema_parts

# These read a Python value just as they read JSON, which saves encoding it.
_SAME_AS_JSON = frozenset(
    {"definitions", "definition-ref", "model", "model-fields", "model-field", "default"}
    | {"typed-dict", "typed-dict-field", "list", "dict", "nullable", "literal", "enum"}
    | {"str", "int", "float", "bool", "none", "any"}
)


class ModelConverter:
    """Makes the value of one annotation. Raises `ValueError` with a short reason."""

    def __init__(self, adapter: Any) -> None:
        self._adapter = adapter

    def __call__(self, value: Any) -> Any:
        try:
            return self._validate(value)
        except ValueError as error:
            raise ValueError(refusal(error)) from None

    @cached_property
    def _validate(self) -> Callable[[Any], Any]:
        schema, validator = self._adapter.core_schema, self._adapter.validator
        parts = list(schema_parts(schema))
        kinds = {kind for part in parts if isinstance(kind := part.get("type"), str)}
        if kinds <= _SAME_AS_JSON and not any(part.get("strict") for part in parts):
            return validator.validate_python  # type: ignore[no-any-return]
        if "union" in kinds and schema["type"] == "definitions":
            # An older pydantic cannot be told to pass over each model's ready-made validator.
            with suppress(TypeError):
                validator = DirectUnions(schema)
        return lambda value: validator.validate_json(msgspec.json.encode(value))


def refusal(error: Exception) -> str:
    """The first few reasons in a validation error. Pydantic's own text would repeat the input."""
    if not callable(errors := getattr(error, "errors", None)):
        return str(error) if type(error) is ValueError else describe(error)
    found = errors(include_url=False, include_context=False, include_input=False)[:5]
    places = (".".join(str(step) for step in one["loc"] if step != ANY_MEMBER) for one in found)
    return "; ".join(
        f"{place}: {one['msg']}" if place else one["msg"]
        for place, one in zip(places, found, strict=True)
    )
