"""The commands `status`, `tools`, `skills`, `commands` and `search`."""

import json
import re
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from hostkit import HostkitError, Level
from hostkit.cli import output
from hostkit.cli.exit_codes import FAILED
from hostkit.cli.known import known
from hostkit.cli.options import json_option
from hostkit.cli.remarks import mention_failures, mention_gaps
from hostkit.cli.session import Session, command
from hostkit.text import clip, suggest

if TYPE_CHECKING:
    from hostkit import Host, Tool, ToolResult

_SUMMARY_LENGTH = 120
_MAX_WARNINGS = 20
_ABOUT_SAFETY = re.compile(r"^(?:permissions|config) |hook")

_raw_option = click.option("--raw", is_flag=True, help="Print the very text that a model gets.")


@command
@json_option
def status(session: Session, as_json: bool) -> int:
    """Start everything, and show the state of each extension, and any warnings.

    Exits with 1 if a required one is down.
    """
    found, diagnostics = session.run(
        lambda host: (host.extensions(), host.diagnostics()), required=False
    )
    rows = [{"id": one.id, "state": one.status.state, "reason": one.status.reason} for one in found]
    down = [one.id for one in found if one.required_but_down]
    empty = "No extensions. Install a plugin with pip, or write a hostkit.toml."
    output.listing(rows, ["id", "state", "reason"], as_json=as_json, empty=empty)
    warnings = [one for one in diagnostics if one.level is Level.WARNING]
    # Warnings about rules and hooks that do not work come first, so that they are never cut.
    warnings.sort(key=lambda one: not _ABOUT_SAFETY.search(f"{one.source} {one.message}"))
    for warning in warnings[:_MAX_WARNINGS]:
        output.note(f"Warning from {warning.source}: {warning.message}")
    if len(warnings) > _MAX_WARNINGS:
        output.note(f"`hostkit doctor` shows {len(warnings) - _MAX_WARNINGS} more.")
    if down:
        output.note(f"Required, but not active: {', '.join(down)}.")
    return FAILED if down else 0


@command
@click.argument("name", required=False, shell_complete=known("tools"))
@json_option
def tools(session: Session, name: str | None, as_json: bool) -> None:
    """List every callable tool, or describe the tool NAME and its parameters."""
    if name is None:
        found = session.run(lambda host: mention_gaps(host).tools())
        _list_tools(found, as_json, "No tools. Install a plugin with pip, or write a hostkit.toml.")
        return

    def find(host: "Host") -> "Tool":
        if tool := host.tool(name):
            return tool
        hint = suggest(name, (tool.name for tool in mention_gaps(host).tools()))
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
        return result, [tool for name in names if (tool := host.tool(name))]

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
        if name is not None:
            return (await _as_a_model(host, "load_skill", {"name": name})).text
        return mention_gaps(host).admin.skills_prompt()

    text = session.run(work, startup="on_demand")
    return output.print_json({"text": text}) if as_json else output.say(text)


@command
@click.argument("name", required=False, shell_complete=known("commands"))
@click.argument("arguments", nargs=-1)
@json_option
def commands(session: Session, name: str | None, arguments: tuple[str, ...], as_json: bool) -> None:
    """List what a user can start with /NAME, or show the prompt that NAME and ARGUMENTS give."""
    if name is None:
        found = session.run(lambda host: mention_gaps(host).commands())
        keys = ("name", "hint", "description", "source")
        rows = [{key: getattr(one, key) for key in keys} for one in found]
        empty = "No commands. Plugins, packages, skills and MCP prompts can all bring some."
        return output.listing(rows, keys[:3], as_json=as_json, empty=empty)
    # One word is taken as the whole text; several are quoted again, as they were typed.
    typed = arguments[0] if len(arguments) == 1 else " ".join(map(_quoted, arguments))

    async def work(host: "Host") -> str:
        chat = mention_failures(host).conversation()
        return await chat.use_command(name.removeprefix("/"), typed)

    text = session.run(work)
    return output.print_json({"text": text}) if as_json else output.say(text)


# A flag such as --amend is one of the ARGUMENTS.
commands.context_settings["ignore_unknown_options"] = True


def _quoted(word: str) -> str:
    return shlex.quote(word) if len(word.split()) != 1 else word


async def _as_a_model(host: "Host", name: str, arguments: dict[str, Any]) -> "ToolResult":
    async with output.waiting(lambda: f"Calling {name}"):
        result = await mention_gaps(host).conversation().call(name, arguments)
    if not result.ok:
        raise HostkitError(result.text)
    return result


def _list_skills(session: Session, as_json: bool) -> None:
    keys = ("name", "source", "path", "description", "model_invocable")
    found = session.run(lambda host: mention_gaps(host).skills(), startup="on_demand")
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
    for row in () if as_json else rows:
        first_paragraph = row["description"].strip().partition("\n\n")[0]
        row["description"] = clip(first_paragraph, _SUMMARY_LENGTH)
    output.listing(rows, ["name", "description"], as_json=as_json, empty=empty)


def _describe(tool: "Tool") -> None:
    output.lines([f"{tool.name} (from {tool.source})", ""])
    for text in filter(str.strip, tool.description.split("\n\n")):
        output.paragraph(text)
        output.write()
    rows, columns = [], ["parameter", "type", "default", "description"]
    for name, given in tool.input_schema.get("properties", {}).items():
        schema = given if isinstance(given, dict) else {}
        default = json.dumps(schema["default"]) if "default" in schema else ""
        default = "required" if name in tool.input_schema.get("required", ()) else default
        cells = name, _type(schema), default, schema.get("description", "")
        rows.append(dict(zip(columns, cells, strict=True)))
    output.listing(rows, columns, as_json=False, empty="It has no parameters.")


def _type(schema: Any) -> str:
    """A parameter's type in a few words. `--json` shows the whole schema."""
    match schema:
        case {"enum": list(values)}:
            return " | ".join(map(str, values))
        case {"anyOf": list(members)}:
            return " | ".join(map(_type, members))
        case {"type": kinds}:
            return kinds if isinstance(kinds, str) else " | ".join(kinds)
    return "any JSON"
