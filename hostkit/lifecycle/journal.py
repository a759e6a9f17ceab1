"""One extension's status and diagnostics, with secrets masked."""

import logging
import time
import traceback
from collections import deque
from collections.abc import Callable

from hostkit.config.secrets import Secrets
from hostkit.errors import Diagnostic, Level, describe
from hostkit.lifecycle.extension import State, Status
from hostkit.text import clip, visible

MAX_DIAGNOSTICS = 50_000
MAX_MESSAGE = 4_000

_log = logging.getLogger("hostkit")


class Journal:
    """One extension's status and diagnostics. `on_change` hears of each new status."""

    def __init__(
        self, id: str, label: str, secrets: Secrets, on_change: Callable[[], None]
    ) -> None:
        self._id = id
        self._label = label
        self._secrets = secrets
        self._on_change = on_change
        self._starting_since = 0.0
        self.status = Status(State.STOPPED)
        self.diagnostics: deque[Diagnostic] = deque(maxlen=MAX_DIAGNOSTICS)

    def set_state(self, state: State, reason: str = "") -> None:
        now, seconds = time.perf_counter(), self.status.seconds
        was_starting = self.status.state is State.STARTING
        if was_starting and state is not State.STARTING:
            seconds = now - self._starting_since
        elif state is State.STARTING and not was_starting:
            self._starting_since = now
        status = Status(state, self._fit_to_show(reason), seconds)
        if status != self.status:
            self.status = status
            if state is State.FAILED:
                _log.warning("%s is not active: %s", self._label, status.reason)
            self._on_change()

    def report(self, level: Level | str, message: str, *, loud: bool = False) -> None:
        """Keep a diagnostic. Errors and `loud` ones are logged as warnings, the rest at INFO."""
        found = Diagnostic(self._id, Level(level), self._fit_to_show(message))
        if not self.diagnostics or self.diagnostics[-1] != found:
            self.diagnostics.append(found)
        loud = loud or found.level is Level.ERROR
        _log.log(logging.WARNING if loud else logging.INFO, "[%s] %s", self._id, found.message)

    def explain(self, error: Exception) -> str:
        """The reason to give for an error, whose traceback goes to the debug log."""
        if _log.isEnabledFor(logging.DEBUG):
            trace = "".join(traceback.format_exception(error))
            _log.debug("[%s] %s", self._id, self._secrets.mask(trace))
        # Masked here, since clean-up may release a secret before the reason is shown.
        return self._secrets.mask(describe(error))

    def _fit_to_show(self, text: str) -> str:
        return clip(visible(self._secrets.mask(text)), MAX_MESSAGE)
