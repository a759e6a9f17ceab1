"""Finding the files of skills, commands and agents under a folder."""

import os
from collections import deque
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from attrs import Factory, define

from hostkit.errors import Level
from hostkit.runtime.safe_reading import Refused, explain, resolve_inside
from hostkit.skills.findings import Findings

SKILL_FILE = "SKILL.md"
MAX_DEPTH = 12
MAX_FOLDERS = 100_000
UNSEARCHED = frozenset({".git", ".hg", ".venv", "node_modules", "__pycache__"})
_RESOURCES = frozenset({"scripts", "references", "assets"})


class _Folder(NamedTuple):
    path: str
    real: str
    depth: int = 0
    # Whether it lies below a skill's folder.
    in_skill: bool = False
    # Whether it holds that skill's own files, so that a SKILL.md in it is no skill.
    resource: bool = False


@define
class SkillSearch:
    """One breadth-first search, in name order. It follows links that stay within `boundary`."""

    findings: Findings
    boundary: Path | None = None
    _seen: set[str] = Factory(set)

    def under(self, *roots: Path) -> Iterator[str]:
        """The SKILL.md files at any depth. In a package, one below a skill must be in `roots`."""
        starts = {os.path.realpath(root): str(root) for root in roots}
        queue = deque(_Folder(path, real) for real, path in starts.items())
        self._seen.update(starts)
        while queue:
            folder = queue.popleft()
            entries = self._entries(folder.path)
            file = self._skill_file(entries, folder)
            if file:
                yield file
            for child in self._children(folder, entries, bool(file)):
                if child.path not in starts and len(self._seen) <= MAX_FOLDERS:
                    queue.extend(self._admit(child))
        if len(self._seen) > MAX_FOLDERS:
            text = f"holds over {MAX_FOLDERS:,} folders, so the search stopped. Narrow it down."
            self.findings.add(Level.ERROR, roots[0], text)

    def directly_under(self, root: Path) -> Iterator[str]:
        """Skills as Agent Plugins 1.0.0 finds them: one level down, by their exact file name."""
        for entry in self._entries(str(root)):
            if not self._is_folder(entry):
                if entry.name == SKILL_FILE:
                    text = "is ignored. Move it into a folder of its own, named after the skill."
                    self.findings.add(Level.WARNING, entry.path, text)
            elif any(child.name == SKILL_FILE for child in self._entries(entry.path)):
                yield entry.path + os.sep + SKILL_FILE
            else:
                text = f"is no skill. It needs a file named exactly {SKILL_FILE}, directly inside."
                self.findings.add(Level.WARNING, entry.path, text)

    def files(self, folder: Path, depth: int = 0) -> Iterator[Path]:
        """Every file at any depth, but for hidden ones."""
        real = os.path.realpath(folder)
        for _ in self._admit(_Folder(str(folder), real, depth)):
            for entry in self._entries(str(folder)):
                if entry.name.startswith(".") or entry.name in UNSEARCHED:
                    continue
                if os.path.isdir(entry):  # noqa: PTH112 (the entry's own raises on a link loop)
                    if self._is_folder(entry):
                        yield from self.files(Path(entry), depth + 1)
                else:
                    yield Path(entry)

    def _admit(self, folder: _Folder) -> Iterator[_Folder]:
        """Yield the folder if it is to be searched, or else report why not."""
        if folder.real in self._seen:
            text = "leads to a folder that was already searched (a link loop?), so it is skipped."
            self.findings.add(Level.INFO, folder.path, text)
        elif folder.depth <= MAX_DEPTH:
            self._seen.add(folder.real)
            yield folder
        elif not folder.resource:
            text = f"is over {MAX_DEPTH} levels deep, so it is not searched. Name a nearer folder."
            self.findings.add(Level.WARNING, folder.path, text)

    def _children(
        self, parent: _Folder, entries: list[os.DirEntry[str]], is_skill: bool
    ) -> Iterator[_Folder]:
        for entry in entries:
            if entry.name in UNSEARCHED or _is_skill_file(entry):
                continue
            owned = is_skill and (self.boundary is not None or entry.name in _RESOURCES)
            resource, linked = parent.resource or owned, entry.is_symlink()
            if not (resource and linked) and self._is_folder(entry):
                real = os.path.realpath(entry.path) if linked else parent.real + os.sep + entry.name
                in_skill = parent.in_skill or is_skill
                yield _Folder(entry.path, real, parent.depth + 1, in_skill, resource)

    def _skill_file(self, entries: list[os.DirEntry[str]], folder: _Folder) -> str | None:
        # Capitals sort first, so the exact name wins over other spellings.
        entry = next(filter(_is_skill_file, entries), None)
        if entry is None:
            return None
        if folder.resource or (folder.in_skill and entry.name != SKILL_FILE):
            text = "counts as a file of the skill above it. Move it out to make it a skill."
            self.findings.add(Level.INFO, entry.path, text)
            return None
        if entry.name != SKILL_FILE:
            text = f"other clients will not find this file. Rename it to {SKILL_FILE}."
            self.findings.add(Level.WARNING, entry.path, text)
        return entry.path

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return sorted(entries, key=attrgetter("name"))
        except OSError as error:
            self.findings.add(Level.ERROR, folder, explain(error))
            return []

    def _is_folder(self, entry: os.DirEntry[str]) -> bool:
        try:
            if entry.is_symlink():
                if self.boundary is not None:
                    resolve_inside(entry.path, self.boundary)
                entry.stat()
            return entry.is_dir()
        except (OSError, Refused) as error:
            text = explain(error) if isinstance(error, OSError) else str(error)
            self.findings.add(Level.ERROR, entry.path, text)
            return False


def _is_skill_file(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower() == "skill.md"
