"""The commands `lock` and `release`."""

import click

from hostkit import HostkitError, Verdict
from hostkit.cli import output
from hostkit.cli.exit_codes import FAILED
from hostkit.cli.options import json_option
from hostkit.cli.remarks import mention_failures
from hostkit.cli.session import Session, command
from hostkit.text import suggest, visible


@command
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if anything differs.")
def lock(session: Session, check: bool) -> int:
    """Pin what the MCP servers offer now in hostkit.lock, showing what differs.

    While that file exists, a new or changed tool is withheld.
    """
    report = session.run(lambda host: mention_failures(host).admin.lock(write=not check))
    differences, unreached = report.differences, report.unreached
    for difference in differences:
        output.say(difference)
    if unreached:
        output.note(f"Not checked, so any pins stay as they were: {', '.join(unreached)}.")
    if per_user := ", ".join(report.per_user):
        output.note(f"Not checked, as they run for each user: {per_user}. See `host.admin.lock`.")
    if not check:
        output.note(f"{report.path} pins {report.tools} tool{'s' * (report.tools != 1)}.")
    elif differences:
        output.note(f"{report.path} is out of date. Run `hostkit lock` to accept this.")
    elif not unreached:
        output.note(f"{report.path} is up to date.")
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
    admin = session.host().admin
    admin.releases()  # An unreadable file is reported before anything is started.
    if revoke:
        if name is None:
            raise click.UsageError("--revoke needs a NAME.")
        admin.revoke_release(name)
        output.note(f'"{name}" is no longer released.')
        return 0
    verdicts = session.run(lambda host: mention_failures(host).admin.verdicts())
    if name is None:
        rows = [_row(session, v) for v in verdicts if v.withheld or v.warning or v.released]
        output.listing(rows, ["name", "state", "reason"], as_json=as_json, empty="None withheld.")
        return 0
    answers = [_offer_release(session, verdict, yes) for verdict in _releasable(name, verdicts)]
    return 0 if all(answers) else FAILED


def _row(session: Session, verdict: Verdict) -> dict[str, str]:
    return {
        "name": verdict.name,
        "kind": verdict.kind,
        "source": verdict.source,
        "state": "withheld" if verdict.withheld else "warned" if verdict.warning else "released",
        "reason": session.secrets.mask(verdict.withheld or verdict.warning or ""),
    }


def _releasable(name: str, verdicts: list[Verdict]) -> list[Verdict]:
    withheld = [verdict for verdict in verdicts if verdict.withheld or verdict.warning]
    named = [verdict for verdict in withheld if verdict.name == name]
    if not named:
        hint = suggest(name, (verdict.name for verdict in withheld))
        raise HostkitError(f'"{name}" is not withheld.{hint} `hostkit release` lists what is.')
    if screened := [verdict for verdict in named if not verdict.unpinned]:
        return screened
    raise HostkitError(f'"{name}" is withheld by the lock file: {named[0].withheld}')


def _offer_release(session: Session, verdict: Verdict, yes: bool) -> bool:
    reason = (verdict.withheld or verdict.warning or "").removesuffix(verdict.how_to_release)
    output.say(session.secrets.mask(verdict.shown))
    state = "Withheld" if verdict.withheld else "Warned of"
    output.note(visible(session.secrets.mask(f"From {verdict.source}. {state}: {reason.rstrip()}")))
    if not yes and not session.interactive:
        raise HostkitError("nothing is released, as there is no terminal to ask on. Add --yes.")
    if not yes and not click.confirm("Release it?", err=True):
        return False
    verdict.release()
    output.note(f'"{verdict.name}" is released until its definition changes.')
    return True
