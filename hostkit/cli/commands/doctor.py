"""`doctor`."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from hostkit.cli import output
from hostkit.cli.options import json_option, strict_option
from hostkit.cli.session import Session, command, verdict
from hostkit.cli.settings import server_of, unset_variables
from hostkit.config.config import Config
from hostkit.conversation.formats import format_named
from hostkit.conversation.instructions import skill_lines, skills_are_listed, source_sections
from hostkit.conversation.search import invocable_skills
from hostkit.errors import Level
from hostkit.host import Host
from hostkit.lifecycle.extension import Kind, State
from hostkit.lifecycle.record import Phase, Record

Row = dict[str, Any]

_FORMAT = "anthropic"
_WORST_FIRST = [Level.ERROR, Level.WARNING, Level.INFO]
_COUNTS = ("tools", "skills", "context", "deferred")


@command
@strict_option
@json_option
def doctor(session: Session, strict: bool, as_json: bool) -> int:
    """Start everything. Show what is wrong, how to fix it, and what each source costs.

    Exits with 1 if there is an error.
    """
    report = session.examine(_examine)
    if as_json:
        output.print_json(report)
    else:
        _show(report)
    return verdict([problem["level"] for problem in report["problems"]], strict=strict)


def _examine(host: Host) -> Row:
    config, records, costs = host.config, host.lifecycle.records(), _costs(host)
    conversation = host.conversation()
    extensions = [
        {
            "id": id,
            "state": status.state,
            "reason": status.reason,
            "required": records[id].extension.required,
            "unset": unset_variables(records[id], config),
            **{count: costs[id, count] for count in _COUNTS},
            "seconds": round(status.seconds, 3),
        }
        for id, status in host.status().items()
    ]
    return {
        "config": config.path,
        "env_files": config.env_files,
        "state_folder": config.folders.data,
        "extensions": extensions,
        "context": sum(map(_size, conversation.menu(_FORMAT))) + len(conversation.instructions()),
        "problems": sorted(_problems(host), key=lambda one: _WORST_FIRST.index(one["level"])),
    }


def _costs(host: Host) -> Counter[tuple[str, str]]:
    """By source: its tools and skills, and its characters in every request and held back."""
    costs: Counter[tuple[str, str]] = Counter()
    settings, provider = host.config.settings.conversation, format_named(_FORMAT)
    resident = {tool.name for tool in host.conversation().tools()}
    for tool in host.tools():
        costs[tool.source, "tools"] += 1
        place = "context" if tool.name in resident else "deferred"
        costs[tool.source, place] += _size(provider.declare(tool))
    costs.update((skill.source, "skills") for skill in host.skills())
    skills = invocable_skills(host.catalog)
    place = "context" if skills_are_listed(skills, settings) else "deferred"
    for skill in skills:
        costs[skill.source, place] += len(skill_lines([skill]))
    fitting, rest = source_sections(host.catalog.instructions(), settings)
    costs.update({(source, "context"): len(text) for source, text in fitting.items()})
    costs.update({(source, "deferred"): len(text) for source, text in rest.items()})
    return costs


def _size(declaration: Any) -> int:
    return len(json.dumps(declaration, ensure_ascii=False, separators=(",", ":")))


def _problems(host: Host) -> Iterator[Row]:
    records = host.lifecycle.records()
    for found in host.diagnostics():
        record = records.get(found.source)
        failure = record and record.status.state is State.FAILED and record.status.reason
        fix = _fix(record, host.config) if record and failure == found.message else None
        yield {"level": found.level, "source": found.source, "message": found.message, "fix": fix}
    for record in records.values():
        if record.missed:
            yield {
                "level": Level.ERROR,
                "source": record.id,
                "message": f"it is required but {record.status.state}, so no host will open.",
                "fix": None,
            }


def _fix(record: Record, config: Config) -> str | None:
    """The next step after a failure, beyond what its reason advises."""
    id = shlex.quote(record.id)
    way_out = "" if record.extension.required else f" To do without it, set HOSTKIT_DISABLE={id}."
    if unset := unset_variables(record, config):
        return f"Set {', '.join(unset)} (`hostkit env` lists every variable).{way_out}"
    if record.phase is Phase.BLOCKED:
        return f"Mend what it requires: {', '.join(record.requires)}.{way_out}"
    if (server := server_of(record)) and server.command:
        line = shlex.join(map(config.secrets.mask, [server.command, *server.args]))
        return f"Try `{line}` by hand in {server.cwd}, and see `hostkit config {id}`.{way_out}"
    if record.extension.kind is Kind.PLUGIN:
        return f"`--debug` shows the traceback, and `hostkit config {id}` its settings.{way_out}"
    return f"See `hostkit config {id}`.{way_out}"


def _show(report: Row) -> None:
    files = [str(file) for file in (report["config"], *report["env_files"]) if file]
    places = f"Files: {', '.join(files) or 'none'}. State: {report['state_folder']}"
    output.lines([output.shorten_paths(places), ""])
    rows = [one | {"start": f"{one['seconds']:.2f} s"} for one in report["extensions"]]
    output.listing(rows, ["id", "state", *_COUNTS, "start"], as_json=False, empty="No extensions.")
    if rows:
        click.echo()
        output.paragraph(
            f"Each request to a model carries {report['context']:,} characters of tools and "
            "instructions, hostkit's own included. Deferred ones wait until it searches for them."
        )
    for problem in report["problems"]:
        click.echo()
        output.paragraph(f"{problem['source']}: {problem['message']}", label=problem["level"])
        if problem["fix"]:
            output.paragraph(problem["fix"], label="  fix")
    levels = Counter(problem["level"] for problem in report["problems"])
    output.lines(["", f"Errors: {levels[Level.ERROR]}. Warnings: {levels[Level.WARNING]}."])
