"""What a person is asked, what they can answer, and the answers that are kept."""

import json
from collections.abc import Awaitable, Callable, Collection
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import attrs

from hostkit.config.secrets import Secrets
from hostkit.runtime.storage import Folders, StoredFile
from hostkit.text import clip
from hostkit.tools.tool import Tool

_SHOWN_CHARACTERS = 200


class Approval(StrEnum):
    """Yes, and remember it. An approver returns True for just this once."""

    CONVERSATION = "conversation"
    ALWAYS = "always"


@attrs.frozen
class ApprovalRequest:
    """`remembers` says which calls an `Approval` would cover. Known secrets are masked."""

    tool: Tool
    arguments: dict[str, Any]
    reason: str
    remembers: str


Approver = Callable[[ApprovalRequest], bool | Approval | Awaitable[bool | Approval]]


@attrs.frozen
class Coverage:
    """The calls that one approval covers: those with these arguments, and if `open`, any others."""

    tool: Tool
    arguments: dict[str, Any]
    open: bool

    @property
    def key(self) -> str:
        """Changes with the tool's source and definition, so that an approval lapses with them."""
        from hashlib import sha256

        bound = [self.tool.source, self.tool.name, self.tool.fingerprint, self.arguments, self.open]
        return sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()

    def describe(self, secrets: Secrets) -> str:
        if self.open and not self.arguments:
            return f"{self.tool.name} with any arguments"
        shown = ", ".join(
            f"{name} = {clip(json.dumps(value, ensure_ascii=False), _SHOWN_CHARACTERS)}"
            for name, value in secrets.mask_data(self.arguments).items()
        )
        if self.open:
            return f"{self.tool.name} with {shown}, whatever its other arguments"
        return f"{self.tool.name} with exactly {shown or 'no arguments'}"


@attrs.frozen
class StoredApproval:
    tool: str
    source: str
    fingerprint: str
    covers: str
    granted: str = attrs.Factory(lambda: datetime.now(UTC).isoformat(timespec="seconds"))


class ApprovalStore:
    """The approvals given for always, by key. Every method may raise `StorageError`."""

    def __init__(self, folders: Folders) -> None:
        self._file = StoredFile(folders.data / "approvals.json")

    def all(self) -> dict[str, StoredApproval]:
        return self._approvals(self._file.read())

    def add(self, key: str, approval: StoredApproval) -> None:
        with self._file.edit() as data:
            self._approvals(data)
            data.setdefault("approvals", {})[key] = attrs.asdict(approval)

    def revoke(self, keys: Collection[str]) -> None:
        with self._file.edit() as data:
            for key in self._approvals(data).keys() & keys:
                del data["approvals"][key]

    def _approvals(self, data: dict[str, Any]) -> dict[str, StoredApproval]:
        return self._file.table(data, "approvals", dict[str, StoredApproval])
