"""The commands `config` and `env`."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import click
from attrs import asdict

from hostkit import HostkitError, State
from hostkit.cli import output
from hostkit.cli.known import known
from hostkit.cli.options import json_option
from hostkit.cli.remarks import not_active
from hostkit.cli.session import Session, command

if TYPE_CHECKING:
    from hostkit import Host

Row = dict[str, Any]

_DOWN = (State.FAILED, State.DISABLED, State.STOPPED)


@command
@click.argument("name", shell_complete=known("extensions"))
@json_option
def config(session: Session, name: str, as_json: bool) -> None:
    """Show each setting of the extension NAME, and where it came from.

    Secrets are masked. No server is started.
    """

    async def read(host: "Host") -> list[Row]:
        id = _find(host, name)
        settings = await host.admin.settings(id)
        for one in host.extensions():
            if one.id == id and one.status.state in _DOWN:
                output.note(not_active(one))
        return [asdict(setting) for setting in settings]

    rows = session.run(read, required=False, startup="on_demand")
    if not as_json:
        for row in rows:
            row["from"] = output.shorten_paths(row["origin"])
            if row["value"] != "[hostkit:masked]":
                shown = json.dumps(row["value"], ensure_ascii=False, default=str)
                row["value"] = shown if row["set"] else "(unset)"
    output.listing(rows, ["key", "value", "from"], as_json=as_json, empty="No settings.")


@command
@json_option
def env(session: Session, as_json: bool) -> None:
    """Print an .env.example for every extension that is not disabled.

    It holds no variable's present value, and no server is started.
    """

    async def read(host: "Host") -> list[Row]:
        variables = await host.admin.variables()
        listed = {variable.extension for variable in variables}
        for one in host.extensions():
            if one.status.state is State.FAILED and one.id not in listed:
                output.note(f"Some variables may be missing, as {not_active(one)}")
        return [asdict(variable) for variable in variables]

    rows = session.run(read, required=False, startup="on_demand")
    if as_json:
        output.print_json(rows)
    elif rows:
        output.lines(_example(rows))
    else:
        output.note("No extension reads a variable.")


def _find(host: "Host", name: str) -> str:
    """The id of the extension with this id or name, such as `mcp:files` for `files`."""
    alike = [one.id for one in host.extensions() if name in (one.id, one.name)]
    if name not in alike and len(alike) > 1:
        raise HostkitError(f'"{name}" could be {" or ".join(alike)}. Name one.')
    return alike[0] if len(alike) == 1 else name


def _example(rows: list[Row]) -> Iterator[str]:
    yield "# Copy this to .env and fill it in. A line that is commented out is optional."
    required = {row["name"] for row in rows if row["required"]}
    listed = set()
    for extension, group in groupby(rows, itemgetter("extension")):
        yield from ("", f"# {extension}")
        for row in {row["name"]: row for row in group}.values():
            name = row["name"]
            if name in listed:
                yield f"# {name} is above."
            elif name in required:
                yield f"{name}="
            else:
                yield f"# {name}={_quoted(row['default'])}"
            listed.add(name)


def _quoted(value: str) -> str:
    """A value quoted for an env file. Only double quotes expand a placeholder or a `\\n`."""
    if re.fullmatch(r"[\w.,:/@+-]*", value):
        return value
    if re.search(r"[$'\\\n]", value):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}'"
