"""Saved chats, in files that every worker can read. A real service would use its database."""

import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock


@asynccontextmanager
async def saved_chat(folder: Path, user: str, name: str) -> AsyncIterator[dict[str, Any]]:
    """A user's chat, for one request at a time. It is saved unless the request raises."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    key = hashlib.sha256(json.dumps([user, name]).encode()).hexdigest()
    path, draft = folder / f"{key}.json", folder / f"{key}.draft"
    async with AsyncFileLock(folder / f"{key}.lock"):
        chat = json.loads(path.read_bytes()) if path.exists() else {"messages": [], "state": None}
        yield chat
        draft.write_text(json.dumps(chat))
        draft.replace(path)
