"""A package, as an extension: it registers its parts, and starts its servers as children."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from attrs import asdict

from hostkit.config.config import Config
from hostkit.config.settings import PackageServerSettings, PackageSettings
from hostkit.errors import Diagnostic, ExtensionError, HostkitError, Level, PackageError
from hostkit.lifecycle.extension import Extension, Kind, Origin, Prepared
from hostkit.lifecycle.scope import Scope
from hostkit.mcp.context import ServerContext
from hostkit.mcp.extension import ServerExtension
from hostkit.packages.package import Package
from hostkit.packages.store import PackageStore, holding
from hostkit.runtime.files import resolve
from hostkit.runtime.threads import in_thread
from hostkit.text import suggest


def configured_packages(context: ServerContext) -> tuple[list[Extension], list[Diagnostic]]:
    """The packages in the config, and those installed. A `path` replaces an installed copy."""
    tables = context.config.settings.packages
    diagnostics = []
    try:
        installed = PackageStore(context.config.folders).installed()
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
    """One package, from a `path` in the config or else from its installed copy."""

    def __init__(self, name: str, context: ServerContext) -> None:
        config = context.config
        settings = config.settings.packages.get(name, PackageSettings())
        super().__init__(
            Kind.PACKAGE, name, Origin.PACKAGE, enabled=settings.enabled, required=settings.required
        )
        self._settings, self._context = settings, context
        self._store = PackageStore(config.folders)
        # Written as optional placeholders, so that granted variables count as this package's.
        grants = {variable: f"${{{variable}:-}}" for variable in settings.grant}
        self.written = asdict(settings, filter=lambda key, value: value != key.default)
        self.written |= {"grant": grants}

    def paths(self) -> Iterable[Path]:
        if not self._settings.path:
            return [self._store.index.path]
        try:
            return [self._folder(self._settings.path)]
        except HostkitError:
            return []

    async def prepare(self, config: Config) -> Prepared:
        try:
            package = await in_thread(self._read, self.id)
        except PackageError as error:
            raise ExtensionError(str(error)) from None

        async def activate(scope: Scope) -> None:
            if not self._settings.path:
                await scope.enter(holding(package.root.parent))  # Updates must leave this copy.
            for found in package.diagnostics:
                scope.report(found.level, found.message)
            for label in sorted(self._settings.mcp.keys() - package.servers.keys()):
                text = f"[packages.{self.name}.mcp.{label}] names no server that the package loads."
                scope.report(Level.WARNING, text + suggest(label, package.servers))
            scope.register_skills(package.skills)
            scope.register_commands(package.commands)
            scope.register_agents(package.agents)
            for server in self._servers(package):
                scope.adopt(server)

        about = {
            "name": package.own_name,
            "version": package.version,
            "spec": package.spec,
            "description": package.description,
            "root": str(package.root),
            "data": os.path.realpath(self._store.data_folder(self.name)),
        }
        return Prepared(activate, settings=(package, self._settings), about=about)

    def _read(self) -> Package:
        from hostkit.packages.reader import read_or_reject, read_package  # Slow to import.

        if self._settings.path:
            return read_package(self._folder(self._settings.path), name=self.name)
        try:
            record = self._store.record(self.name)
        except PackageError as error:
            raise PackageError(f"{error} Install it, or give it a `path`.") from None
        root = self._store.root(self.name, record)
        return read_or_reject(root, str(root), self.name, record.entry)

    def _folder(self, path: str) -> Path:
        config = self._context.config
        path = config.variables.substitute(path, f"packages.{self.name}.path")
        return resolve(config.base_of("packages", self.name, "path"), path)

    def _servers(self, package: Package) -> Iterator[ServerExtension]:
        from hostkit.packages.launch import launch_settings

        for label, server in package.servers.items():
            name = label if label == self.name else f"{self.name}_{label}"
            user = self._settings.mcp.get(label, PackageServerSettings())
            yield ServerExtension(
                name,
                partial(launch_settings, package, label, self._settings),
                self._context,
                origin=Origin.PACKAGE,
                label=label,
                enabled=server.enabled and user.enabled,
            )
