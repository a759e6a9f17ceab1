"""A plugin that a host knows of, and the loading of its definition."""

import sys
from collections.abc import Callable, Collection, Mapping
from functools import partial
from types import ModuleType
from typing import Any, TypeVar

from attrs import Factory, frozen

from hostkit.errors import ConfigError, ExtensionError
from hostkit.plugins.code import Code, find_spec, import_within, importing, preloaded_modules
from hostkit.plugins.copies import Copies
from hostkit.plugins.definition import Definition
from hostkit.plugins.discovery import Installed
from hostkit.plugins.distributions import Distribution
from hostkit.runtime import imports

T = TypeVar("T")


@frozen(eq=False)
class Plugin:
    """Where a definition comes from. With neither `definition` nor `code`, it is not installed."""

    name: str
    definition: Any = None
    code: Code | None = None
    copies: Copies = Factory(Copies)
    # The reason to give if it is not installed.
    why_missing: str = "it is not installed. Install the package that provides it."

    @classmethod
    def installed(
        cls, found: Installed, known: "Plugin | None", preloaded: Collection[str]
    ) -> "Plugin":
        """`known` is what an earlier discovery found under this name."""
        point, distribution = found
        if known and known.code and known.code.module == point.module:
            code = Code(point.module, point.attr, known.code.preloaded, distribution)
            return cls(point.name, None, code, known.copies)
        return cls(point.name, None, Code(point.module, point.attr, preloaded, distribution))

    @classmethod
    def given(cls, definition: Any) -> "Plugin":
        is_mapping = isinstance(definition, Mapping)
        name = definition.get("name") if is_mapping else getattr(definition, "name", None)
        if not isinstance(name, str) or not name:
            raise ConfigError(f'the plugin {definition!r} needs a name: add name = "...".')
        # A module that Python imported can be imported again, for a reload or in another process.
        module = definition.__name__ if isinstance(definition, ModuleType) else "__main__"
        is_imported = module != "__main__" and sys.modules.get(module) is definition
        if is_imported and vars(definition)["__spec__"]:
            return cls(name, definition, Code(module, None, preloaded_modules()))
        return cls(name, definition)

    @property
    def distribution(self) -> Distribution | None:
        return self.code.distribution if self.code else None

    async def load(self, timeout: float, *, fresh: bool) -> Any:
        """The definition. Its import waits for its turn, and then has `timeout` seconds."""
        code = self.code
        if self.definition is not None and not (code and fresh):
            return self.definition
        if code is None:
            raise ExtensionError(self.why_missing)
        if code.distribution:
            code.distribution.check_hostkit()
        if not fresh and imports.is_imported(code.module):
            with importing(code.label):
                return code.load(fresh=False)
        return await self.run_import(partial(code.load, fresh=fresh), timeout)

    async def run_import(self, load: Callable[[], T], timeout: float) -> T:
        """Run code that imports. Raises `ExtensionError` if it fails or takes too long."""
        what = self.code.label if self.code else self.name

        def attempt() -> T:
            with importing(what):
                return load()

        async with imports.turn():
            return await import_within(
                timeout, what, partial(imports.run_import, attempt, self.name)
            )

    def identity(self) -> list[str]:
        """Where its code would come from. Finding that out imports nothing."""
        if code := self.code:
            spec, owner = find_spec(code.module), code.distribution
            places = [spec and spec.origin, owner and owner.info_folder]
            return [str(one) for one in (code.module, code.attribute, *places)]
        cls = self.definition if isinstance(self.definition, type) else type(self.definition)
        return [self.name, cls.__qualname__, *self.source_files()]

    def source_files(self) -> list[str]:
        """The files and folders whose change can make it a different plugin."""
        if self.code:
            return [str(path) for path in self.code.source_paths()]
        file = self.definition is not None and Definition(self.definition).file
        return [str(file)] if file else []
