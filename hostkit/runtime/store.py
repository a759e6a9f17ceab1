"""The store: what all of a host's processes share, such as approvals and claims."""

from hostkit.runtime.storage import Folders
from hostkit.runtime.stores.base import Store
from hostkit.runtime.stores.folder import FolderStore

__all__ = ["Store", "open_store"]


def open_store(url: str | None, folders: Folders, host_name: str) -> Store:
    """The store at `url`, or else the data folder. Nothing is touched until it is used.

    Raises `ConfigError` for a wrong URL or a missing extra.
    """
    if not url:
        return FolderStore(folders.data)
    from hostkit.runtime.stores.redis import RedisStore

    return RedisStore(url, host_name)
