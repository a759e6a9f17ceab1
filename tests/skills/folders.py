"""Writing skills for tests."""

from pathlib import Path


def write_skill(folder: Path, header: str | None = None, body: str = "Do it.") -> Path:
    """A SKILL.md in `folder`; valid, unless a header is given."""
    header = f"name: {folder.name}\ndescription: Tidy notes." if header is None else header
    return write(folder / "SKILL.md", f"---\n{header}\n---\n{body}\n")


def write(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def messages(diagnostics) -> str:
    return "\n".join(f"{found.level}: {found.message}" for found in diagnostics)


def in_lower_case(file: Path) -> None:
    """Rename in two steps, because Wine ignores a change of case alone."""
    file.rename(file.with_name("moved")).rename(file.with_name(file.name.lower()))
