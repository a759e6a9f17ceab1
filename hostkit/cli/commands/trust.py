"""The command `trust`."""

from pathlib import Path

import click

from hostkit.cli import output
from hostkit.cli.options import json_option
from hostkit.cli.session import Session, command
from hostkit.cli.trust import TrustedFolders


@command
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--revoke", is_flag=True, help="Stop trusting the folder.")
@click.option("--list", "show", is_flag=True, help="List the trusted folders.")
@json_option
def trust(session: Session, folder: Path, revoke: bool, show: bool, as_json: bool) -> None:
    """Let hostkit use the hostkit.toml and .env of FOLDER when it is run there.

    They can start commands and say where tokens are sent, so read them first.
    """
    trusted = TrustedFolders(session.folders)
    if show:
        rows = [{"folder": name} for name, answer in sorted(trusted.answers().items()) if answer]
        output.listing(rows, ["folder"], as_json=as_json, empty="No folder is trusted.")
        return
    if not revoke and not folder.is_dir():
        raise click.BadParameter(f"{str(folder)!r} does not exist.", param_hint="FOLDER")
    trusted.record(folder, trusted=not revoke)
    output.say(f"{folder.resolve()} is {'not' if revoke else 'now'} trusted.")
