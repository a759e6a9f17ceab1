"""Running other people's code for a limited time, so that its faults stay ordinary exceptions."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection, Coroutine, Generator, Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic
from types import coroutine
from typing import Any, Self, TypeVar

from hostkit.errors import HostkitError, describe

T = TypeVar("T")
# Is told what blocked the event loop, and for how many seconds.
Blame = Callable[[str, float], None]

# Code that swallows its cancellation, or is slow to clean up, is cancelled again this much later.
GRACE_SECONDS = 1.0
# How often the timer fires while something runs. If it is this much late, the loop was blocked.
TICK_SECONDS = 0.05
# Code that blocks the loop for this long is named in a diagnostic.
BLAME_SECONDS = 0.5


class Expired(HostkitError):
    """The code was cancelled: at its deadline, or `early` because its owner is closing."""

    def __init__(self, seconds: float, *, early: bool) -> None:
        super().__init__(f"it did not finish within {seconds:g} s")
        self.early = early


class Deadline:
    """Like `asyncio.timeout`, but it also turns `SystemExit` and its kin into plain exceptions.

    Use it once, either in a `with` or through `run`. Only Ctrl-C and a cancellation from outside
    pass through unchanged.
    """

    # These are set when it starts.
    task: asyncio.Task[Any]
    started: float
    when: float

    ended: asyncio.Future[None] | None = None
    # How long its own code has blocked the loop since the last tick.
    blocked = 0.0
    _is_running = False
    _cancels = 0
    _early = False
    _pauses = 0

    def __init__(self, deadlines: "Deadlines", seconds: float, owner: object = None) -> None:
        self._all = deadlines
        self.seconds = self._left = seconds
        self.owner = owner

    def __enter__(self) -> Self:
        self.start(monotonic())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._end(error)

    @coroutine
    def run(
        self, work: Coroutine[Any, Any, T], what: str = "", blame: Blame | None = None
    ) -> Generator[Any, Any, T]:
        """Await `work` under this deadline, and tell `blame` if it blocks the event loop.

        It drives the coroutine by hand, to time it from each `await` to the next. Work that never
        waits cannot be cancelled, so the deadline joins `Deadlines.running` only at the first wait.
        Its seconds still count from the moment that the work began.
        """
        step: Callable[[Any], Any] = work.send
        sent: Any = None
        try:
            while True:
                began = monotonic()
                try:
                    awaited = step(sent)
                finally:
                    sent = None  # An exception kept here would keep this frame alive, and itself.
                    if (seconds := monotonic() - began) > TICK_SECONDS:
                        self.blocked += seconds
                        self._all.blame(blame, what, seconds)
                self.start(began)
                try:
                    sent, step = (yield awaited), work.send
                except BaseException as error:
                    sent, step = error, work.throw
        except StopIteration as end:
            value: T = end.value
        except BaseException as error:
            self.start(began)  # It may fail before its first wait, and `_end` needs the task.
            self._end(error)
            raise
        if self._is_running:
            self._end(None)
        return value

    def start(self, since: float) -> None:
        """Start the clock for the current task, as of `since`. A second call does nothing."""
        if not self._is_running:
            self._is_running, self.started = True, since
            self.task = asyncio.current_task()  # type: ignore[assignment]
            self._outside = self.task.cancelling()
            self.when = inf if self._pauses else since + self._left
            self._all.add(self)

    @property
    def remaining(self) -> float:
        """The seconds that are left, which is none once it has expired."""
        if self._cancels:
            return 0.0
        return self.when - monotonic() if self._is_running and not self._pauses else self._left

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, as while the code waits for a person or for its turn."""
        if not self._pauses and not self._cancels:
            self._left, self.when = self.remaining, inf
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses and not self._cancels and self._is_running:
                self.when = monotonic() + self._left
                self._all.add(self)

    def expire(self, *, early: bool = False) -> None:
        self._early = self._early or (early and not self._cancels)
        self._cancels += 1
        self.when = monotonic() + GRACE_SECONDS
        self.task.cancel()

    def _end(self, error: BaseException | None) -> None:
        """Stop the clock. Raises what the caller is to see in place of `error`, if anything."""
        self._is_running = False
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


def contained(error: BaseException) -> HostkitError:
    """An ordinary exception in place of one that would end the host, such as `SystemExit`."""
    if isinstance(error, SystemExit):
        return HostkitError(f"it called sys.exit({error.code!r})")
    return HostkitError(describe(error))


async def resolved(function: Callable[[], Awaitable[T] | T]) -> T:
    """Call a sync or async function, and return its result."""
    result = function()
    return await result if inspect.isawaitable(result) else result


class Deadlines:
    """Everything that is running against the clock.

    One timer serves them all, since one for each call would cost more than the rest of the call.
    Time for which the event loop was blocked counts only against the code that blocked it.
    """

    def __init__(self) -> None:
        self.running: set[Deadline] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._next = inf
        self._last_blamed = 0.0

    def add(self, deadline: Deadline) -> None:
        self.running.add(deadline)
        if deadline.when < self._next:
            self._arm(deadline.when)

    async def run(
        self,
        function: Callable[[], Any],
        seconds: float,
        what: str = "",
        blame: Blame | None = None,
    ) -> Any:
        """Call a sync or async function under a deadline."""
        deadline = Deadline(self, seconds)
        deadline.start(monotonic())  # At once, so that the function can find it in `running`.
        return await deadline.run(resolved(function), what, blame)

    async def drain(self, owners: Collection[object], seconds: float, requester: object) -> None:
        """Let these owners' work finish for a while, then cancel it.

        `requester` is the task that asked for this. It is left alone, since it is waiting for us.
        """
        late = [one for one in self.running if one.owner in owners and one.task is not requester]
        for one in late:
            one.ended = one.ended or asyncio.get_running_loop().create_future()
        if ends := [one.ended for one in late if one.ended]:
            await asyncio.wait(ends, timeout=seconds)
            for one in self.running.intersection(late):
                one.expire(early=True)
                self.add(one)
            await asyncio.wait(ends, timeout=2 * GRACE_SECONDS)

    def close(self) -> None:
        if not self.running:
            self._arm(inf)

    def blame(self, blame: Blame | None, what: str, seconds: float) -> None:
        """Report that some code has just blocked the loop for this long."""
        now = monotonic()
        # When one watched piece of code runs another, the inner one has been blamed already.
        if blame and seconds >= BLAME_SECONDS and self._last_blamed < now - seconds:
            self._last_blamed = now
            blame(what, seconds)

    def _arm(self, when: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._next = None, inf
        if when < inf:
            now = monotonic()
            self._next = max(now, min(when, now + TICK_SECONDS))
            self._timer = asyncio.get_running_loop().call_later(self._next - now, self._fire)

    def _fire(self) -> None:
        now = monotonic()
        late = now - self._next
        for deadline in self.running:
            if late > TICK_SECONDS:
                # The loop may have stood still for the whole of the tick before, too.
                lost = min(late + TICK_SECONDS / 2, now - deadline.started)
                deadline.when += max(0.0, lost - deadline.blocked)
            deadline.blocked = 0.0
            if deadline.when <= now:
                deadline.expire()
        self._arm(min((deadline.when for deadline in self.running), default=inf))
