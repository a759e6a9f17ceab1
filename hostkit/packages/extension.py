"""A package, as an extension: it registers its skills and adopts its servers."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import asdict

from hostkit.config.config import Config
from hostkit.config.packages import PackageServerSettings, PackageSettings
from hostkit.config.servers import ServerSettings
from hostkit.errors import Diagnostic, ExtensionError, HostkitError, Level, PackageError
from hostkit.lifecycle.extension import Extension, Kind, Origin, Prepared
from hostkit.lifecycle.scope import Scope
from hostkit.mcp.extension import ServerContext, ServerExtension
from hostkit.packages.store import Store
from hostkit.runtime.threads import in_thread
from hostkit.skills.extension import report_all
from hostkit.text import suggest

if TYPE_CHECKING:
    from hostkit.packages.package import Package


def configured_packages(context: ServerContext) -> tuple[list[Extension], list[Diagnostic]]:
    """The packages in the config, and those installed. A `path` replaces an installed copy."""
    tables = context.config.settings.packages
    diagnostics = []
    try:
        installed = Store(context.config.folders).installed()
    except HostkitError as error:
        installed = {}
        diagnostics.append(Diagnostic("packages", Level.ERROR, str(error)))
    for name in installed:
        if name in tables and tables[name].path:
            text = "The `path` in the config is used, and the installed copy is not."
            diagnostics.append(Diagnostic(f"package:{name}", Level.INFO, text))
    names = sorted({*tables, *installed})
    return [PackageExtension(name, context) for name in names], diagnostics


class PackageExtension(Extension):
    def __init__(self, name: str, context: ServerContext) -> None:
        config = context.config
        settings = config.settings.packages.get(name, PackageSettings())
        super().__init__(
            Kind.PACKAGE, name, Origin.PACKAGE, enabled=settings.enabled, required=settings.required
        )
        self._name, self._settings, self._context = name, settings, context
        self._store = Store(config.folders)
        # A grant passes a variable on if it is set, just as such a placeholder does.
        grants = {variable: f"${{{variable}:-}}" for variable in settings.grant}
        self.written = asdict(settings, filter=lambda key, value: value != key.default)
        self.written |= {"grant": grants}

    def paths(self) -> Iterable[Path]:
        try:
            return [self._root() if self._settings.path else self._store.index.path]
        except HostkitError:
            return []

    async def prepare(self, config: Config) -> Prepared:
        from hostkit.packages.reader import read_package

        try:
            package = await in_thread(lambda: read_package(self._root(), name=self._name), self.id)
        except PackageError as error:
            raise ExtensionError(str(error)) from None

        async def activate(scope: Scope) -> None:
            report_all(scope, package.diagnostics)
            for text in self._unused_settings(package):
                scope.report(Level.WARNING, text)
            scope.register_skills(package.skills)
            for server in self._servers(package):
                scope.adopt(server)

        about = {
            "name": package.own_name,
            "version": package.version,
            "spec": package.spec,
            "description": package.description,
            "root": str(package.root),
            "data": os.path.realpath(self._store.data_folder(self._name)),
        }
        return Prepared(activate, settings=(package, self._settings), about=about)

    def _root(self) -> Path:
        config = self._context.config
        if not self._settings.path:
            try:
                return self._store.root(self._name)
            except PackageError as error:
                raise PackageError(f"{error} Install it, or give it a `path`.") from None
        key = f"packages.{self._name}.path"
        return config.resolve(config.variables.substitute(self._settings.path, key))

    def _servers(self, package: "Package") -> Iterator[ServerExtension]:
        from hostkit.packages.launch import Launcher

        def resolve(label: str, config: Config) -> ServerSettings:
            return Launcher(package, self._settings, config).resolve(label)

        for label, server in package.servers.items():
            name = label if label == self._name else f"{self._name}_{label}"
            user = self._settings.mcp.get(label, PackageServerSettings())
            yield ServerExtension(
                name,
                partial(resolve, label),
                self._context,
                origin=Origin.PACKAGE,
                label=label,
                enabled=server.enabled and user.enabled,
            )

    def _unused_settings(self, package: "Package") -> Iterator[str]:
        for label in self._settings.mcp:
            if label not in package.servers:
                yield (
                    f"[packages.{self._name}.mcp.{label}] names no server that the package loads."
                    + suggest(label, package.servers)
                )
