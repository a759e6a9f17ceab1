"""`lock` and `release`."""

from collections.abc import Iterator
from difflib import unified_diff

import click

from hostkit.catalog.pinning import Lock, Pins, Releases, ServerPins, reviewable
from hostkit.catalog.vetting import Verdict
from hostkit.cli import output
from hostkit.cli.commands.listings import mention_failures
from hostkit.cli.options import json_option
from hostkit.cli.session import FAILED, Session, command
from hostkit.errors import ConfigError, HostkitError
from hostkit.host import Host
from hostkit.lifecycle.extension import State
from hostkit.text import suggest, visible

_SETTLED = (State.ACTIVE, State.DISABLED)


@command
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if anything differs.")
def lock(session: Session, check: bool) -> int:
    """Pin what the MCP servers offer now in hostkit.lock, showing what differs.

    While that file exists, a new or changed tool is withheld.
    """
    if session.config.path is None:
        raise ConfigError("hostkit.lock belongs beside a config file. Name one with --config.")
    file = Lock(session.config)
    if check and not file.present:
        raise HostkitError(f"{file.path} does not exist. Run `hostkit lock` to write it.")
    pinned = file.read()
    pins, unreached = session.run(lambda host: _survey(mention_failures(host), file, pinned))
    differences = list(_differences(pinned, pins))
    for difference in differences:
        output.say(difference)
    if unreached:
        output.note(f"Not checked, so any pins stay as they were: {', '.join(unreached)}.")
    if not check:
        file.write(pins)
        count = sum(len(server.tools) for server in pins.values())
        output.note(f"{file.path} pins {count} tool{'s' * (count != 1)}.")
    elif differences:
        output.note(f"{file.path} is out of date. Run `hostkit lock` to accept this.")
    elif not unreached:
        output.note(f"{file.path} is up to date.")
    return FAILED if unreached or (check and differences) else 0


@command
@click.argument("name", required=False)
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--revoke", is_flag=True, help="Take back the release of NAME.")
@json_option
def release(session: Session, name: str | None, yes: bool, revoke: bool, as_json: bool) -> int:
    """Show a withheld tool, skill or server's instructions, and let it past the screen.

    A release lapses when the definition changes. Without NAME, list what is withheld or released.
    """
    releases = Releases(session.config)
    released = releases.read()
    if revoke:
        if name is None:
            raise click.UsageError("--revoke needs a NAME.")
        if not releases.revoke(name):
            raise HostkitError(f'"{name}" is not released.{suggest(name, released.values())}')
        output.note(f'"{name}" is no longer released.')
        return 0
    verdicts = session.run(lambda host: mention_failures(host).catalog.verdicts())
    if name is None:
        rows = [_row(session, v) for v in verdicts if v.withheld or v.fingerprint in released]
        output.listing(rows, ["name", "state", "reason"], as_json=as_json, empty="None withheld.")
        return 0
    answers = [_offer_release(session, verdict, yes) for verdict in _releasable(name, verdicts)]
    return 0 if all(answers) else FAILED


def _survey(host: Host, file: Lock, pinned: Pins) -> tuple[Pins, list[str]]:
    """Pins for what is offered now, and the extensions that could not say what they offer."""
    states = {id: status.state for id, status in host.status().items()}
    may_have_servers = [id for id in states if id.startswith(("mcp:", "package:"))]
    unreached = [id for id in may_have_servers if states[id] not in _SETTLED]
    active = (id for id in states if states[id] is State.ACTIVE)
    pins = {id: ServerPins() for id in active if id.startswith("mcp:")}
    for verdict in host.catalog.verdicts():
        if verdict.source in pins and verdict.kind != "skill":
            pins[verdict.source].add(file.as_pinned(verdict.definition))
    # A package that failed hides its servers, so after a failure absence proves nothing.
    kept = {id: server for id, server in pinned.items() if id in states or unreached}
    return kept | pins, unreached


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


def _row(session: Session, verdict: Verdict) -> dict[str, str]:
    return {
        "name": verdict.name,
        "kind": verdict.kind,
        "source": verdict.source,
        "state": "withheld" if verdict.withheld else "released",
        "reason": session.secrets.mask(verdict.withheld or ""),
    }


def _releasable(name: str, verdicts: list[Verdict]) -> list[Verdict]:
    withheld = [verdict for verdict in verdicts if verdict.withheld]
    named = [verdict for verdict in withheld if verdict.name == name]
    if not named:
        hint = suggest(name, (verdict.name for verdict in withheld))
        raise HostkitError(f'"{name}" is not withheld.{hint} `hostkit release` lists what is.')
    if screened := [verdict for verdict in named if not verdict.unpinned]:
        return screened
    raise HostkitError(f'"{name}" is withheld by the lock file: {named[0].withheld}')


def _offer_release(session: Session, verdict: Verdict, yes: bool) -> bool:
    reason = (verdict.withheld or "").removesuffix(verdict.how_to_release).rstrip()
    output.say(reviewable(session.secrets.mask_data(verdict.definition)))
    output.note(visible(session.secrets.mask(f"From {verdict.source}. Withheld: {reason}")))
    if not yes and not session.interactive:
        raise HostkitError("nothing is released, as there is no terminal to ask on. Add --yes.")
    if not yes and not click.confirm("Release it?", err=True):
        return False
    verdict.release()
    output.note(f'"{verdict.name}" is released until its definition changes.')
    return True
