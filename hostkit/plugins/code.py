"""A plugin's modules: finding them without importing, importing them, and importing them again."""

import importlib
import site
import sys
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from importlib.machinery import ModuleSpec
from importlib.util import cache_from_source
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from hostkit.errors import ExtensionError, describe
from hostkit.plugins.distributions import Distribution
from hostkit.runtime.deadlines import Deadline, Deadlines, Expired, contained

T = TypeVar("T")

# When each outermost package of a plugin was imported, by any host of this process.
_imported_at = WeakKeyDictionary[ModuleType, int]()


class SourceFiles(NamedTuple):
    """A plugin's files and folders, and when they were imported, in nanoseconds."""

    files: list[str]
    imported_at: int | None


class Code:
    """A module, an attribute in it, and the modules that belong with it.

    `preloaded` names the modules that were imported before the plugin was found. They are the
    application's, so a reload leaves them alone.
    """

    def __init__(
        self,
        module: str,
        attribute: str | None,
        preloaded: Collection[str],
        distribution: Distribution | None = None,
    ) -> None:
        self.module = module
        self.attribute = attribute
        self.preloaded = preloaded
        self.distribution = distribution
        self._roots: list[str] = []

    @property
    def label(self) -> str:
        return f"{self.module} (of {self.distribution.name})" if self.distribution else self.module

    def make_findable(self) -> None:
        """An editable install adds a `.pth` file, which Python reads only as it starts."""
        if self.distribution and self.module not in sys.modules and not find_spec(self.module):
            site.addsitedir(str(self.distribution.site_folder))
            importlib.invalidate_caches()

    def load(self, *, fresh: bool) -> Any:
        """Import. If a fresh import fails, the old modules are put back."""
        self.make_findable()
        old = self._forget() if fresh else {}
        now, absent = time.time_ns(), [one for one in self._own_roots() if one not in sys.modules]
        try:
            module = importlib.import_module(self.module)
            found = reduce(getattr, self.attribute.split(".") if self.attribute else (), module)
        except BaseException:
            if fresh:
                self._forget()
                sys.modules.update(old)
            raise
        _imported_at.update(dict.fromkeys(_modules(absent), now))
        return found

    def paths(self) -> list[Path]:
        """The files and folders of those of its own modules that are imported, or will be."""
        first, *others = self._own_roots()
        roots = [first, *(root for root in others if root in sys.modules)]
        return [path for root in roots for path in _places(root)]

    def source_paths(self) -> list[Path]:
        """The files and folders of all that its distribution installs, imported or not."""
        paths = [path for root in self._find_roots(()) for path in _places(root)]
        return [*paths, self.distribution.metadata_file] if self.distribution else paths

    def imported_at(self) -> int | None:
        """When a host of this process imported the oldest of its packages, in nanoseconds."""
        return min(filter(None, map(_imported_at.get, _modules(self._own_roots()))), default=None)

    def _own_roots(self) -> list[str]:
        if not self._roots and find_spec(self.module):
            self._roots = self._find_roots(self.preloaded)
        return self._roots or [self.module]

    def _find_roots(self, excluded: Collection[str]) -> list[str]:
        """Its outermost package, and the other top-level modules of its distribution."""
        # A namespace package, which has no location, is shared with other distributions.
        lineage = accumulate(self.module.split(".")[:-1], "{}.{}".format)
        packages = (name for name in lineage if name not in excluded and _has_location(name))
        root = next(packages, self.module)
        others = {name for name in self._neighbours(root) if name not in excluded} - {root}
        return [root, *sorted(filter(_has_location, others))]

    def _neighbours(self, root: str) -> Iterator[str]:
        if self.distribution is None:
            return
        yield from self.distribution.top_level_names
        # An editable install lists none of its files, so look beside the plugin's own package.
        for place in _places(root) if "." not in root and self.distribution.is_editable else ():
            for other in place.parent.glob("*"):
                if other.suffix == ".py" or (other / "__init__.py").is_file():
                    yield other.stem

    def _forget(self) -> dict[str, Any]:
        places = (place for root in self._own_roots() for place in _places(root))
        sources = [one for at in places for one in (at.rglob("*.py") if at.is_dir() else [at])]
        prefixes = tuple(f"{root}." for root in self._own_roots())
        names = [name for name in list(sys.modules) if f"{name}.".startswith(prefixes)]
        old = {name: sys.modules.pop(name) for name in names}
        for source in sources:
            # Bytecode is trusted by size and whole seconds, which a quick edit may not change.
            with suppress(OSError):
                Path(cache_from_source(source)).unlink()
        importlib.invalidate_caches()
        return old


@contextmanager
def importing(what: str) -> Iterator[None]:
    """Turn whatever ends an import, `sys.exit` too, into an `ExtensionError`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = describe(error if isinstance(error, Exception) else contained(error))
        raise ExtensionError(f"importing {what} failed: {cause}") from error


async def import_within(timeout: float, what: str, load: Callable[[], Awaitable[T]]) -> T:
    """Await an import. Time for which others block the event loop does not count."""
    try:
        with Deadline(Deadlines(), timeout):
            return await load()
    except Expired:
        raise ExtensionError(
            f"importing {what} timed out after {timeout:g} s. Move slow work out of the import."
        ) from None


def preloaded_modules() -> frozenset[str]:
    """The modules that are imported, but for the packages of plugins that a host has loaded."""
    loaded = {one.__name__ for one in list(_imported_at) if sys.modules.get(one.__name__) is one}
    return frozenset(sys.modules.copy().keys() - loaded)


def find_spec(name: str) -> ModuleSpec | None:
    """Like `importlib.util.find_spec`, except that it does not import the parent packages."""
    if spec := getattr(sys.modules.get(name), "__spec__", None):
        return spec if isinstance(spec, ModuleSpec) else None
    folders = None
    if parent := name.rpartition(".")[0]:
        folders = getattr(find_spec(parent), "submodule_search_locations", None)
        if not folders:
            return None
    # A namespace inside a package that is not imported yet raises KeyError.
    with suppress(ImportError, KeyError):
        for finder in sys.meta_path:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, folders)):
                return spec
    return None


def _modules(names: list[str]) -> list[ModuleType]:
    return [module for name in names if isinstance(module := sys.modules.get(name), ModuleType)]


def _has_location(name: str) -> bool:
    return bool((spec := find_spec(name)) and spec.has_location)


def _places(name: str) -> list[Path]:
    spec = find_spec(name)
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec and spec.origin else []
