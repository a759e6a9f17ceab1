"""What is wrong with a host, how to fix it, and what each source costs in a model's context."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hostkit.admin.settings import server_settings, unset_variables
from hostkit.catalog.view import View
from hostkit.config.config import Config
from hostkit.conversation.conversation import Conversation
from hostkit.conversation.formats import format_named
from hostkit.conversation.instructions import skill_lines, skills_are_listed, source_sections
from hostkit.conversation.search import invocable_skills
from hostkit.errors import Diagnostic, Level
from hostkit.lifecycle.extension import Kind, State
from hostkit.lifecycle.record import Phase, Record
from hostkit.pipeline.access import Access
from hostkit.text import as_typed

Row = dict[str, Any]

_FORMAT = "anthropic"
_WORST_FIRST = [Level.ERROR, Level.WARNING, Level.INFO]
_COUNTS = ("tools", "skills", "context", "deferred")


def examine(access: Access, conversation: Conversation, diagnostics: Iterable[Diagnostic]) -> Row:
    """The report that `hostkit doctor --json` prints. `conversation` is a new one."""
    config, records = access.config, access.records()
    costs = _costs(config, access.view, conversation)
    extensions = [
        {
            "id": id,
            "state": record.status.state,
            "reason": record.status.reason,
            "required": record.extension.required,
            "unset": unset_variables(record, config),
            **{count: costs[id, count] for count in _COUNTS},
            "seconds": round(record.status.seconds, 3),
        }
        for id, record in sorted(records.items())
    ]
    problems = _problems(config, records, diagnostics)
    return {
        "config": config.path,
        "env_files": config.env_files,
        "state_folder": config.folders.data,
        "extensions": extensions,
        "context": sum(map(_size, conversation.menu(_FORMAT))) + len(conversation.instructions()),
        "problems": sorted(problems, key=lambda one: _WORST_FIRST.index(one["level"])),
    }


def _costs(config: Config, view: View, conversation: Conversation) -> Counter[tuple[str, str]]:
    """By source: its tools and skills, and its characters in every request and held back."""
    costs: Counter[tuple[str, str]] = Counter()
    settings, provider = config.settings.conversation, format_named(_FORMAT)
    resident = {tool.name for tool in conversation.tools()}
    for tool in view.tools():
        costs[tool.source, "tools"] += 1
        place = "context" if tool.name in resident else "deferred"
        costs[tool.source, place] += _size(provider.declare(tool))
    costs.update((skill.source, "skills") for skill in view.skills())
    skills = invocable_skills(view)
    place = "context" if skills_are_listed(skills, settings) else "deferred"
    for skill in skills:
        costs[skill.source, place] += len(skill_lines([skill]))
    fitting, rest = source_sections(view.instructions(), settings)
    costs.update({(source, "context"): len(text) for source, text in fitting.items()})
    costs.update({(source, "deferred"): len(text) for source, text in rest.items()})
    return costs


def _size(declaration: Any) -> int:
    return len(json.dumps(declaration, ensure_ascii=False, separators=(",", ":")))


def _problems(
    config: Config, records: Mapping[str, Record], diagnostics: Iterable[Diagnostic]
) -> Iterator[Row]:
    for found in diagnostics:
        record = records.get(found.source)
        failure = record and record.status.state is State.FAILED and record.status.reason
        fix = _fix(record, config) if record and failure == found.message else None
        yield {"level": found.level, "source": found.source, "message": found.message, "fix": fix}
    for record in records.values():
        if record.required_but_down:
            message = f"it is required but {record.status.state}, so no host will open."
            yield {"level": Level.ERROR, "source": record.id, "message": message, "fix": None}


def _fix(record: Record, config: Config) -> str | None:
    """The next step after a failure, beyond what its reason advises."""
    id = as_typed(record.id)
    way_out = "" if record.extension.required else f" To do without it, set HOSTKIT_DISABLE={id}."
    if unset := unset_variables(record, config):
        return f"Set {', '.join(unset)} (`hostkit env` lists every variable).{way_out}"
    if record.phase is Phase.BLOCKED:
        return f"Mend what it requires: {', '.join(record.requires)}.{way_out}"
    if (server := server_settings(record)) and server.command:
        line = as_typed(*map(config.secrets.mask, [server.command, *server.args]))
        return f"Try `{line}` by hand in {server.cwd}, and see `hostkit config {id}`.{way_out}"
    if record.extension.kind is Kind.PLUGIN:
        return f"`--debug` shows the traceback, and `hostkit config {id}` its settings.{way_out}"
    return f"See `hostkit config {id}`.{way_out}"
