"""What goes wrong: exceptions for callers, and diagnostics for what is only reported."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from attrs import field, frozen

NOT_OPEN = "the host is not open. Use it inside `async with`."
OPENED_ALREADY = "this host has been opened already. Make a new one."


class ErrorKind(StrEnum):
    """Why a call gave no answer."""

    UNKNOWN_TOOL = "unknown_tool"
    INVALID_ARGUMENTS = "invalid_arguments"
    DENIED = "denied"
    TIMEOUT = "timeout"
    UNAVAILABLE = "unavailable"
    FAILED = "failed"
    PENDING = "pending"


class Level(StrEnum):
    """How much a diagnostic matters."""

    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


@frozen
class Diagnostic:
    """Something that was skipped, repaired or ignored."""

    source: str
    level: Level = field(converter=Level)
    message: str


class HostkitError(Exception):
    """The base of every error that hostkit raises. Its text is meant to be shown as it is."""


class ConfigError(HostkitError):
    """A config file, an env file or a setting is wrong."""


class UserNeeded(ConfigError):
    """An extension runs once for each user, so the host cannot start it for itself."""


class DefinitionError(ConfigError):
    """A function or a `Tool` cannot be offered as it is written."""


class SchemaError(DefinitionError):
    """A JSON Schema cannot be used to validate arguments."""


class ExtensionError(HostkitError):
    """An extension cannot start, or cannot do what was asked of it."""


class PackageError(HostkitError):
    """A package is rejected as a whole."""


class StorageError(HostkitError):
    """A stored file cannot be read or written."""


class HookError(HostkitError):
    """A hook failed, so whatever it was to check does not pass."""


class ApprovalPending(HostkitError):
    """A turn is paused until its `requests` are answered with `Conversation.resume`."""

    def __init__(self, requests: Sequence[Any]) -> None:
        super().__init__(f"waiting for approval of {', '.join(r.tool.name for r in requests)}.")
        self.requests = list(requests)


class ToolError(HostkitError):
    """Raise this in a tool to give the model a message."""

    def __init__(
        self, message: str, kind: ErrorKind = ErrorKind.FAILED, *, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.kind = kind


def describe(error: BaseException) -> str:
    """One phrase for an exception: our own text as it is, anyone else's under its type."""
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(describe(inner) for inner in error.exceptions)
    try:
        text = str(error)
    except Exception:
        text = ""
    if isinstance(error, HostkitError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
