"""A plugin's log: stdlib logging, prefixed with its name and free of secrets."""

import logging
import sys
import traceback
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from hostkit.text import visible

if TYPE_CHECKING:
    from hostkit.config.secrets import Secrets


class PluginLog(logging.LoggerAdapter[logging.Logger], ABC):
    """`log("ready")` logs at INFO; `log.warning(...)` and the rest work as on any logger."""

    def __init__(self, name: str) -> None:
        super().__init__(logging.getLogger(f"hostkit.plugins.{name}"))

    def __call__(self, message: object, *args: object) -> None:
        self.info(message, *args, stacklevel=2)

    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        if not self.isEnabledFor(level):
            return
        # Arguments and tracebacks become text here, since a handler would render them unmasked.
        try:
            text = logging.LogRecord("", level, "", 0, msg, args, None).getMessage()
        except (TypeError, ValueError, KeyError):
            text = " ".join(map(str, (msg, *args)))
        if error := _exception(kwargs.pop("exc_info", None)):
            text += "\n" + "".join(traceback.format_exception(error)).rstrip()
        kwargs["stacklevel"] = kwargs.get("stacklevel", 1) + 2
        self.emit(level, text, kwargs)

    @abstractmethod
    def emit(self, level: int, text: str, options: dict[str, Any]) -> None:
        """Write a finished message. `options` are the keywords of `Logger.log`."""


class MaskedLog(PluginLog):
    """The log in the host's process."""

    def __init__(self, name: str, secrets: "Secrets") -> None:
        super().__init__(name)
        self._prefix = f"[{name}] "
        self._secrets = secrets

    def emit(self, level: int, text: str, options: dict[str, Any]) -> None:
        options["extra"] = self._secrets.mask_data(options.get("extra"))
        self.logger.log(level, self._prefix + visible(self._secrets.mask(text)), **options)


def _exception(exc_info: Any) -> BaseException | None:
    if isinstance(exc_info, BaseException):
        return exc_info
    error: BaseException | None = exc_info[1] if isinstance(exc_info, tuple) else sys.exception()
    return error if exc_info else None
