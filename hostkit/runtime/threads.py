"""Running blocking code in threads that can be abandoned.

An executor would not do: a stuck call would hold one of its workers, and Python's exit.
"""

import asyncio
import contextvars
import inspect
import threading
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import nullcontext
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from hostkit.errors import HostkitError
from hostkit.runtime.deadlines import GRACE_SECONDS, Deadline

T = TypeVar("T")
# Returns what a function returned, or raises what it raised. A future cannot carry every
# exception (StopIteration, for one), so it carries one of these. Quote it in an inner function's
# annotations: evaluating `Replay[T]` for each call takes longer than the rest of that call.
Replay = Callable[[], T]

MAX_THREADS = 1_000
MAX_PER_LANE = 40


class Stuck(HostkitError):
    """Nothing was started, because earlier work is still running past its deadline."""


class _Worker(threading.Thread):
    """Does jobs until it is sent None."""

    def __init__(self, name: str) -> None:
        super().__init__(name=f"hostkit {name}", daemon=True)
        self.jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._stopping = False
        self.start()

    def run(self) -> None:
        while not self._stopping:
            self.do_next()

    def do_next(self) -> None:
        if job := self.jobs.get():
            job()
        else:
            self._stopping = True

    def submit(self, function: Callable[[], T], deliver: Callable[[Replay[T]], None]) -> None:
        """Call `function` with the caller's context variables, and then `deliver` on its loop."""
        loop = asyncio.get_running_loop()

        def job() -> None:
            replay = capture(function)
            try:
                loop.call_soon_threadsafe(deliver, replay)
            except RuntimeError:  # The loop has closed, so nobody is left to stop this thread.
                self.jobs.put(None)

        self.jobs.put(partial(contextvars.copy_context().run, job))


class Threads:
    """A pool of daemon threads. Up to `keep` idle ones wait for the next call."""

    def __init__(self, name: str, keep: int = 16) -> None:
        self._name = name
        self._keep = keep
        self._idle: list[_Worker] = []
        self._busy = 0

    async def run(self, function: Callable[[], T]) -> T:
        """Call `function` with the caller's context variables."""
        outcome: asyncio.Future[Replay[T]] = asyncio.get_running_loop().create_future()
        self.submit(function, lambda replay: None if outcome.done() else outcome.set_result(replay))
        return (await outcome)()

    def submit(self, function: Callable[[], T], deliver: Callable[[Replay[T]], None]) -> None:
        if self._busy >= MAX_THREADS:
            raise Stuck(f"all {MAX_THREADS:,} of the host's threads are busy")
        worker = self._idle.pop() if self._idle else _Worker(self._name)
        self._busy += 1

        def release(replay: "Replay[T]") -> None:
            self._busy -= 1
            if len(self._idle) < self._keep:
                self._idle.append(worker)
            else:
                worker.jobs.put(None)
            deliver(replay)

        worker.submit(function, release)

    def close(self) -> None:
        """End the idle threads now, and the others when their calls return."""
        self._keep = 0
        while self._idle:
            worker = self._idle.pop()
            worker.jobs.put(None)
            worker.join()


class _LaneJob:
    """Work in a lane. Until it has `ended` it may be waiting for work in other lanes."""

    ended = False
    # Once its caller has given up, the timer for its deadline.
    timer: asyncio.TimerHandle | None = None

    def __init__(self, lane: "Lane") -> None:
        self.lane = lane


# The jobs on whose behalf the present code runs, as when a tool calls a tool.
_callers: contextvars.ContextVar[tuple[_LaneJob, ...]] = contextvars.ContextVar(
    "callers", default=()
)


class Lane:
    """A queue for blocking work: on one thread of its own, or on up to 40 threads of a `pool`.

    A thread cannot be stopped. While one runs on past its deadline the lane is stuck and refuses
    more work, so that threads do not pile up and a retry cannot be overwritten by the first try.
    `on_stuck` is told what is stuck, and is given None when the lane is free again.
    """

    def __init__(
        self,
        name: str,
        pool: Threads | None = None,
        on_stuck: Callable[[str | None], None] = lambda _: None,
    ) -> None:
        self._name = name
        self._threads = pool or _Worker(name)
        self._free = MAX_PER_LANE if pool else 1
        self._on_stuck = on_stuck
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._overdue: dict[_LaneJob, str] = {}
        # The lanes in which this lane's jobs are waiting for something.
        self._waits_for: list[Lane] = []

    async def run(
        self,
        function: Callable[[], T],
        what: str = "",
        deadline: Deadline | None = None,
        *,
        nested: bool = False,
        on_late_end: Callable[[Replay[T]], None] | None = None,
    ) -> T:
        """Call `function` in its turn, with the `deadline` paused until then. Raises `Stuck`.

        It skips the queue if the work ahead of it is waiting for it, which `nested` asserts.
        """
        self._refuse_if_stuck()
        job, callers = _LaneJob(self), _callers.get()
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[Replay[T]] = loop.create_future()

        def work() -> T:
            _callers.set((*callers, job))
            return function()

        def deliver(replay: "Replay[T]") -> None:
            self._end(job)
            if not outcome.done():
                outcome.set_result(replay)
            elif on_late_end:
                on_late_end(replay)

        lanes: Collection[Lane] = ()
        if callers:
            callers = tuple(one for one in callers if not one.ended)
            lanes = {one.lane for one in callers}
            nested = nested or self._leads_to(lanes, set())
        for lane in lanes:
            lane._waits_for.append(self)
        try:
            if self._free > 0 or nested:
                self._free -= 1
            else:
                with deadline.paused() if deadline else nullcontext():
                    await self._await_turn()
            try:
                self._threads.submit(work, deliver)
            except BaseException:
                self._release()
                raise
            try:
                replay = await outcome
            except asyncio.CancelledError:
                self._give_up(job, what, deadline.remaining if deadline else GRACE_SECONDS)
                raise
            return replay()
        finally:
            for lane in lanes:
                lane._waits_for.remove(self)

    async def clean_up(self, function: Callable[[], T]) -> T:
        """As `run`. If the lane is stuck, `function` is still called once its thread is free."""
        try:
            return await self.run(function, "a clean-up")
        except Stuck as error:
            self._threads.submit(function, lambda _: None)
            raise Stuck(f"{error}, so the clean-up waits for that") from None

    def close(self) -> None:
        """Let the lane's own thread end, after the work that it has."""
        if isinstance(worker := self._threads, _Worker):
            worker.jobs.put(None)
            if self._free > 0:
                worker.join(GRACE_SECONDS)

    def _leads_to(self, lanes: Collection["Lane"], seen: set["Lane"]) -> bool:
        """Whether this is one of these lanes, or is waiting for one, directly or through others."""
        seen.add(self)
        others = (lane for lane in self._waits_for if lane not in seen)
        return self in lanes or any(lane._leads_to(lanes, seen) for lane in others)

    async def _await_turn(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
            self._refuse_if_stuck()
        except BaseException:
            if not turn.cancelled():
                self._release()
            raise

    def _release(self) -> None:
        self._free += 1
        self._admit()

    def _admit(self) -> None:
        # In a stuck lane everyone is woken, to be refused.
        while self._waiting and (self._free > 0 or self._overdue):
            if not (turn := self._waiting.popleft()).done():
                self._free -= 1
                turn.set_result(None)

    def _give_up(self, job: _LaneJob, what: str, seconds: float) -> None:
        """Work that nobody waits for keeps the time that it had left, and is then overdue."""
        if job.ended:
            return
        if seconds > 0:
            job.timer = asyncio.get_running_loop().call_later(seconds, self._give_up, job, what, 0)
            return
        self._overdue[job] = what or self._name
        if len(self._overdue) == 1:
            self._on_stuck(self._overdue[job])
        self._admit()

    def _end(self, job: _LaneJob) -> None:
        job.ended = True
        if job.timer:
            job.timer.cancel()
        if self._overdue.pop(job, None) and not self._overdue:
            self._on_stuck(None)
        self._release()

    def _refuse_if_stuck(self) -> None:
        for what in self._overdue.values():
            raise Stuck(f"{what} is still running past its deadline")


def work_until_done(future: Future[Any]) -> None:
    """On a lane's thread, run the nested calls that arrive while waiting for `future`.

    Without this, a tool that calls another tool of its own blocking plugin would wait for ever.
    """
    if isinstance(worker := threading.current_thread(), _Worker):
        future.add_done_callback(lambda _: worker.jobs.put(lambda: None))
        while not future.done():
            worker.do_next()


async def in_thread(function: Callable[[], T], name: str) -> T:
    """Call `function` in a daemon thread of its own."""
    return await Threads(name, keep=0).run(function)


async def consult(callback: Callable[[Any], Any], argument: object) -> Any:
    """Call one of the application's callbacks. A sync one may block, so it gets a thread."""
    if inspect.iscoroutinefunction(callback):
        return await callback(argument)
    answer = await in_thread(lambda: callback(argument), "callback")
    return await answer if inspect.isawaitable(answer) else answer


def capture(function: Callable[[], T]) -> Replay[T]:
    """Call `function`, and keep whatever comes of it for later."""
    try:
        value = function()
    except BaseException as error:
        return partial(reraise, error)
    return lambda: value


def reraise(error: BaseException) -> Any:
    raise error
