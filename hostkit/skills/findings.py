"""Collecting diagnostics about the files of a skill or a package."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from attrs import Factory, define

from hostkit.errors import Diagnostic, Level
from hostkit.runtime.safe_reading import Refused
from hostkit.text import clip, visible


@define
class Findings:
    """A list of diagnostics. Each starts with its file's path, relative to `base`."""

    source: str
    base: Path | None = None
    diagnostics: list[Diagnostic] = Factory(list)

    def add(self, level: Level, file: str | Path, message: str) -> None:
        if self.base is not None and (text := str(file)).startswith(f"{self.base}{os.sep}"):
            file = text.removeprefix(f"{self.base}{os.sep}").replace(os.sep, "/")
        self.diagnostics.append(Diagnostic(self.source, level, visible(f"{file}: {message}")))

    @contextmanager
    def catching(self, file: str | Path, before: str = "", after: str = "") -> Iterator[None]:
        """If the block raises `Refused`, record that as an error and go on after the block."""
        try:
            yield
        except Refused as error:
            self.add(Level.ERROR, file, f"{before} {error} {after}".strip())

    def errors(self) -> str:
        """The messages of all errors, as one text."""
        return " ".join(found.message for found in self.diagnostics if found.level is Level.ERROR)


def quote(value: object) -> str:
    """A value from a file, in quotes and short enough for a message."""
    return f'"{clip(str(value), 80)}"'
