"""Keeping the model's order among the calls of a step, which a framework starts in any order."""

import asyncio
from collections import defaultdict
from contextlib import suppress

# An earlier call may never come, since the framework can answer it without the bridge.
ARRIVAL_SECONDS = 1.0


class CallOrder:
    """Which calls have arrived, and which of them are waiting, since the model last answered."""

    def __init__(self) -> None:
        # The calls that have been made or skipped, and that no later one has followed yet.
        self.arrived: set[str] = set()
        # By id, in the model's order: each waiting call's step, and whether it only reads.
        self.waiting: dict[str, tuple[object, bool]] = {}
        self._queued: dict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def queue(self, id: str, after: str | None) -> None:
        """Return once the call `after` has been queued."""
        self.arrived.add(id)
        try:
            if after is not None:
                await self._follow(after)
        finally:
            self._queued[id].set()

    def follows_waiting(self, id: str, step: object, read_only: bool) -> bool:
        """Whether an earlier call of the step is waiting, and this one must not overtake it."""
        for other, (its_step, reads) in self.waiting.items():
            if other == id:
                break
            if its_step == step and not (reads and read_only):
                return True
        return False

    async def _follow(self, id: str) -> None:
        queued = self._queued[id]
        if id not in self.arrived:
            with suppress(TimeoutError):
                await asyncio.wait_for(queued.wait(), ARRIVAL_SECONDS)
        if id in self.arrived:
            await queued.wait()
        # When a paused step is resumed, its calls arrive again.
        self.arrived.discard(id)
        self._queued.pop(id, None)
