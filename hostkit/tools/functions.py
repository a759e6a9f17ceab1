"""Turning a function into a tool."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from inspect import Parameter
from types import SimpleNamespace, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    overload,
)

import msgspec

from hostkit.errors import DefinitionError, ToolError, describe
from hostkit.text import suggest
from hostkit.tools.annotations import json_type
from hostkit.tools.context import ToolContext
from hostkit.tools.docstrings import read_docstring
from hostkit.tools.langchain import LangChainTool, from_langchain, is_langchain_tool
from hostkit.tools.result import to_json
from hostkit.tools.schema import Json, invalid
from hostkit.tools.tool import Arguments, Tool

F = TypeVar("F", bound=Callable[..., Any])
ToolLike = Tool | Callable[..., Any] | LangChainTool

_AS_GIVEN = (str, bool, list, dict)
_OPTIONS = "__hostkit_tool__"
_OPTION_NAMES = {"name", "description", "read_only", "destructive", "timeout", "deferred", "thread"}
_OPTION_NAMES |= {"untrusted", "outbound"}


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    read_only: bool = False,
    destructive: bool = False,
    untrusted: bool = False,
    outbound: bool = False,
    timeout: float | None = None,
    deferred: bool | None = None,
    thread: bool = True,
) -> Callable[[F], F]: ...
def tool(function: F | None = None, /, **options: Any) -> F | Callable[[F], F]:
    """Adjust how a function is offered. It stays an ordinary function."""

    def mark(function: F) -> F:
        if is_langchain_tool(function):
            vars(function)[_OPTIONS] = _options(function) | given
            return function
        # A bound method takes no attributes, and marking its function would mark every instance.
        marked: Any = partial(function) if inspect.ismethod(function) else function
        setattr(getattr(marked, "__func__", marked), _OPTIONS, _options(function) | given)
        result: F = marked
        return result

    for key in options.keys() - _OPTION_NAMES:
        raise DefinitionError(f'@tool has no option "{key}".{suggest(key, _OPTION_NAMES)}')
    given = {key: value for key, value in options.items() if value is not None}
    return mark if function is None else mark(function)


def as_tool(source: ToolLike) -> Tool:
    """The `Tool` for a function or a LangChain tool.

    Raises `DefinitionError` if some part of its signature could not be enforced.
    """
    if isinstance(source, Tool):
        return source
    if is_langchain_tool(source):
        return from_langchain(source, _options(source))
    if not callable(source):
        raise DefinitionError(f"a tool must be a function or a Tool, not {type(source).__name__}.")
    function, bound = source, set[str]()
    while isinstance(function, partial):
        bound.update(function.keywords)
        function = function.func
    options = _options(source)
    name = options.get("name") or getattr(function, "__name__", type(function).__name__)
    description, notes = read_docstring(function.__doc__ or _inherited_doc(function))
    try:
        if name == "<lambda>":
            raise TypeError("it has no name. Give it one with tool(name=...)")
        signature = _Signature(source, function, bound, notes)
    except Exception as error:
        reason = error if type(error) is TypeError else describe(error)
        raise DefinitionError(f'tool "{name}" is refused: {reason}.') from error
    options = {"name": name, "description": description, **options}
    return Tool(
        **options,
        input_schema=signature.schema,
        handler=source,
        context_parameter=signature.context_parameter,
        convert=signature.convert,
    )


def _options(function: Any) -> dict[str, Any]:
    inner = _options(function.func) if isinstance(function, partial) else {}
    return inner | getattr(function, _OPTIONS, {})


def _inherited_doc(function: Any) -> str | None:
    return inspect.getdoc(function if inspect.isroutine(function) else function.__call__)


class _Signature:
    """The schema of a function's parameters, and the conversion of a call's arguments."""

    def __init__(
        self, source: Callable[..., Any], function: Any, bound: set[str], notes: dict[str, str]
    ) -> None:
        self.schema: Json = {"type": "object", "properties": {}, "additionalProperties": False}
        self.context_parameter: str | None = None
        self._converters: dict[str, Callable[[Any], Any]] = {}
        self._convert_other: Callable[[Any], Any] | None = None
        self._field_defaults: dict[str, Any] = {}
        callee = function if inspect.isroutine(function) else function.__call__
        if inspect.isgeneratorfunction(callee) or inspect.isasyncgenfunction(callee):
            raise TypeError("it is a generator. Return the whole result, and report progress")
        for name, parameter in inspect.signature(source).parameters.items():
            # A caller must not override an argument that a partial has bound.
            if name not in bound and parameter.kind is not Parameter.VAR_POSITIONAL:
                try:
                    self._add(parameter, _resolve(parameter.annotation, callee), notes.get(name))
                except Exception as error:
                    reason = str(error).partition("\n")[0].rstrip(".")
                    raise TypeError(f'parameter "{name}": {reason}') from error
        # What has passed validation as one of these is one already.
        self._to_convert = [k for k, one in self._converters.items() if one not in _AS_GIVEN]
        hidden = sorted(filter(None, {*bound, self.context_parameter}))
        if self._convert_other and hidden:
            self.schema["propertyNames"] = {"not": {"enum": hidden}}

    def convert(self, arguments: Arguments) -> Arguments:
        converted = arguments.copy()
        for name in arguments if self._convert_other else self._to_convert:
            try:
                convert = self._converters.get(name, self._convert_other)
                if name in arguments and type(value := arguments[name]) is not convert:
                    converted[name] = convert(value)  # type: ignore[misc]
            except ToolError:
                raise
            except Exception as error:
                raise invalid(
                    f"{name}: {error.args[0] if error.args else describe(error)}"
                ) from None
        for name in self._field_defaults:
            if name not in converted:
                converted[name] = self._field_defaults[name].get_default(call_default_factory=True)
        return converted

    def _add(self, parameter: Parameter, annotation: Any, note: str | None) -> None:
        name, default = parameter.name, parameter.default
        if parameter.kind is Parameter.POSITIONAL_ONLY:
            raise TypeError("it is positional-only, and a tool's arguments have names")
        if _is_context(annotation):
            self.context_parameter = name
            return
        if type(default).__module__ == "pydantic.fields":  # `count: int = Field(3, gt=0)`
            annotation, field = Annotated[annotation, default], default
            default = Parameter.empty if field.is_required() else field.default
            if not field.is_required():
                self._field_defaults[name] = field
        found = json_type(annotation)
        for key, definition in found.definitions.items():
            if self.schema.setdefault("$defs", {}).setdefault(key, definition) != definition:
                raise TypeError(f'two different recursive types are both called "{key}"')
        schema = dict(found.schema)
        if note and not any(map(_describes, getattr(annotation, "__metadata__", ()))):
            schema["description"] = note
        if parameter.kind is Parameter.VAR_KEYWORD:
            self.schema["additionalProperties"] = schema
            self._convert_other = found.convert
            return
        if default is Parameter.empty:
            self.schema.setdefault("required", []).append(name)
        else:
            with suppress(TypeError):  # A sentinel has no spelling in JSON.
                schema["default"] = msgspec.json.decode(to_json(default))
        self.schema["properties"][name] = schema
        self._converters[name] = found.convert


def _is_context(annotation: Any) -> bool:
    if type(annotation) is type:
        return annotation is ToolContext
    wraps = get_origin(annotation) in (Annotated, Union, UnionType)
    return wraps and any(map(_is_context, get_args(annotation)))


def _describes(metadata: object) -> bool:
    return isinstance(metadata, str) or bool(getattr(metadata, "description", None))


def _is_evaluated(annotation: Any) -> bool:
    """Whether an annotation surely has no name in quotes."""
    if type(annotation) is type or (origin := get_origin(annotation)) is Literal:
        return True
    return origin is not None and all(map(_is_evaluated, get_args(annotation)))


def _resolve(annotation: Any, function: Any) -> Any:
    """Evaluate one annotation. Evaluating all would fail on a return type that is not imported."""
    if annotation is Parameter.empty:
        return Any
    if _is_evaluated(annotation):
        return annotation
    owner = getattr(function, "__self__", None)
    function = inspect.unwrap(getattr(function, "__func__", function))
    nearby: dict[str, Any] = {}
    if owner is not None:
        members = vars(owner if isinstance(owner, type) else type(owner))
        nearby |= {key: value for key, value in members.items() if isinstance(value, type)}
    cells = getattr(function, "__closure__", None) or ()
    for key, cell in zip(function.__code__.co_freevars if cells else (), cells, strict=True):
        with suppress(ValueError):
            nearby[key] = cell.cell_contents
    holder = SimpleNamespace(__annotations__={"it": annotation})
    scope = getattr(function, "__globals__", {})
    # What the author may have imported for type checkers only.
    ours = {"ToolContext": ToolContext, "hostkit": sys.modules["hostkit"]}
    nearby = {name: value for name, value in ours.items() if name not in scope} | nearby
    return get_type_hints(holder, scope, nearby, include_extras=True)["it"]
