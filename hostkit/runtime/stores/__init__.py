"""The kinds of store, and the choice between them."""

from hostkit.runtime.storage import Folders
from hostkit.runtime.store import Store
from hostkit.runtime.stores.folder import FolderStore


def open_store(url: str | None, folders: Folders, host_name: str) -> Store:
    """The store at `url`, or else the data folder. Nothing is touched until it is used.

    Raises `ConfigError` for a wrong URL or a missing extra.
    """
    if not url:
        return FolderStore(folders.data)
    from hostkit.runtime.stores.redis import RedisStore

    return RedisStore(url, host_name)
