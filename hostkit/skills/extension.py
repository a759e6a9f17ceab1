"""A folder of skills, as an extension."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from hostkit.config.config import Config
from hostkit.errors import ConfigError, ExtensionError
from hostkit.lifecycle.extension import Extension, Kind, Origin, Prepared
from hostkit.lifecycle.scope import Scope
from hostkit.runtime.threads import in_thread


class SkillsExtension(Extension):
    """The skills in one folder. One whose name is taken is offered as `<qualifier>:<name>`."""

    def __init__(
        self, name: str, folder: Callable[[], Path], origin: Origin, *, qualifier: str
    ) -> None:
        super().__init__(Kind.SKILLS, name, origin)
        self._folder = folder
        self._qualifier = qualifier

    def paths(self) -> Iterable[Path]:
        try:
            return [self._folder()]
        except ConfigError:
            return []

    async def prepare(self, config: Config) -> Prepared:
        from hostkit.skills.loading import read_skills  # YAML is slow to import.

        folder = Path(os.path.realpath(self._folder()))
        if not folder.is_dir():
            raise ExtensionError(f"{folder} is not a folder. Create it, or correct the path.")
        skills, diagnostics = await in_thread(
            lambda: read_skills(folder, self.id, self._qualifier), self.id
        )

        async def activate(scope: Scope) -> None:
            for found in diagnostics:
                scope.report(found.level, found.message)
            scope.register_skills(skills)

        return Prepared(activate, settings=(skills, diagnostics), about={"root": str(folder)})
