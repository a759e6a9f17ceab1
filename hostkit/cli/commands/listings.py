"""`status`, `tools`, `skills` and `search`."""

from collections.abc import Iterable
from typing import Any

import click

from hostkit.cli import output
from hostkit.cli.options import json_option
from hostkit.cli.session import Session, command
from hostkit.host import Host
from hostkit.lifecycle.extension import State
from hostkit.text import clip
from hostkit.tools.tool import Tool

_SUMMARY = 120


@command
@json_option
def status(session: Session, as_json: bool) -> None:
    """Start everything, and show the state of each extension."""
    found = session.run(Host.status)
    rows = [{"id": id, "state": one.state, "reason": one.reason} for id, one in found.items()]
    empty = "No extensions. Install a plugin with pip, or write a hostkit.toml."
    output.listing(rows, ["id", "state", "reason"], as_json=as_json, empty=empty)


@command
@json_option
def tools(session: Session, as_json: bool) -> None:
    """List every callable tool."""
    found = session.run(lambda host: mention_failures(host).tools())
    _list_tools(found, as_json, "No tools. Install a plugin with pip, or write a hostkit.toml.")


@command
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1), default=5, show_default=True, help="How many.")
@click.option("--source", metavar="ID", help="Search only this extension.")
@json_option
def search(
    session: Session, query: tuple[str, ...], limit: int, source: str | None, as_json: bool
) -> None:
    """Search for tools, as a model would. The best comes first."""
    words = " ".join(query)
    found = session.run(lambda host: mention_failures(host).search(words, limit, source=source))
    _list_tools(found, as_json, "No tool matches.")


@command
@json_option
def skills(session: Session, as_json: bool) -> None:
    """List the skills, with the descriptions that a model is given."""
    rows = [
        {
            "name": skill.name,
            "source": skill.source,
            "path": skill.path,
            "description": skill.description,
            "model_invocable": skill.model_invocable,
        }
        for skill in session.run(lambda host: mention_failures(host).skills(), startup="on_demand")
        if as_json or skill.model_invocable
    ]
    empty = 'No skills. Add skills = ["skills"] to hostkit.toml, or install a package.'
    output.listing(rows, ["name", "description"], as_json=as_json, empty=empty)


def mention_failures(host: Host) -> Host:
    """Say on stderr why a listing may be short."""
    for problem in host.config.variables.diagnostics:
        output.note(problem.message)
    for record in host.lifecycle.records().values():
        if record.status.state is State.FAILED:
            label = record.extension.label_for_errors
            output.note(f"{label} is not active: {record.status.reason}")
    return host


def _list_tools(found: Iterable[Tool], as_json: bool, empty: str) -> None:
    keys = ("name", "original_name", "source", "description", "deferred", "input_schema")
    rows: list[dict[str, Any]] = [{key: getattr(tool, key) for key in keys} for tool in found]
    if not as_json:
        for row in rows:
            row["description"] = clip(row["description"].strip().partition("\n\n")[0], _SUMMARY)
    output.listing(rows, ["name", "description"], as_json=as_json, empty=empty)
