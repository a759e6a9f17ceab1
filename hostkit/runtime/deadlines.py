"""Running other people's code for a limited time, so that its faults stay ordinary exceptions."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection
from math import inf
from types import TracebackType
from typing import Any, TypeVar

from hostkit.errors import HostkitError, describe

T = TypeVar("T")

# Code that swallows its cancellation, or is slow to clean up, is cancelled again this much later.
GRACE_SECONDS = 1.0


class Expired(HostkitError):
    """The code was cancelled: at its deadline, or early because its owner is closing."""

    def __init__(self, seconds: float, *, early: bool) -> None:
        super().__init__(f"it did not finish within {seconds:g} s")
        self.early = early


class Deadline:
    """Like `asyncio.timeout`. Only Ctrl-C and a real cancellation leave it as they are."""

    def __init__(self, deadlines: "Deadlines", seconds: float, owner: object = None) -> None:
        self._all = deadlines
        self.seconds = seconds
        self.owner = owner
        self.ended: asyncio.Future[None] | None = None
        self._cancels = 0
        self._early = False

    def __enter__(self) -> None:
        loop = asyncio.get_running_loop()
        self.task: asyncio.Task[Any] = asyncio.current_task(loop)  # type: ignore[assignment]
        self._outside = self.task.cancelling()
        self.when = loop.time() + self.seconds
        self._all.add(self)

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._all.running.remove(self)
        if self.ended:
            self.ended.set_result(None)
        if error is None and not self._cancels:
            return
        for _ in range(self._cancels):
            self.task.uncancel()
        if isinstance(error, KeyboardInterrupt | GeneratorExit):
            return
        cancelled = isinstance(error, asyncio.CancelledError)
        if cancelled and self.task.cancelling() > (self._outside if self._cancels else 0):
            return
        if self._cancels:
            raise Expired(self.seconds, early=self._early) from error
        if error is not None and not isinstance(error, Exception):
            raise contained(error) from error

    def expire(self, *, early: bool = False) -> None:
        self._early = self._early or (early and not self._cancels)
        self._cancels += 1
        self.when = self.task.get_loop().time() + GRACE_SECONDS
        self.task.cancel()


def contained(error: BaseException) -> HostkitError:
    """An ordinary exception in place of one that would end the host, such as `SystemExit`."""
    if isinstance(error, SystemExit):
        return HostkitError(f"it called sys.exit({error.code!r})")
    return HostkitError(describe(error))


class Deadlines:
    """Everything that is running against the clock.

    One timer serves them all: arming one for each call would cost more than the rest of the call.
    """

    def __init__(self) -> None:
        self.running: set[Deadline] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._next = inf

    def add(self, deadline: Deadline) -> None:
        self.running.add(deadline)
        if deadline.when < self._next:
            self._arm(deadline.when)

    async def run(self, function: Callable[[], Awaitable[T] | T], seconds: float) -> T:
        """Call a sync or async function under a deadline."""
        with Deadline(self, seconds):
            result = function()
            return await result if inspect.isawaitable(result) else result

    async def drain(self, owners: Collection[object], seconds: float, spare: object) -> None:
        """Let these owners' work finish for a while, then cancel it; all but the task `spare`."""
        late = [one for one in self.running if one.owner in owners and one.task is not spare]
        for one in late:
            one.ended = one.ended or asyncio.get_running_loop().create_future()
        if ends := [one.ended for one in late if one.ended]:
            await asyncio.wait(ends, timeout=seconds)
            for one in self.running.intersection(late):
                one.expire(early=True)
            self._fire()
            await asyncio.wait(ends, timeout=2 * GRACE_SECONDS)

    def close(self) -> None:
        if not self.running:
            self._arm(inf)

    def _arm(self, when: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._next = when
        self._timer = asyncio.get_running_loop().call_at(when, self._fire) if when < inf else None

    def _fire(self) -> None:
        now = asyncio.get_running_loop().time()
        for deadline in self.running:
            if deadline.when <= now:
                deadline.expire()
        self._arm(min((deadline.when for deadline in self.running), default=inf))
