"""A skill's body and files, read when they are asked for."""

import mimetypes
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hostkit.errors import ToolError
from hostkit.runtime.safe_reading import Refused, decode, read_whole, resolve_inside
from hostkit.skills.arguments import fill_arguments
from hostkit.skills.findings import quote
from hostkit.skills.search import UNSEARCHED
from hostkit.text import visible
from hostkit.tools.result import ImageBlock
from hostkit.tools.skill import Skill

MAX_FILE = 8 * 2**20
MAX_LISTED = 200
_IMAGE_TYPES = {"image/png", "image/jpeg", "image/gif", "image/webp"}


def skill_body(skill: Skill, arguments: str | None = None) -> str:
    """A skill's instructions, followed by its folder and a list of its files.

    `arguments` is what a user typed after the skill's name. It is None when a model loads it.
    """
    from hostkit.skills import frontmatter, rules  # YAML is slow to import.

    try:
        folder = _inside_package(skill.path.parent, skill)
        file = _inside_package(skill.path, skill)
        body = frontmatter.body_of(read_whole(file, MAX_FILE))
        if arguments is not None:
            declared = rules.words(frontmatter.read_fields(str(file), []).get("arguments"))
            body = fill_arguments(body, arguments, declared)
    except Refused as error:
        raise ToolError(visible(f"Skill {quote(skill.name)}: {skill.path.name} {error}")) from None
    notes = [f"This skill's folder, which its relative paths start from: {folder}"]
    for name, path in (("CLAUDE_SKILL_DIR", folder), ("CLAUDE_PLUGIN_ROOT", skill.boundary)):
        if path and name in body:
            notes.append(f"{name} stands for {path}")
    others = (name for name in _files(folder) if name != skill.path.name)
    if names := list(islice(others, MAX_LISTED + 1)):
        notes.append("Its files, for read_skill_file:")
        notes.extend(f"- {name}" for name in names[:MAX_LISTED])
    if len(names) > MAX_LISTED:
        notes.append(f"Only the first {MAX_LISTED} are listed.")
    return "\n".join([body, "", *(visible(note).replace("\n", "\\n") for note in notes)])


def skill_file(skill: Skill, path: str) -> str | ImageBlock:
    """One text file or image from within the skill's folder."""
    try:
        folder = _inside_package(skill.path.parent, skill)
        file = resolve_inside(folder / path, folder, "the skill's folder")
        data = read_whole(file, MAX_FILE)
        mime_type, _ = mimetypes.guess_type(file.name)
        if mime_type in _IMAGE_TYPES:
            return ImageBlock(data, mime_type)
        return decode(data)
    except Refused as error:
        message = f"{quote(path)} {error} load_skill lists the files of {quote(skill.name)}."
        raise ToolError(visible(message)) from None


def _inside_package(path: Path, skill: Skill) -> Path:
    """Resolve a path of the skill. Links can change, so each read checks them again."""
    if skill.boundary is None:
        return Path(os.path.realpath(path))
    return resolve_inside(path, skill.boundary)


def _files(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - UNSEARCHED)
        for file in (Path(parent, name) for name in sorted(names)):
            if os.path.isfile(file) and file.resolve().is_relative_to(folder):  # noqa: PTH113
                yield file.relative_to(folder).as_posix()
