"""Masking the logs of the SDK and its HTTP client, which quote URLs and whole messages."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from hostkit.config.secrets import Secrets

_LOGGERS = (
    "client",
    "httpx2",
    "httpcore2.http11",
    "mcp.client.oauth",
    "mcp.client.sse",
    "mcp.client.streamable_http",
    "mcp.shared.jsonrpc_dispatcher",
)


@contextmanager
def masked_sdk_logs(secrets: Secrets) -> Iterator[None]:
    def mask(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if record.exc_info and record.exc_info[0]:
            # Not the traceback: pydantic cuts its input short there, so no mask would match.
            message += f" ({record.exc_info[0].__name__})"
        record.msg, record.args, record.exc_info = secrets.mask(message), None, None
        return True

    for name in _LOGGERS:
        logging.getLogger(name).addFilter(mask)
    try:
        yield
    finally:
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(mask)
