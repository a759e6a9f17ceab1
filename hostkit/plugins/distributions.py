"""An installed distribution that declares plugins: its name, its modules and its requirements."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hostkit.errors import ExtensionError
from hostkit.version import __version__

if TYPE_CHECKING:
    from packaging.requirements import Requirement

HOSTKIT = "agent-hostkit"


def normal_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Distribution:
    """Each fact is read when it is first needed, since a lazy plugin is listed without most."""

    def __init__(self, found: Any) -> None:
        self._found = found
        self.site_folder = Path(str(found.locate_file(""))).absolute()
        # Its `.dist-info` or `.egg-info`, which is named after it.
        self.info_folder = Path(str(getattr(found, "_path", "")))
        self._is_egg = self.info_folder.suffix == ".egg-info"

    @cached_property
    def key(self) -> str:
        """Its name in the normal form, by which two copies are recognised."""
        is_named = self.info_folder.suffix == ".dist-info"
        return normal_name(self.info_folder.stem.rsplit("-", 1)[0] if is_named else self.name)

    @property
    def name(self) -> str:
        return next(iter(self._fields("Name")), "unknown")

    @property
    def version(self) -> str:
        return next(iter(self._fields("Version")), "")

    @property
    def metadata_file(self) -> Path:
        """A file that is written anew at each install."""
        return self.info_folder / ("PKG-INFO" if self._is_egg else "METADATA")

    @property
    def is_editable(self) -> bool:
        """Whether its code lies elsewhere, and is reached through a `.pth` file."""
        return ".pth," in self._record

    @cached_property
    def top_level_names(self) -> set[str]:
        """The modules and packages that its records say it installed."""
        listed = (self._found.read_text("top_level.txt") or "").split()
        return {*listed, *re.findall(r"^(\w+)(?:/__init__)?\.py,", self._record, re.MULTILINE)}

    def check_hostkit(self) -> None:
        """Raise `ExtensionError` if it was written for another version of hostkit."""
        for requirement in self._requirements(r"agent[-_.]+hostkit(?![\w.-]).*\d"):
            if not requirement.specifier.contains(__version__, prereleases=True):
                raise ExtensionError(
                    f"{self.name} {self.version} needs {HOSTKIT}{requirement.specifier}, and this "
                    f"is {__version__}. Install versions of the two that fit."
                )

    def unmet_requirements(self) -> Iterator[str]:
        """A sentence for each other requirement that is absent or of the wrong version."""
        from importlib_metadata import PackageNotFoundError, version

        for requirement in self._requirements(""):
            if normal_name(requirement.name) == HOSTKIT:
                continue
            needs = f"{self.name} needs {requirement.name}{requirement.specifier}"
            try:
                installed = version(requirement.name)
            except PackageNotFoundError:
                yield f"{needs}, which is not installed."
            else:
                if not requirement.specifier.contains(installed, prereleases=True):
                    yield f"{needs}, and {installed} is installed."

    def _fields(self, name: str) -> list[str]:
        """A field's values in its metadata. The e-mail parser would slow every start."""
        return re.findall(rf"^{name}:[ \t]*(.*\S)", self._header, re.MULTILINE | re.IGNORECASE)

    @cached_property
    def _header(self) -> str:
        text: str = self._found.read_text("METADATA") or self._found.read_text("PKG-INFO") or ""
        return text.partition("\n\n")[0]

    @cached_property
    def _record(self) -> str:
        return self._found.read_text("RECORD") or ""

    def _requirements(self, pattern: str) -> Iterator["Requirement"]:
        """Those that apply here without extras. Only a line that matches costs the parser."""
        # An egg may list them in a file of another format.
        lines = self._found.requires if self._is_egg else self._fields("Requires-Dist")
        for line in lines or ():
            if re.match(pattern, line, re.IGNORECASE):
                from packaging.requirements import InvalidRequirement, Requirement

                try:
                    requirement = Requirement(line)
                except InvalidRequirement:
                    continue
                if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                    yield requirement
