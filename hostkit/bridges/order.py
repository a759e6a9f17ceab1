"""The order of calls that a framework hands to threads or tasks, which start in any order."""

import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

# An earlier call may never come: other middleware can answer it, or it ran before an interrupt.
ARRIVAL_SECONDS = 1.0
MAX_REMEMBERED = 10_000


class CallOrder:
    """Holds each call back until the ones that it must follow have ended."""

    def __init__(self) -> None:
        self._arrival = threading.Condition()
        self._ends: dict[Hashable, threading.Event] = {}

    @contextmanager
    def present(self, call: Hashable) -> Iterator[None]:
        """Surrounds a call, its wait included."""
        end = threading.Event()
        try:
            with self._arrival:
                self._ends[call] = end
                if len(self._ends) > MAX_REMEMBERED:
                    del self._ends[next(iter(self._ends))]
                self._arrival.notify_all()
            yield
        finally:
            end.set()

    def wait_for(self, calls: Sequence[Hashable]) -> None:
        with self._arrival:
            self._arrival.wait_for(lambda: self._ends.keys() >= set(calls), ARRIVAL_SECONDS)
            ends = [self._ends[call] for call in calls if call in self._ends]
        for end in ends:
            end.wait()
