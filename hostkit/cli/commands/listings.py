"""`status`, `tools`, `skills` and `search`."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from hostkit.cli import output
from hostkit.cli.known import known
from hostkit.cli.options import json_option
from hostkit.cli.session import FAILED, Session, command
from hostkit.errors import HostkitError
from hostkit.lifecycle.extension import State
from hostkit.text import clip, suggest

if TYPE_CHECKING:
    from hostkit.host import Host
    from hostkit.lifecycle.record import Record
    from hostkit.tools.result import ToolResult
    from hostkit.tools.tool import Tool

_SUMMARY = 120

_raw_option = click.option("--raw", is_flag=True, help="Print the very text that a model gets.")


@command
@json_option
def status(session: Session, as_json: bool) -> int:
    """Start everything, and show the state of each extension.

    Exits with 1 if a required one is down.
    """

    def read(host: "Host") -> tuple[list[dict[str, str]], list[str]]:
        found = host.status()
        rows = [{"id": id, "state": one.state, "reason": one.reason} for id, one in found.items()]
        return rows, [id for id in found if host.lifecycle.record(id).missed]

    rows, missed = session.examine(read)
    empty = "No extensions. Install a plugin with pip, or write a hostkit.toml."
    output.listing(rows, ["id", "state", "reason"], as_json=as_json, empty=empty)
    if missed:
        output.note(f"Required, but not active: {', '.join(missed)}.")
    return FAILED if missed else 0


@command
@click.argument("name", required=False, shell_complete=known("tools"))
@json_option
def tools(session: Session, name: str | None, as_json: bool) -> None:
    """List every callable tool, or describe the tool NAME and its parameters."""
    if name is None:
        found = session.run(lambda host: _mention_gaps(host).tools())
        _list_tools(found, as_json, "No tools. Install a plugin with pip, or write a hostkit.toml.")
        return

    def find(host: "Host") -> "Tool":
        if tool := host.catalog.tool(name):
            return tool
        hint = suggest(name, (tool.name for tool in _mention_gaps(host).tools()))
        raise HostkitError(f'there is no tool "{name}".{hint}')

    if as_json:
        output.print_json(_row(session.run(find)))
    else:
        _describe(session.run(find))


@command
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1), default=5, show_default=True, help="How many.")
@click.option(
    "--source", metavar="ID", shell_complete=known("extensions"), help="Search only this extension."
)
@_raw_option
@json_option
def search(
    session: Session,
    query: tuple[str, ...],
    limit: int,
    source: str | None,
    raw: bool,
    as_json: bool,
) -> None:
    """Search for tools through a model's own search_tools. The best comes first."""
    arguments = {"query": " ".join(query), "limit": limit} | ({"source": source} if source else {})

    async def work(host: "Host") -> "tuple[ToolResult, list[Tool]]":
        result = await _as_a_model(host, "search_tools", arguments)
        names = result.structured.get("tools", ()) if isinstance(result.structured, dict) else ()
        return result, [tool for name in names if (tool := host.catalog.tool(name))]

    result, found = session.run(work)
    if raw and not as_json:
        output.say(result.text)
        return
    _list_tools(found, as_json, "No tool matches.")
    for block in result.content[1:]:
        output.note(getattr(block, "text", ""))


@command
@click.argument("name", required=False, shell_complete=known("skills"))
@_raw_option
@json_option
def skills(session: Session, name: str | None, raw: bool, as_json: bool) -> None:
    """List the skills that a model is told of, or show what it gets on loading NAME."""
    if name is None and not raw:
        return _list_skills(session, as_json)

    async def work(host: "Host") -> str:
        from hostkit.conversation.instructions import skills_section

        if name is not None:
            return (await _as_a_model(host, "load_skill", {"name": name})).text
        listed = [skill for skill in _mention_gaps(host).skills() if skill.model_invocable]
        return skills_section(listed, host.config.settings.conversation)

    text = session.run(work, startup="on_demand")
    return output.print_json({"text": text}) if as_json else output.say(text)


def mention_failures(host: "Host") -> "Host":
    """Say on stderr why a listing may be short."""
    for problem in host.config.variables.diagnostics:
        output.note(problem.message)
    for record in host.lifecycle.records().values():
        if record.status.state is State.FAILED:
            output.note(not_active(record))
    return host


def _mention_gaps(host: "Host") -> "Host":
    mention_failures(host)
    if withheld := sum(bool(verdict.withheld) for verdict in host.catalog.verdicts()):
        output.note(f"Withheld: {withheld}. `hostkit doctor` says what, and why.")
    return host


def not_active(record: "Record") -> str:
    return f"{record.extension.label} is not active: {record.status.reason}"


async def _as_a_model(host: "Host", name: str, arguments: dict[str, Any]) -> "ToolResult":
    async with output.waiting(lambda: f"Calling {name}"):
        result = await _mention_gaps(host).conversation().call(name, arguments)
    if not result.ok:
        raise HostkitError(result.text)
    return result


def _list_skills(session: Session, as_json: bool) -> None:
    keys = ("name", "source", "path", "description", "model_invocable")
    found = session.run(lambda host: _mention_gaps(host).skills(), startup="on_demand")
    shown = [skill for skill in found if as_json or skill.model_invocable]
    rows = [{key: getattr(skill, key) for key in keys} for skill in shown]
    empty = 'No skills. Add skills = ["skills"] to hostkit.toml, or install a package.'
    if hidden := [skill.name for skill in found if not (as_json or skill.model_invocable)]:
        empty = "A model is told of no skill."
        output.note(f"Only a user can start: {', '.join(hidden)}.")
    output.listing(rows, ["name", "description"], as_json=as_json, empty=empty)


def _row(tool: "Tool") -> dict[str, Any]:
    keys = ("name", "original_name", "source", "description", "deferred", "input_schema")
    return {key: getattr(tool, key) for key in keys}


def _list_tools(found: Iterable["Tool"], as_json: bool, empty: str) -> None:
    rows = [_row(tool) for tool in found]
    if not as_json:
        for row in rows:
            row["description"] = clip(row["description"].strip().partition("\n\n")[0], _SUMMARY)
    output.listing(rows, ["name", "description"], as_json=as_json, empty=empty)


def _describe(tool: "Tool") -> None:
    output.lines([f"{tool.name} (from {tool.source})", ""])
    for text in filter(str.strip, tool.description.split("\n\n")):
        output.paragraph(text)
        click.echo()
    rows = []
    for name, given in tool.input_schema.get("properties", {}).items():
        schema = given if isinstance(given, dict) else {}
        default = json.dumps(schema["default"]) if "default" in schema else ""
        rows.append(
            {
                "parameter": name,
                "type": _type(schema),
                "default": "required" if name in tool.input_schema.get("required", ()) else default,
                "description": schema.get("description", ""),
            }
        )
    columns = ["parameter", "type", "default", "description"]
    output.listing(rows, columns, as_json=False, empty="It has no parameters.")


def _type(schema: Any) -> str:
    """A hint of what to type. `--json` has the whole schema."""
    match schema:
        case {"enum": list(values)}:
            return " | ".join(map(str, values))
        case {"anyOf": list(members)}:
            return " | ".join(map(_type, members))
        case {"type": kinds}:
            return kinds if isinstance(kinds, str) else " | ".join(kinds)
    return "any JSON"
