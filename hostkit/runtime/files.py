"""Reading the text files that people write."""

import os
import stat
from pathlib import Path

from hostkit.errors import ConfigError

MAX_FILE_BYTES = 4_000_000


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Read a UTF-8 file, with or without a BOM and with any line endings.

    Raises `ConfigError`, naming the file and the cause.
    """
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise ConfigError(f"{path} is not a regular file.")
        if found.st_size > limit:
            raise ConfigError(f"{path} is larger than the limit of {limit:,} bytes.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise ConfigError(f"{path} holds NUL bytes, as UTF-16 text does. Save it as UTF-8.")
    return text


def resolve(base: Path, path: str | os.PathLike[str]) -> Path:
    """A path as people mean it: `~` is the home folder, and a relative one starts from `base`."""
    return base / os.path.expanduser(path)  # noqa: PTH111 (Path's own raises on an unknown user)
