"""A plugin's definition (a class, an instance, a module or a mapping) and what it declares."""

import dis
import inspect
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from attrs import Factory, frozen

from hostkit.errors import ExtensionError
from hostkit.runtime.imports import is_imported
from hostkit.tools.tool import Tool

_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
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
        self.thread_safe = getattr(self.target, "thread_safe", False) is True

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
        defaults = getattr(self.target, "config", None) or {}
        requires = getattr(self.target, "requires", None) or ()
        if not isinstance(defaults, Mapping):
            raise ExtensionError("its `config` must be a mapping of defaults.")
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
        return not self.async_functions and not self.hooks

    @property
    def may_import(self) -> bool:
        """Whether one of its functions has an `import` of a module that is not imported yet."""
        return not all(map(is_imported, self._imported_by_functions))

    @cached_property
    def file(self) -> Path | None:
        """That of the module that it is written in."""
        is_mapping = isinstance(self.target, SimpleNamespace)
        module = inspect.getmodule(
            getattr(self.target, "activate", None) if is_mapping else self.target
        )
        return Path(file) if (file := getattr(module, "__file__", None)) else None

    @cached_property
    def code_objects(self) -> list[CodeType]:
        """The code of its functions, and of the functions inside those."""
        found = [one.__code__ for one in _own_functions(self.target)]
        for code in found:
            found += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        return found

    @cached_property
    def _imported_by_functions(self) -> set[str]:
        importing = (one for one in self.code_objects if uses(one, "IMPORT_NAME"))
        steps = (step for code in importing for step in dis.get_instructions(code))
        return {step.argval for step in steps if step.opname == "IMPORT_NAME"}

    def _text(self, attribute: str) -> str:
        value = getattr(self.target, attribute, "")
        return value if isinstance(value, str) else ""


def uses(code: CodeType, instruction: str) -> bool:
    return dis.opmap[instruction] in code.co_code[::2]


def hook_methods(plugin: object) -> dict[str, dict[str, Any]]:
    """By attribute, each `@hookimpl` method's hook (under "name") and its options."""
    return {
        attribute: {**options, "name": options.get("specname") or attribute}
        for attribute, member in _members(plugin).items()
        for function in _layers(member)
        if (options := vars(function).get("hostkit_impl")) is not None
    }


def _members(target: object) -> dict[str, Any]:
    """Its attributes as they are stored, so that no property runs."""
    if isinstance(target, ModuleType):
        return dict(vars(target))
    names = (name for name in dir(target) if name == "__init__" or not name.startswith("__"))
    return {name: inspect.getattr_static(target, name, None) for name in names}


def _layers(member: Any) -> Iterator[FunctionType]:
    """The function behind a member, and those that it decorates."""
    while member is not None:
        # `isinstance` would wake a lazy proxy among a module's globals.
        if type(member) is FunctionType:
            yield member
        wrapper = next((one for one in _WRAPPERS if issubclass(type(member), one)), None)
        if wrapper:
            member = getattr(member, _WRAPPERS[wrapper])
        else:
            member = inspect.getattr_static(member, "__wrapped__", None)


def _own_functions(target: object) -> Iterator[FunctionType]:
    """For a module, those of its own package, in its classes too, and no library's."""
    package = target.__name__.partition(".")[0] if isinstance(target, ModuleType) else None
    for name, member in _members(target).items():
        is_class = package and issubclass(type(member), type)
        for one in vars(member).values() if is_class else [member]:
            for function in _layers(one):
                home = (function.__module__ or "").partition(".")[0]
                if package in (None, home) or (name in ("activate", "destroy") and not is_class):
                    yield function
