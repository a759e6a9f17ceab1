"""`host.admin`: all that the command line does to a host, for applications too."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hostkit.admin.drift import drift
from hostkit.admin.locking import LockReport, lock
from hostkit.admin.settings import Setting, Variable, settings_of, variables_of
from hostkit.catalog.pinning import Releases
from hostkit.catalog.vetting import Verdict
from hostkit.config.config import StrPath
from hostkit.errors import Diagnostic, HostkitError
from hostkit.lifecycle.extension import State, by_id
from hostkit.lifecycle.record import Record
from hostkit.pipeline.access import Access
from hostkit.text import suggest
from hostkit.users.toolbox import Toolbox
from hostkit.users.user import User


class Admin:
    """Looks into a host's settings and faults, pins its servers, and releases what is withheld."""

    def __init__(
        self,
        host: Toolbox,
        access: Access,
        diagnostics: Callable[[], Iterable[Diagnostic]],
        snapshot: Callable[[str | None], dict[str, Any]],
    ) -> None:
        self._host = host
        self._access = access
        self._diagnostics = diagnostics
        self._snapshot = snapshot

    async def wake(self) -> None:
        """Start every plugin that is waiting for its first use."""
        for record in self._access.records().values():
            await _wake(record)

    async def settings(self, id: str) -> list[Setting]:
        """Each setting of an extension, and where it came from."""
        await _wake(record := by_id(self._access.records(), id))
        return settings_of(record, self._access.config)

    async def variables(self) -> list[Variable]:
        """The variables that the extensions read, leaving out disabled extensions."""
        await self.wake()
        records = (record for _, record in sorted(self._access.records().items()))
        wanted = (record for record in records if record.status.state is not State.DISABLED)
        return [one for record in wanted for one in variables_of(record, self._access.config)]

    async def examine(self) -> dict[str, Any]:
        """Every problem with its fix, and what each source costs, as `hostkit doctor --json`."""
        from hostkit.admin.examination import examine

        await self.wake()
        return examine(self._access, self._host.conversation(), self._diagnostics())

    def skills_prompt(self) -> str:
        """The part of the system prompt that lists the skills."""
        from hostkit.conversation.instructions import skills_section
        from hostkit.conversation.search import invocable_skills

        access = self._access
        return skills_section(invocable_skills(access.view), access.config.settings.conversation)

    def drift(self, file: StrPath, id: str | None = None) -> list[str]:
        """A line for each way in which the host differs from a saved snapshot."""
        return drift(Path(file), id, self._access.records(), self._snapshot)

    def lock(self, *, write: bool = True, user: User | None = None) -> LockReport:
        """Pin what the servers offer now in `hostkit.lock`; or, without `write`, only compare.

        With `user`, the per-user servers are pinned too, as that user is offered them.
        """
        return lock(user._access if user else self._access, write=write)

    def verdicts(self) -> list[Verdict]:
        """What the screen made of everything registered. A verdict's `release` overrules it."""
        return self._access.view.verdicts()

    def releases(self) -> list[str]:
        """The names of what has been released. Raises `StorageError` if they cannot be read."""
        return list(Releases(self._access.config).read().values())

    def revoke_release(self, name: str) -> None:
        """Take back the release of a tool, a skill or a server's instructions."""
        known = self.releases()
        if not Releases(self._access.config).revoke(name):
            raise HostkitError(f'"{name}" is not released.{suggest(name, known)}')


async def _wake(record: Record) -> None:
    if record.standby:
        await record.standby.wake()
