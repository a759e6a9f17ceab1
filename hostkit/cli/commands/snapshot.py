"""The command `snapshot`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hostkit.cli import output
from hostkit.cli.exit_codes import FAILED
from hostkit.cli.known import known
from hostkit.cli.remarks import mention_failures
from hostkit.cli.session import Session, command

if TYPE_CHECKING:
    from hostkit import Host


@command
@click.argument("id", required=False, shell_complete=known("extensions"))
@click.option(
    "--check",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Compare with a saved snapshot, and fail on drift.",
)
def snapshot(session: Session, id: str | None, check: Path | None) -> int:
    """Print what is in memory for one extension, such as package:NAME, or for all."""

    async def take(host: "Host") -> Any:
        await host.admin.wake()
        mention_failures(host)
        return host.admin.drift(check, id) if check else host.snapshot(id)

    found = session.run(take)
    if not check:
        output.print_json(found)
        return 0
    for line in found:
        output.say(line)
    output.say(f"{check} (-) differs from the host (+)." if found else f"{check} matches.")
    return FAILED if found else 0
