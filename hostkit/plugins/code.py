"""Importing a plugin's code, and importing it again after it has changed."""

import importlib
import sys
from contextlib import suppress
from functools import reduce
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any


class Code:
    """A module, an attribute in it, and the modules that belong with it."""

    def __init__(
        self, module: str, attribute: str | None = None, before: "Code | None" = None
    ) -> None:
        self.module = module
        self._attributes = attribute.split(".") if attribute else []
        # A package that was imported before the plugin is the host's, and must stay as it is.
        lineage = list(accumulate(module.split("."), "{}.{}".format))
        self._own: list[str] = [name for name in lineage if name not in sys.modules] or [module]
        if before and before.module == module:
            self._own = before._own

    def load(self, *, fresh: bool) -> Any:
        """Import. If a fresh import fails, the old modules are put back."""
        old = self._forget() if fresh else {}
        try:
            return reduce(getattr, self._attributes, importlib.import_module(self.module))
        except BaseException:
            if fresh:
                self._forget()
                sys.modules.update(old)
            raise

    def paths(self) -> list[Path]:
        with suppress(ImportError, ValueError):
            if spec := find_spec(self._root()):
                places = spec.submodule_search_locations or filter(None, [spec.origin])
                return [Path(place) for place in places]
        return []

    def _root(self) -> str:
        """The outermost own package, but for a namespace, which other distributions share."""
        for name in self._own[:-1]:
            if name not in sys.modules or getattr(sys.modules[name], "__file__", None):
                return name
        return self.module

    def _forget(self) -> dict[str, Any]:
        root = self._root()
        names = [name for name in list(sys.modules) if f"{name}.".startswith(f"{root}.")]
        old = {name: sys.modules.pop(name) for name in names}
        for module in old.values():
            # Bytecode is trusted by size and whole seconds, which a quick edit may not change.
            with suppress(AttributeError, TypeError, OSError):
                if module.__spec__ and module.__spec__.cached != module.__spec__.origin:
                    Path(module.__spec__.cached or "").unlink()
        importlib.invalidate_caches()
        return old
