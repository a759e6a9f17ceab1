"""What a host holds in memory, as JSON that is the same on every machine."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hostkit.catalog.view import View
from hostkit.config.secrets import Secrets
from hostkit.lifecycle.extension import Kind, State, by_id
from hostkit.lifecycle.record import Record
from hostkit.tools.command import Agent, Command
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool
from hostkit.tools.walk import Json


def take_snapshot(
    records: Mapping[str, Record], view: View, secrets: Secrets, id: str | None = None
) -> Json:
    """One extension and its children; or, without an id, each one under `extensions`."""
    if id is None:
        extensions: Json = {}
        for top in (record for record in records.values() if record.parent is None):
            key = top.id.removesuffix(top.extension.name) + _label(top)
            while key in extensions:
                key += "+"  # Two folders of skills may differ only in their absolute paths.
            extensions[key] = take_snapshot(records, view, secrets, top.id)
        return {"extensions": dict(sorted(extensions.items()))}
    record = by_id(records, id)
    family = {name: one for name, one in records.items() if _descends(one, record)}
    # An idle plugin's folders of skills have no records, so it says what is known of them.
    about = {**record.about.get("children", {}), **{key: one.about for key, one in family.items()}}
    skills = (_skill(one, about[one.source]) for one in view.skills() if one.source in about)
    tools = (_tool(one, family[one.source]) for one in view.tools() if one.source in family)
    clean = _cleaner((record.parent or record).about, secrets)
    snapshot: Json = {
        "plugin": _portable(_plugin(record), clean),
        "skills": _listing(skills, clean, "name", "path"),
        "mcpServers": _listing(map(_server, filter(_is_server, family.values())), clean, "id"),
        "tools": _listing(tools, clean, "server", "name"),
    }
    # These two keys are left out when empty, so that a snapshot saved without them still matches.
    if commands := _listing(_commands(view, family), clean, "name"):
        snapshot["commands"] = commands
    if agents := [_agent(agent) for agent in view.agents() if agent.source in family]:
        snapshot["agents"] = _listing(agents, clean, "name")
    return snapshot


def _descends(record: Record | None, ancestor: Record) -> bool:
    return record is not None and (record is ancestor or _descends(record.parent, ancestor))


def _is_server(record: Record) -> bool:
    return record.extension.kind is Kind.MCP


def _label(record: Record) -> str:
    """An extension's name without its kind, its package's name or its parent folders."""
    name = record.extension.name
    if record.parent and record.parent.extension.kind is Kind.PACKAGE:
        return name.removeprefix(f"{_label(record.parent)}_")
    return Path(name).name if Path(name).is_absolute() else name


def _plugin(record: Record) -> Json:
    about, state = record.about, record.status.state
    version = about.get("version")
    plugin = {
        "name": about.get("name") or _label(record),
        "version": None if version is None else str(version),
        "spec": about.get("spec"),
    }
    # Whether a lazy plugin has started yet depends on the cache, and changes nothing it offers.
    is_offered = state is State.ACTIVE or (record.is_plugin and record.standby is not None)
    return plugin if is_offered else plugin | {"status": state.value}


def _skill(skill: Skill, about: Mapping[str, Any]) -> Json:
    root = about.get("root", skill.path.parent.parent)
    return {
        # Its name in the host depends on what else is installed, so use the one in its file.
        "name": skill.original_name or skill.name,
        "description": skill.description,
        "path": skill.path.relative_to(root).as_posix(),
        "loaded": "metadata",
    }


def _commands(view: View, family: Mapping[str, Record]) -> Iterator[Json]:
    """The commands of packages and plugins. Skills and servers' prompts are not among them."""
    for one in view.commands():
        offer, owner = view.command(one.name), family.get(one.source)
        if offer and isinstance(offer.item, Command) and owner and not _is_server(owner):
            yield {"name": _own_name(one), "description": one.description, "hint": one.hint}


def _agent(agent: Agent) -> Json:
    details = {"description": agent.description, "tools": agent.tools, "model": agent.model}
    return {"name": _own_name(agent), **details}


def _own_name(item: Command | Agent) -> str:
    """Its name within its extension, which stays the same when another extension shadows it."""
    return item.qualified_name.partition(":")[2] or item.name


def _server(record: Record) -> Json:
    state = record.status.state
    status = "connected" if state is State.ACTIVE else state.value
    return {"id": _label(record), "type": record.about.get("type"), "status": status}


def _tool(tool: Tool, owner: Record) -> Json:
    server = _label(owner) if _is_server(owner) else None
    return {"name": tool.original_name, "server": server, "inputSchema": tool.input_schema}


def _listing(items: Iterable[Json], clean: Callable[[str], str], *keys: str) -> list[Json]:
    listed = [_portable(item, clean) for item in items]
    return sorted(listed, key=lambda item: [item[key] or "" for key in keys])


def _portable(item: Json, clean: Callable[[str], str]) -> Json:
    """A copy with every string cleaned, and the keys of nested objects sorted."""

    def copy(value: Any) -> Any:
        if isinstance(value, str):
            return clean(value)
        if isinstance(value, Mapping):
            return {clean(key): copy(value[key]) for key in sorted(value)}
        return [copy(inner) for inner in value] if isinstance(value, list | tuple) else value

    return {key: copy(value) for key, value in item.items()}


def _cleaner(about: Mapping[str, Any], secrets: Secrets) -> Callable[[str], str]:
    """A function that masks secrets, and replaces this machine's folders with placeholders."""
    folders = {os.path.expanduser("~"): "~", os.getcwd(): "."}  # noqa: PTH109, PTH111
    if "data" in about:
        folders |= {about["root"]: "${PLUGIN_ROOT}", about["data"]: "${PLUGIN_DATA}"}
    paths = sorted((path for path in folders if Path(path).name), key=len, reverse=True)
    pattern = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, paths)) or '(?!)'})(?![\w-])")
    return lambda text: secrets.mask(pattern.sub(lambda match: folders[match[0]], text))
