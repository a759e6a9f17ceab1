"""The bound on how many users' extensions run at once, and the stopping of those not in use."""

import asyncio
from time import monotonic

from hostkit.config.config import CurrentConfig
from hostkit.users.space import Space


class Pool:
    """The spaces whose extensions are running. None is stopped under a call."""

    def __init__(self, config: CurrentConfig) -> None:
        self._config = config
        self._queue = asyncio.Lock()
        self._room = asyncio.Event()
        # Each with the number of its extensions.
        self.running: dict[Space, int] = {}

    async def admit(self, space: Space) -> None:
        """Wait until the space may run, stopping the one that was used longest ago if need be."""
        while space.stopping:
            await asyncio.wait([space.stopping])
        if space in self.running:
            return
        async with self._queue:
            size, limit = len(space.extensions), self._config.value.settings.users.max_active
            room = max(limit - size, 0)
            while space not in self.running and sum(self.running.values()) > room:
                unused = (one for one in self.running if not (one.activity.working or one.stopping))
                if oldest := min(unused, key=lambda one: one.activity.last_used, default=None):
                    await asyncio.wait([self._stop(oldest)])
                else:
                    self._room.clear()
                    await self._room.wait()
            self.running[space] = size

    def quiet(self, space: Space) -> None:
        """A space has no call at work any more."""
        if space.retired and not space.activity.open:
            self._stop(space)
        self._room.set()

    async def rest(self, space: Space) -> None:
        """Stop a space's extensions, unless they are under a call."""
        await asyncio.wait([self._stop(space)])

    async def retire(self, space: Space) -> None:
        """Close a space that has been replaced: now, or else when its calls have ended."""
        space.retired = True
        if not space.activity.open:
            await self.rest(space)

    def stop_idle(self) -> None:
        unused_since = monotonic() - self._config.value.settings.users.idle_timeout
        for space in self.running:
            if not space.activity.working and space.activity.last_used < unused_since:
                self._stop(space)

    def _stop(self, space: Space) -> asyncio.Task[None]:
        async def stop() -> None:
            try:
                if space.lifecycle:  # A call that was cancelled may have left a start under way.
                    await space.lifecycle.all_woken()
                if space.activity.working:  # A call has come in since this task was made.
                    return
                await (space.close() if space.retired and not space.activity.open else space.rest())
                self.running.pop(space, None)
            finally:
                space.stopping = None
                # It may have been retired while it was only being put to rest.
                if space.retired and not space.activity.open and space.is_open:
                    self._stop(space)
                self._room.set()

        space.stopping = space.stopping or asyncio.create_task(stop(), name="hostkit user")
        return space.stopping
