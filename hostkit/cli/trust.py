"""The folders whose `hostkit.toml` and `.env` the command line may pick up unasked."""

from pathlib import Path

from hostkit import Folders, StoredFile


class TrustedFolders:
    """The user's answers. Each is for one folder, since one below it may be a stranger's clone."""

    def __init__(self, folders: Folders) -> None:
        self._file = StoredFile(folders.data / "trusted.json")

    def answers(self) -> dict[str, bool]:
        """Each folder that the user has answered for, and the answer."""
        return self._file.table(self._file.read(), "folders", dict[str, bool])

    def answer_for(self, folder: Path) -> bool | None:
        return self.answers().get(str(folder.resolve()))

    def record(self, folder: Path, *, trusted: bool) -> None:
        with self._file.edit() as data:
            answers = self._file.table(data, "folders", dict[str, bool])
            data["folders"] = answers | {str(folder.resolve()): trusted}
