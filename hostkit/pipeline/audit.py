"""The audit trail: one event for each call and each change of state."""

import json
import logging
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from time import perf_counter
from typing import Any

from hostkit.config.config import Config, CurrentConfig
from hostkit.config.secrets import Secrets
from hostkit.errors import ConfigError
from hostkit.lifecycle.record import Record
from hostkit.pipeline.request import CallRequest, Outcome, ValidCall
from hostkit.runtime.files import appending_alone
from hostkit.text import clip
from hostkit.tools.call import new_id

FORMAT_VERSION = 1
MAX_TEXT = 1_000

_log = logging.getLogger("hostkit.audit")


class Audit:
    """Writes events to the `hostkit.audit` logger and to `audit_file`, with secrets masked.

    Only the file gets a call's arguments, and the reason for its decision, which may quote them.
    """

    def __init__(self, config: CurrentConfig) -> None:
        self._config = config

    def call(self, outcome: Outcome) -> None:
        if not self._is_wanted():
            return
        request, valid, decision = outcome.request, outcome.valid, outcome.decision
        access = request.caller.access
        fields: dict[str, Any] = {
            "id": outcome.question.id if outcome.question else request.id,
            "user": access.user,
            "tool": valid.call.name if valid else clip(access.secrets.mask(request.name), MAX_TEXT),
            "outcome": outcome.label,
            "seconds": round(perf_counter() - outcome.started, 6),
        }
        private: dict[str, Any] = {}
        if memory := request.caller.memory:
            fields["conversation"] = memory.id
        if request.resume:
            fields["resumed"] = True
        if valid:
            fields["source"] = valid.call.tool.source
            if self._config.value.settings.audit_file:
                private["arguments"] = valid.as_permitted().arguments
        if decision:
            fields |= {"decision": decision.action, "layer": decision.layer, "rule": decision.rule}
            private["reason"] = decision.reason
        self._write("call", fields, private, access.secrets)

    def late_end(self, request: CallRequest, valid: ValidCall, succeeded: bool) -> None:
        """A sync tool has ended, after its call had timed out or been cancelled."""
        if self._is_wanted():
            call = valid.call
            fields = {
                "id": call.id,
                "user": call.user,
                "tool": call.name,
                "source": call.tool.source,
            }
            self._write("late_end", fields | {"outcome": "ok" if succeeded else "failed"})

    def lifecycle(self, record: Record, user: str | None) -> None:
        if self._is_wanted():
            status = record.status
            fields = {"id": new_id(), "user": user, "extension": record.id, "state": status.state}
            reason = clip(status.reason, MAX_TEXT)
            self._write(
                "lifecycle", fields | {"reason": reason, "seconds": round(status.seconds, 6)}
            )

    def _is_wanted(self) -> bool:
        return bool(self._config.value.settings.audit_file) or _log.isEnabledFor(logging.INFO)

    def _write(
        self,
        kind: str,
        fields: dict[str, Any],
        private: dict[str, Any] | None = None,
        secrets: Secrets | None = None,
    ) -> None:
        now = datetime.now(UTC).isoformat()
        event = {"version": FORMAT_VERSION, "time": now, "event": kind, **fields}
        if _log.isEnabledFor(logging.INFO):
            _log.info("%s", json.dumps(event), extra={"audit": event})
        if path := _path(self._config.value):
            if private and secrets:
                event = event | {k: _short(secrets.mask_named(v)) for k, v in private.items()}
            try:
                _append(path, f"{json.dumps(event)}\n".encode())
            except OSError as error:
                _log.error("%s cannot be written, so an event is lost: %s", path, error)


def check_audit_file(config: Config) -> None:
    """Raises `ConfigError` if the config names a file that cannot be written."""
    try:
        if path := _path(config):
            _append(path, b"")
    except OSError as error:
        raise ConfigError(f"audit_file {path} cannot be written: {error}") from None


def _path(config: Config) -> Path | None:
    return config.resolve(config.settings.audit_file) if config.settings.audit_file else None


def _append(path: Path, line: bytes) -> None:
    """Add the whole line or none of it. The file is opened each time, so it can be rotated."""
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
    file = os.open(path, flags, 0o600)
    try:
        with appending_alone(file):
            _write_whole(file, line)
    finally:
        os.close(file)


def _write_whole(file: int, line: bytes) -> None:
    written = 0
    try:
        while written < len(line):
            written += os.write(file, line[written:])
    except OSError:
        # Half a line would spoil the next one too. It is taken back, unless others came after it.
        with suppress(OSError):
            if written and (end := os.lseek(file, 0, os.SEEK_CUR)) == os.fstat(file).st_size:
                os.ftruncate(file, end - written)
        raise


def _short(value: Any) -> Any:
    if isinstance(value, str):
        return clip(value, MAX_TEXT)
    if isinstance(value, dict) and len(text := json.dumps(value)) > MAX_TEXT:
        return clip(text, MAX_TEXT)
    return value
