"""`config` and `env`."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import click
from attrs import evolve

from hostkit.cli import output
from hostkit.cli.commands.listings import not_active
from hostkit.cli.known import known
from hostkit.cli.options import json_option
from hostkit.cli.session import Session, command, find_record
from hostkit.cli.settings import Setting, all_settings, written_settings
from hostkit.config.config import Config
from hostkit.config.secrets import MASK, looks_secret
from hostkit.config.variables import Variables
from hostkit.errors import ConfigError
from hostkit.lifecycle.extension import Kind, State
from hostkit.lifecycle.record import Record
from hostkit.plugins.settings import variable_name

if TYPE_CHECKING:
    from hostkit.host import Host

Row = dict[str, Any]


@command
@click.argument("name", shell_complete=known("extensions"))
@json_option
def config(session: Session, name: str, as_json: bool) -> None:
    """Show each setting of the extension NAME, and where it came from.

    Secrets are masked. No server is started.
    """

    def read(host: "Host") -> list[Row]:
        record = find_record(host, name)
        if not record.serving:
            output.note(not_active(record))
        return [_row(setting, host.config) for setting in all_settings(record, host.config)]

    rows = session.examine(read, startup="on_demand")
    if not as_json:
        for row in rows:
            row["from"] = output.shorten_paths(row["origin"])
            if row["value"] != MASK:
                shown = json.dumps(row["value"], ensure_ascii=False, default=str)
                row["value"] = shown if row["set"] else "(unset)"
    output.listing(rows, ["key", "value", "from"], as_json=as_json, empty="No settings.")


@command
@json_option
def env(session: Session, as_json: bool) -> None:
    """Print an .env.example for every extension that is not disabled.

    It holds no variable's present value, and no server is started.
    """

    def read(host: "Host") -> list[Row]:
        records = sorted(host.lifecycle.records().items())
        wanted = [record for _, record in records if record.status.state is not State.DISABLED]
        for record in wanted:
            if not (record.prepared or record.extension.written):
                output.note(f"Some variables may be missing, as {not_active(record)}")
        blank = evolve(host.config, variables=Variables({}))
        return [row for record in wanted for row in _variables(record, blank)]

    rows = session.examine(read, startup="on_demand")
    if as_json:
        output.print_json(rows)
    elif rows:
        output.lines(_example(rows))
    else:
        output.note("No extension reads a variable.")


def _row(setting: Setting, config: Config) -> Row:
    variables = config.variables
    sources = [
        f"${{{name}}} ({variables.origin(name) if name in variables else 'not set'})"
        for name in dict(setting.variables())
    ]
    try:
        value, is_set = setting.masked(variables.substitute(setting.written), config), True
    except ConfigError:
        value, is_set = None, False
    origin = f"{', '.join(sources)} in {setting.origin}" if sources else setting.origin
    return {"key": setting.name, "value": value, "set": is_set, "origin": origin}


def _variables(record: Record, config: Config) -> Iterator[Row]:
    for setting in written_settings(record, config):
        named = setting.variables()
        if not named and record.extension.kind is Kind.PLUGIN:
            value, spelled = setting.written, json.dumps(setting.written, default=str)
            config.secrets.learn(value)
            default = "" if value is None else value if isinstance(value, str) else spelled
            named = [(variable_name(record.id, setting.key), default)]
        for name, fallback in named:
            secret = fallback and (looks_secret(name) or MASK in setting.masked(fallback, config))
            yield {
                "name": name,
                "extension": record.id,
                "key": setting.name,
                "required": fallback is None,
                "default": "" if secret else fallback,
            }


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
    """As an env file must spell it. Only double quotes expand a placeholder or a `\\n`."""
    if re.fullmatch(r"[\w.,:/@+-]*", value):
        return value
    if re.search(r"[$'\\\n]", value):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}'"
