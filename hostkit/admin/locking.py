"""Pinning what MCP servers offer now, and saying how that differs from the lock file."""

from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path

from attrs import frozen

from hostkit.catalog.pinning import Lock, Pins, ServerPins, reviewable
from hostkit.errors import ConfigError, HostkitError
from hostkit.lifecycle.extension import Kind, State
from hostkit.lifecycle.record import Phase
from hostkit.pipeline.access import Access


@frozen
class LockReport:
    """How the servers differ from the lock file as it was."""

    path: Path
    # A readable diff for each tool that is new, changed or removed.
    differences: list[str]
    # The extensions that could not say what they offer. Their pins stay as they were.
    unreached: list[str]
    # The servers that run once for each user. They are compared only when a user is given.
    per_user: list[str]
    tools: int


def lock(access: Access, *, write: bool) -> LockReport:
    config, records = access.config, access.records()
    if config.path is None:
        raise ConfigError("hostkit.lock belongs beside a config file. Name one with --config.")
    file = Lock(config)
    if not write and not file.present:
        raise HostkitError(f"{file.path} does not exist. Run `hostkit lock` to write it.")
    pinned = file.read()
    may_have_servers = [r for r in records.values() if r.extension.kind in (Kind.MCP, Kind.PACKAGE)]
    settled = (State.ACTIVE, State.DISABLED)
    unsettled = [one for one in may_have_servers if one.status.state not in settled]
    per_user = sorted(one.id for one in unsettled if one.phase is Phase.PER_USER)
    unreached = sorted(one.id for one in unsettled if one.id not in per_user)
    active = (one for one in may_have_servers if one.status.state is State.ACTIVE)
    pins = {one.id: ServerPins() for one in active if one.extension.kind is Kind.MCP}
    for verdict in access.view.verdicts():
        if verdict.source in pins and verdict.kind != "skill":
            pins[verdict.source].add(next(verdict.pinned_forms()))
    # The servers of a failed package, or of a plugin that runs only for users, are not listed.
    hidden = unreached or any(r.is_plugin and r.phase is Phase.PER_USER for r in records.values())
    pins = {id: server for id, server in pinned.items() if id in records or hidden} | pins
    if write:
        file.write(pins)
    count = sum(len(server.tools) for server in pins.values())
    return LockReport(file.path, list(_differences(pinned, pins)), unreached, per_user, count)


def _differences(before: Pins, after: Pins) -> Iterator[str]:
    old, new = _entries(before), _entries(after)
    for name in sorted(old.keys() | new.keys()):
        was, now = old.get(name, ""), new.get(name, "")
        if was != now:
            change = "changed" if was and now else "new" if now else "removed"
            _, _, *lines = unified_diff(was.splitlines(), now.splitlines(), lineterm="")
            yield "\n".join([f"{change}: {name}", *lines])


def _entries(pins: Pins) -> dict[str, str]:
    entries = {}
    for source, server in pins.items():
        if server.instructions:
            entries[f"{source} instructions"] = reviewable(server.instructions.split("\n"))
        for name, definition in server.tools.items():
            entries[f"{source} tool {reviewable(name)}"] = reviewable(definition)
    return entries
