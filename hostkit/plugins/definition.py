"""A plugin's definition (a class, an instance, a module or a mapping) and what it declares."""

import dis
import inspect
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, NoneType, SimpleNamespace
from typing import Any

from attrs import Factory, frozen

from hostkit.errors import ExtensionError
from hostkit.runtime.imports import is_imported
from hostkit.tools.tool import Tool

_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_PLAIN_DATA = (NoneType, str, int, float, bool, list, tuple, dict, ModuleType, ModuleSpec)
# Where each kind of wrapper keeps its function.
_WRAPPERS: dict[type, str] = {
    staticmethod: "__func__",
    classmethod: "__func__",
    MethodType: "__func__",
    partial: "func",
    property: "fget",
    Tool: "handler",
}


@frozen(kw_only=True)
class Declaration:
    """What a definition says about itself before it is activated."""

    version: str = ""
    description: str = ""
    requires: list[str] = Factory(list)
    # Its `config`, with the placeholders.
    defaults: dict[str, Any] = Factory(dict)
    hooks: list[str] = Factory(list)


class Definition:
    """Inspects a definition without running any of it."""

    def __init__(self, target: Any) -> None:
        self.target = SimpleNamespace(**target) if isinstance(target, Mapping) else target
        declared = getattr(self.target, "thread_safe", None)
        self.thread_safe = declared if isinstance(declared, bool) else None

    @cached_property
    def hooks(self) -> list[str]:
        return sorted({hook["name"] for hook in hook_methods(self.target).values()})

    @cached_property
    def declaration(self) -> Declaration:
        """Raises `ExtensionError` if the definition is not a valid one."""
        if not callable(start := getattr(self.target, "activate", None)):
            raise ExtensionError("its definition has no activate(api).")
        if inspect.isgeneratorfunction(start) or inspect.isasyncgenfunction(start):
            raise ExtensionError("its activate yields. Give resources to api.enter instead.")
        if isinstance(self.target, type):
            _check_constructor(self.target)
        defaults = getattr(self.target, "config", None) or {}
        requires = getattr(self.target, "requires", None) or ()
        if not isinstance(defaults, Mapping):
            cls = defaults if isinstance(defaults, type) else type(defaults)
            name = "Settings" if cls.__module__ == "builtins" else cls.__name__
            raise ExtensionError(
                "its `config` must be a mapping of defaults. To have the settings as a class, "
                f"call api.get_config({name}) in activate."
            )
        listed = isinstance(requires, list | tuple | set | frozenset)
        if not listed or not all(isinstance(name, str) for name in requires):
            raise ExtensionError('its `requires` must be a list of names, such as ["store"].')
        return Declaration(
            version=self._text("version"),
            description=self._text("description"),
            requires=list(requires),
            defaults=dict(defaults),
            hooks=self.hooks,
        )

    @cached_property
    def async_functions(self) -> list[str]:
        """The name of each `async def` in it, nested ones included."""
        return [code.co_name for code in self.code_objects if code.co_flags & _ASYNC]

    @property
    def is_blocking(self) -> bool:
        """Whether it gets a thread of its own."""
        return self.thread_safe is False or not (self.async_functions or self.hooks)

    @property
    def may_import(self) -> bool:
        """Whether one of its functions has an `import` of a module that is not imported yet."""
        return not all(map(is_imported, self._imported_by_functions))

    @cached_property
    def file(self) -> Path | None:
        """The file of the module that it is written in."""
        is_mapping = isinstance(self.target, SimpleNamespace)
        module = inspect.getmodule(
            getattr(self.target, "activate", None) if is_mapping else self.target
        )
        return Path(file) if (file := getattr(module, "__file__", None)) else None

    @cached_property
    def code_objects(self) -> list[CodeType]:
        """The code of its functions, and of the functions inside those."""
        return code_within(own_functions(self.target))

    @cached_property
    def _imported_by_functions(self) -> set[str]:
        importing = (one for one in self.code_objects if uses(one, "IMPORT_NAME"))
        steps = (step for code in importing for step in dis.get_instructions(code))
        return {step.argval for step in steps if step.opname == "IMPORT_NAME"}

    def _text(self, attribute: str) -> str:
        value = getattr(self.target, attribute, "")
        return value if isinstance(value, str) else ""


def _check_constructor(cls: type) -> None:
    constructor = inspect.getattr_static(cls, "__init__")
    # A metaclass may supply arguments.
    if type(constructor) is not FunctionType or inspect.isfunction(type(cls).__call__):
        return
    # A decorator may fill in the arguments of the function that it wraps.
    parameters = list(inspect.signature(constructor, follow_wrapped=False).parameters.values())[1:]
    named = (one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD))
    if needed := [one.name for one in named if one.default is one.empty]:
        raise ExtensionError(
            f"its __init__ needs {', '.join(needed)}, but the class is called with no arguments. "
            "The api, and through it the settings, go to activate(self, api)."
        )


def code_within(functions: Iterable[FunctionType]) -> list[CodeType]:
    found = [one.__code__ for one in functions]
    for code in found:
        found += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return found


def uses(code: CodeType, instruction: str) -> bool:
    return dis.opmap[instruction] in code.co_code[::2]


def hook_methods(plugin: object) -> dict[str, dict[str, Any]]:
    """By attribute, each `@hookimpl` method's hook (under "name") and its options."""
    return {
        attribute: {**options, "name": options.get("specname") or attribute}
        for attribute, member in members_of(plugin).items()
        for function in layers(member)
        if (options := vars(function).get("hostkit_impl")) is not None
    }


def members_of(target: object) -> dict[str, Any]:
    """Its attributes as they are stored, so that no property runs."""
    if isinstance(target, ModuleType):
        return dict(vars(target))
    names = (name for name in dir(target) if name == "__init__" or not name.startswith("__"))
    return {name: inspect.getattr_static(target, name, None) for name in names}


def layers(member: Any) -> Iterator[FunctionType]:
    """The function behind a member, and those that it decorates."""
    # `isinstance` would wake a lazy proxy among a module's globals.
    while (kind := type(member)) not in _PLAIN_DATA:
        if kind is FunctionType:
            yield member
            member = vars(member).get("__wrapped__")
        elif wrapper := next((one for one in _WRAPPERS if issubclass(kind, one)), None):
            member = getattr(member, _WRAPPERS[wrapper])
        else:
            member = inspect.getattr_static(member, "__wrapped__", None)


def own_functions(target: object) -> Iterator[FunctionType]:
    """For a module, those of its own package, in its classes too, and no library's."""
    package = target.__name__.partition(".")[0] if isinstance(target, ModuleType) else None
    for name, member in members_of(target).items():
        is_class = package and issubclass(type(member), type)
        for one in vars(member).values() if is_class else [member]:
            for function in layers(one):
                home = (function.__module__ or "").partition(".")[0]
                if package in (None, home) or (name in ("activate", "destroy") and not is_class):
                    yield function
