"""Reloading what was edited, and nothing else.

Files are compared by time and size. Events would be no simpler: the set of files changes with
every reload, and editors replace a file instead of writing to it.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from hostkit.config.config import Config
from hostkit.config.placeholders import references
from hostkit.errors import ConfigError, HostkitError
from hostkit.lifecycle.extension import Extension, Kind, State
from hostkit.lifecycle.lifecycle import Lifecycle
from hostkit.lifecycle.record import Record
from hostkit.lifecycle.tables import table_of
from hostkit.runtime.stamps import Stamps, stamps
from hostkit.runtime.threads import in_thread

INTERVAL_SECONDS = 0.25

_CONFIG = ""
_log = logging.getLogger("hostkit")
_reloads = logging.getLogger("hostkit.watch")


class Watcher:
    """Follows edits to plugins, skills, packages, env files and the config."""

    def __init__(
        self,
        lifecycle: Lifecycle,
        extensions: Callable[..., list[Extension]],
        apply_config: Callable[[Config], None],
        after_change: Callable[[], Awaitable[None]],
    ) -> None:
        self._lifecycle = lifecycle
        self._current = lifecycle.surroundings.config
        self._extensions = extensions
        self._apply_config = apply_config
        self._after_change = after_change
        # Stopped because the config lost them, unlike those that the application unloaded.
        self._dropped: set[str] = set()

    async def run(self) -> None:
        """Watch until the host closes."""
        applied = seen = _stamps(self._places())
        while self._lifecycle.open:
            await asyncio.sleep(INTERVAL_SECONDS)
            before, seen = seen, await in_thread(partial(_stamps, self._places()), "watch")
            # A save can take several writes, so it counts once two looks agree.
            if seen == before != applied and self._lifecycle.open:
                edited = {id for id, files in seen.items() if applied.get(id, files) != files}
                applied = seen
                with self._reported():
                    await self._apply(edited)
                    await self._after_change()

    def _places(self) -> dict[str, tuple[list[Path], str]]:
        """By id, where to look and for which ending. A plugin may write data beside its code."""
        config = self._current.value
        files = [*config.env_files, *map(config.resolve, config.settings.mcp_files)]
        files += [*config.paths, *(path.parent / ".env" for path in config.paths)]
        return {_CONFIG: (files, "")} | {
            id: (
                list(record.extension.paths()),
                ".py" if record.extension.kind is Kind.PLUGIN else "",
            )
            for id, record in self._lifecycle.records().items()
        }

    async def _apply(self, edited: set[str]) -> None:
        lifecycle = self._lifecycle
        config = old = self._current.value
        # While the config is broken, edits to code still count, under the config as it was.
        with self._reported():
            latest = old.reread()
            self._apply_config(latest)
            config = latest
        wanted = {one.id: one for one in self._extensions(config)}
        fresh = {one.id: one for one in self._extensions(config, fresh=True)}
        for id in sorted({*lifecycle.records(), *wanted}):
            record = lifecycle.records().get(id)
            with self._reported():
                if record is None:
                    await lifecycle.load([wanted[id]] if id in wanted else [])
                elif record.status.state is State.STOPPED and id not in self._dropped:
                    continue
                elif record.parent:
                    if id in edited:
                        await self._reload(record.extension)
                elif id not in wanted:
                    self._dropped.add(id)
                    await lifecycle.unload(id)
                elif id in edited:
                    await self._reload(fresh[id])
                elif _CONFIG in edited and await self._differs(record, wanted[id], old):
                    await self._reload(wanted[id])

    async def _reload(self, extension: Extension) -> None:
        _reloads.info("reloading %s, after an edit.", extension.label)
        self._dropped.discard(extension.id)
        await self._lifecycle.reload(extension)

    async def _differs(self, record: Record, extension: Extension, old: Config) -> bool:
        """Whether an edit to the config or an env file concerns this extension."""
        lifecycle = self._lifecycle
        if not lifecycle.enabled(extension):
            return record.status.state is not State.DISABLED
        if not (record.prepared and record.serving):
            return True
        if table_of(extension) != table_of(record.extension):
            return True
        # A child is made by its parent, so only the parent's reload gives it the new config.
        children = [one for one in lifecycle.records().values() if one.parent is record]
        written = [one.extension.written for one in children]
        written += [] if extension.kind is Kind.PLUGIN else [record.extension.written]
        names = [name for name, _ in references(written)]
        if _as_seen(old, names, children) != _as_seen(self._current.value, names, children):
            return True
        try:
            return bool((await lifecycle.prepare(extension)).settings != record.prepared.settings)
        except Exception:  # The reload will meet the same error, and report it.
            return True

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except HostkitError as error:
            _log.warning(
                "an edit was not applied: %s", self._current.value.secrets.mask(str(error))
            )


def _as_seen(config: Config, variables: list[str], children: list[Record]) -> object:
    """What a config says about these variables, and about which of these children may run."""
    try:
        values = [config.variables.get(name) for name in variables]
        return values, [config.disabled(child.id) for child in children]
    except ConfigError as error:
        return str(error)


def _stamps(places: dict[str, tuple[list[Path], str]]) -> dict[str, Stamps]:
    return {id: stamps(paths, ending) for id, (paths, ending) in places.items()}
