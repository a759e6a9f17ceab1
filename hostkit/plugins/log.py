"""A plugin's log: stdlib logging, prefixed with its name and free of secrets."""

import logging
import sys
import traceback
from typing import Any

from hostkit.config.secrets import Secrets
from hostkit.text import visible


class PluginLog(logging.LoggerAdapter[logging.Logger]):
    """`log("ready")` logs at INFO; `log.warning(...)` and the rest work as on any logger."""

    def __init__(self, name: str, secrets: Secrets) -> None:
        super().__init__(logging.getLogger(f"hostkit.plugins.{name}"))
        self._prefix = f"[{name}] "
        self._secrets = secrets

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
        kwargs["stacklevel"] = kwargs.get("stacklevel", 1) + 1
        kwargs["extra"] = self._secrets.mask_data(kwargs.get("extra"))
        self.logger.log(level, self._prefix + visible(self._secrets.mask(text)), **kwargs)


def _exception(exc_info: Any) -> BaseException | None:
    if isinstance(exc_info, BaseException):
        return exc_info
    error: BaseException | None = exc_info[1] if isinstance(exc_info, tuple) else sys.exception()
    return error if exc_info else None
