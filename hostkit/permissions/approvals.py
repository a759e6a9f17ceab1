"""What a person is asked, what they can answer, and the answers that are kept."""

import json
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import attrs

from hostkit.config.config import Config
from hostkit.config.secrets import Secrets
from hostkit.errors import ConfigError, HostkitError, StorageError
from hostkit.permissions.decision import Decision
from hostkit.runtime.digests import json_digest
from hostkit.runtime.storage import user_folder
from hostkit.runtime.store import Store
from hostkit.text import clip
from hostkit.tools.tool import Tool

_SHOWN_CHARACTERS = 200


class Approval(StrEnum):
    """What an approver may answer besides True, for just this once, and False."""

    CONVERSATION = "conversation"
    ALWAYS = "always"
    # No answer yet. The call is pending, and can be resumed when there is one.
    LATER = "later"


@attrs.frozen
class ApprovalRequest:
    """A question about one call. Known secrets are masked."""

    tool: Tool
    arguments: dict[str, Any]
    reason: str
    # Which calls an answer of `CONVERSATION` or `ALWAYS` would cover, in words.
    remembers: str
    id: str = ""
    user: str | None = None
    # What `call(..., resume=(ticket, answer))` needs, to run this very call at most once.
    ticket: str = attrs.field(default="", repr=False)
    # A running tool made the call. That tool cannot wait, so `LATER` denies it.
    nested: bool = False


ApproverAnswer = bool | Approval | Decision
Approver = Callable[[ApprovalRequest], ApproverAnswer | Awaitable[ApproverAnswer]]


def as_answer(value: object) -> ApproverAnswer:
    """The answer to a pending request, which may have arrived as JSON. Raises `HostkitError`."""
    if isinstance(value, bool | Decision):
        return value
    if value in list(Approval):
        return Approval(str(value))
    raise HostkitError(
        f'{value!r} is no answer. Give True, False, an Approval such as "always", or a Decision.'
    )


@attrs.frozen
class Coverage:
    """The calls that one approval covers: those with these arguments, and if `open`, any others."""

    tool: Tool
    arguments: dict[str, Any]
    open: bool
    project: str = ""
    # The settings of the tool's extension, without their secrets.
    settings: Any = None
    # The fingerprints that an earlier release may have stored for this same tool.
    old_fingerprints: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Changes with the project, the settings and the tool, so that an approval lapses."""
        return json_digest([self._unbound_key(self.tool.fingerprint), self.project, self.settings])

    def keys(self) -> set[str]:
        """`key`, and those of approvals that were stored without a project, which hold in all."""
        return {self.key, *map(self._unbound_key, (self.tool.fingerprint, *self.old_fingerprints))}

    def _unbound_key(self, fingerprint: str) -> str:
        tool = self.tool
        return json_digest([tool.source, tool.name, fingerprint, self.arguments, self.open])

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
    """An approval that was given for always. Without a `project` it holds in every one."""

    tool: str
    source: str
    fingerprint: str
    covers: str
    granted: str = attrs.Factory(lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    project: str | None = None


class Approvals:
    """One user's approvals for always, by key. Every method may raise `StorageError`."""

    def __init__(self, store: Store, config: Config, user: str | None) -> None:
        self._store = store
        self._table = "approvals" if user is None else f"{user_folder(user)}/approvals"
        file = config.folders.data / f"{self._table}.json"
        self._place = f"{self._table} in the store" if config.settings.store else str(file)

    async def all(self) -> dict[str, StoredApproval]:
        stored = await self._store.items(self._table)
        from hostkit.config.structure import structure

        try:
            return structure(stored, dict[str, StoredApproval], self._place)
        except ConfigError as error:
            raise StorageError(f"{error} Repair it, or remove it to start afresh.") from None

    async def add(self, key: str, approval: StoredApproval) -> None:
        await self.all()  # A table that cannot be read is left as it is.
        await self._store.put(self._table, key, attrs.asdict(approval))

    async def revoke(self, keys: Iterable[str]) -> None:
        await self._store.remove(self._table, (await self.all()).keys() & set(keys))
