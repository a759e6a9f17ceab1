"""The audit trail: one event for each call and each change of state."""

import json
import logging
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hostkit.config.secrets import Secrets
from hostkit.errors import ConfigError
from hostkit.permissions.decision import Decision
from hostkit.text import clip
from hostkit.tools.call import ToolCall

FORMAT_VERSION = 1
MAX_TEXT = 1_000

_log = logging.getLogger("hostkit.audit")


class Audit:
    """Writes masked events to the `hostkit.audit` logger and, if there is one, to a file."""

    def __init__(self, secrets: Secrets, path: Path | None) -> None:
        self._secrets = secrets
        self._path = path

    @property
    def wanted(self) -> bool:
        return self._path is not None or _log.isEnabledFor(logging.INFO)

    def open(self) -> None:
        """Fail at the start if the file cannot be written."""
        try:
            self._append(b"")
        except OSError as error:
            raise ConfigError(f"audit_file {self._path} cannot be written: {error}") from None

    def call(
        self,
        name: str,
        call: ToolCall | None,
        decision: Decision | None,
        outcome: str,
        seconds: float,
    ) -> None:
        fields: dict[str, Any] = {"tool": name, "outcome": outcome, "seconds": round(seconds, 6)}
        if call:
            fields |= {"source": call.tool.source, "arguments": call.arguments}
        if decision:
            fields |= {"decision": decision.action, "layer": decision.layer}
            fields |= {"rule": decision.rule, "reason": decision.reason}
        self._write("call", fields)

    def lifecycle(self, extension: str, state: str, reason: str, seconds: float) -> None:
        fields = {"extension": extension, "state": state, "reason": reason}
        self._write("lifecycle", fields | {"seconds": round(seconds, 6)})

    def _write(self, kind: str, fields: dict[str, Any]) -> None:
        event = {"version": FORMAT_VERSION, "time": datetime.now(UTC).isoformat(), "event": kind}
        event |= {key: _short(self._secrets.mask_data(value)) for key, value in fields.items()}
        line = json.dumps(event)
        _log.info("%s", line, extra={"audit": event})
        try:
            self._append(f"{line}\n".encode())
        except OSError as error:
            _log.error("%s cannot be written: %s", self._path, error)

    def _append(self, line: bytes) -> None:
        # Opened each time, so that the file can be rotated and shared between processes.
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                os.write(file, line)
            finally:
                os.close(file)


def _short(value: Any) -> Any:
    if isinstance(value, str):
        return clip(value, MAX_TEXT)
    if isinstance(value, dict) and len(text := json.dumps(value)) > MAX_TEXT:
        return clip(text, MAX_TEXT)
    return value
