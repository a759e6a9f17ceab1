"""The commands `explain` and `approvals`."""

import asyncio

import click

from hostkit import HostkitError, Layer, StoredApproval
from hostkit.cli import output
from hostkit.cli.arguments import parse_arguments
from hostkit.cli.known import known
from hostkit.cli.options import json_option
from hostkit.cli.session import Session, command
from hostkit.text import suggest, visible

_ID_LENGTH = 8


@command
@click.argument("name", shell_complete=known("tools"))
@click.argument("arguments", nargs=-1)
@json_option
def explain(session: Session, name: str, arguments: tuple[str, ...], as_json: bool) -> None:
    """Show whether a call to the tool NAME would run, and why. Nothing is called.

    ARGUMENTS are key=value pairs, one JSON object, or - to read JSON from stdin.
    """
    given = parse_arguments(arguments)
    decision = session.run(lambda host: host.check(name, given), startup="on_demand")
    found = {key: getattr(decision, key) for key in ("action", "layer", "rule", "reason")}
    found["remembered"] = decision.layer is Layer.APPROVAL
    if as_json:
        output.print_json(found)
        return
    output.say(found["action"])
    for key in ("reason", "layer", "rule"):
        if found[key]:
            output.say(f"  {key + ':':8}{visible(' '.join(found[key].splitlines()))}")
    if found["remembered"]:
        output.say("  A stored approval answers this ask, so the call would run.")


@command
@click.argument("verb", type=click.Choice(["list", "revoke"]), default="list")
@click.argument("targets", nargs=-1, metavar="[ID_OR_TOOL]...")
@click.option("--all", "everything", is_flag=True, help="Revoke every approval.")
@json_option
def approvals(
    session: Session, verb: str, targets: tuple[str, ...], everything: bool, as_json: bool
) -> None:
    """List the approvals given for always, or revoke some by id or by tool."""
    if (verb == "revoke") != bool(targets or everything) or (targets and everything):
        raise click.UsageError(
            "Use `approvals`, `approvals revoke ID_OR_TOOL...` or `revoke --all`."
        )
    host = session.host()
    found = asyncio.run(host.approvals())
    if targets:
        found = {key: found[key] for target in targets for key in _keys(target, found)}
    if verb == "revoke" and found:
        asyncio.run(host.revoke(found))
        output.note("Revoked:")
    rows = [
        {
            "id": key[:_ID_LENGTH],
            "tool": one.tool,
            "source": one.source,
            "granted": one.granted,
            "covers": one.covers,
            "project": one.project or "every project",
        }
        for key, one in found.items()
    ]
    output.listing(
        rows, ["id", "granted", "covers", "project"], as_json=as_json, empty="No stored approvals."
    )


def _keys(target: str, stored: dict[str, StoredApproval]) -> list[str]:
    keys = [key for key, one in stored.items() if target in (key[:_ID_LENGTH], one.tool)]
    if not keys:
        hint = suggest(target, (one.tool for one in stored.values()))
        raise HostkitError(
            f'no approval has the id or tool "{target}".{hint} See `hostkit approvals`.'
        )
    return keys
