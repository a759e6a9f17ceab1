"""The host's built-in tools: files, confined to one folder."""

from collections.abc import Callable
from pathlib import Path

from hostkit import ToolError, tool

MAX_BYTES = 10_000_000


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def tools(self) -> list[Callable[..., object]]:
        return [self.list_files, self.read_file, self.write_file]

    @tool(read_only=True)
    def list_files(self, path: str = ".") -> list[str]:
        """List a folder of the workspace. The names of folders end in a slash.

        Args:
            path: The folder, relative to the workspace.
        """
        folder = self._inside(path)
        if not folder.is_dir():
            raise ToolError(f'"{path}" is not a folder. List "." to see what there is.')
        return sorted(entry.name + ("/" if entry.is_dir() else "") for entry in folder.iterdir())

    @tool(read_only=True)
    def read_file(self, path: str) -> str:
        """Read a text file of the workspace.

        Args:
            path: The file, relative to the workspace.
        """
        file = self._inside(path)
        if not file.is_file():
            raise ToolError(f'"{path}" is not a file. Use list_files to see what there is.')
        if file.stat().st_size > MAX_BYTES:
            raise ToolError(f'"{path}" is larger than the limit of {MAX_BYTES:,} bytes.')
        try:
            return file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise ToolError(f'"{path}" is not UTF-8 text.') from None

    @tool(destructive=True)
    def write_file(self, path: str, text: str) -> str:
        """Create or replace a text file in the workspace.

        Args:
            path: The file, relative to the workspace.
            text: Its whole new content.
        """
        file = self._inside(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        return f"Wrote {file.write_bytes(text.encode())} bytes to {path}."

    def _inside(self, path: str) -> Path:
        # Resolved first, so that neither `..` nor a link leads out.
        target = (self.folder / path).resolve()
        if not target.is_relative_to(self.folder):
            raise ToolError(f'"{path}" is outside the workspace.')
        return target
