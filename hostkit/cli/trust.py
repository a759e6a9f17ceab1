"""The folders whose `hostkit.toml` and `.env` the command line may pick up unasked."""

from pathlib import Path

from hostkit import Folders, StoredFile


class TrustedFolders:
    """Trust covers one folder, and none below it: a clone inside a trusted folder is a stranger."""

    def __init__(self, folders: Folders) -> None:
        self._file = StoredFile(folders.data / "trusted.json")

    def answers(self) -> dict[str, bool]:
        """Each folder that the user has answered for, and the answer."""
        return dict(self._file.read().get("folders", {}))

    def answer_for(self, folder: Path) -> bool | None:
        return self.answers().get(str(folder.resolve()))

    def record(self, folder: Path, *, trusted: bool) -> None:
        with self._file.edit() as data:
            data.setdefault("folders", {})[str(folder.resolve())] = trusted
