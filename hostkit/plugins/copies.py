"""Private copies of a definition, for a plugin that runs once for each user or `use` table.

A class needs none, since each activation makes an instance. An instance or a module would carry
one user's settings into another's calls.
"""

import sys
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from importlib.util import module_from_spec
from types import BuiltinFunctionType, FunctionType, ModuleType, NoneType, SimpleNamespace
from typing import Any

from hostkit.errors import ExtensionError, describe
from hostkit.plugins.definition import Definition, uses

_CONSTANTS = (NoneType, str, bytes, int, float, tuple, frozenset)
_CODE = (ModuleType, type, FunctionType, BuiltinFunctionType)
# Their objects are found among the globals of most modules, and hold nothing of a user's.
_STATELESS_LIBRARIES = {"__future__", "datetime", "decimal", "logging", "pathlib", "pluggy"}
_STATELESS_LIBRARIES |= {"re", "types", "typing", "typing_extensions"}


class Copies:
    """Makes the copies of one plugin's definition."""

    def __init__(self) -> None:
        self._original: Any = None
        self._pristine: Any = None
        self._obstacle = ""

    def before_use(self, definition: Definition, *, will_be_copied: Callable[[], bool]) -> None:
        """Call before the definition itself is activated, which leaves it unfit to be copied."""
        if _is_instance(target := definition.target) and target is not self._original:
            self._original, self._obstacle = target, "it was active before this one was configured"
            try:
                if will_be_copied():
                    self._pristine, self._obstacle = deepcopy(target), ""
            except Exception as error:
                self._obstacle = describe(error)

    def copier(self, definition: Definition) -> Callable[[], Any] | None:
        """A function that makes a copy, or None if none is needed. Raises `ExtensionError`."""
        if isinstance(module := definition.target, ModuleType):
            home = sys.modules.get(getattr(module.activate, "__module__", ""), module)
            if home.__name__ != module.__name__ and _keeps_state(home):
                raise _refusal(f"its activate shares the globals of {home.__name__}")
            if not _keeps_state(module):
                return None
            if module.__spec__ is None:
                raise _refusal("its module has no file to run again")
            return partial(_run_again, module)
        if not _is_instance(definition.target):
            return None
        self.before_use(definition, will_be_copied=lambda: True)
        if self._obstacle:
            raise _refusal(self._obstacle)
        return partial(deepcopy, self._pristine)


def _is_instance(target: object) -> bool:
    return not isinstance(target, type | ModuleType | SimpleNamespace)


def _keeps_state(module: ModuleType) -> bool:
    """Whether a function assigns to a global, or a global can be changed in place."""
    return any(uses(code, "STORE_GLOBAL") for code in Definition(module).code_objects) or any(
        not name.startswith("__") and name not in ("config", "requires") and _is_mutable(value)
        for name, value in vars(module).items()
    )


def _is_mutable(value: object) -> bool:
    kind = type(value)
    is_plain = kind.__module__.partition(".")[0] in _STATELESS_LIBRARIES
    return kind is SimpleNamespace or not (is_plain or issubclass(kind, _CONSTANTS + _CODE))


def _run_again(module: Any) -> ModuleType:
    copy = module_from_spec(module.__spec__)
    module.__spec__.loader.exec_module(copy)
    return copy


def _refusal(obstacle: str) -> ExtensionError:
    return ExtensionError(
        f"its instances would share their state, as its definition cannot be copied: {obstacle}. "
        "Define the plugin as a class, and keep its state in `self`."
    )
