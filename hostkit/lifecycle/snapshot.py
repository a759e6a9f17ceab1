"""What a host holds in memory, as JSON that is the same on every machine."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from hostkit.catalog.view import View
from hostkit.config.secrets import Secrets
from hostkit.lifecycle.extension import Kind, State, by_id
from hostkit.lifecycle.record import Record
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

Json = dict[str, Any]


def take_snapshot(
    records: Mapping[str, Record], catalog: View, secrets: Secrets, id: str | None = None
) -> Json:
    """One extension with all that it brought; or, without an id, each one under `extensions`."""
    if id is None:
        extensions: Json = {}
        for top in (record for record in records.values() if record.parent is None):
            key = top.id.removesuffix(top.extension.name) + _label(top)
            while key in extensions:
                key += "+"  # Two folders of skills may differ only in their absolute paths.
            extensions[key] = take_snapshot(records, catalog, secrets, top.id)
        return {"extensions": dict(sorted(extensions.items()))}
    record = by_id(records, id)
    family = {name: one for name, one in records.items() if _descends(one, record)}
    skills = (
        _skill(skill, family[skill.source]) for skill in catalog.skills() if skill.source in family
    )
    tools = (_tool(tool, family[tool.source]) for tool in catalog.tools() if tool.source in family)
    clean = _cleaner(_about(record.parent or record), secrets)
    return {
        "plugin": _portable(_plugin(record), clean),
        "skills": _listing(skills, clean, "name", "path"),
        "mcpServers": _listing(map(_server, filter(_is_server, family.values())), clean, "id"),
        "tools": _listing(tools, clean, "server", "name"),
    }


def _descends(record: Record | None, ancestor: Record) -> bool:
    return record is not None and (record is ancestor or _descends(record.parent, ancestor))


def _about(record: Record) -> Mapping[str, Any]:
    return record.about


def _is_server(record: Record) -> bool:
    return record.extension.kind is Kind.MCP


def _label(record: Record) -> str:
    """Its own name, without its kind, its package's name or the way to its folder."""
    name = record.extension.name
    if record.parent and record.parent.extension.kind is Kind.PACKAGE:
        return name.removeprefix(f"{_label(record.parent)}_")
    return Path(name).name if Path(name).is_absolute() else name


def _plugin(record: Record) -> Json:
    about, state = _about(record), record.status.state
    version = about.get("version")
    plugin = {
        "name": about.get("name") or _label(record),
        "version": None if version is None else str(version),
        "spec": about.get("spec"),
    }
    return plugin if state is State.ACTIVE else plugin | {"status": state.value}


def _skill(skill: Skill, owner: Record) -> Json:
    root = _about(owner).get("root", skill.path.parent.parent)
    return {
        # A shadowed skill goes by its qualified name, which says more about the host than about it.
        "name": skill.original_name or skill.name,
        "description": skill.description,
        "path": skill.path.relative_to(root).as_posix(),
        "loaded": "metadata",
    }


def _server(record: Record) -> Json:
    state = record.status.state
    status = "connected" if state is State.ACTIVE else state.value
    return {"id": _label(record), "type": _about(record).get("type"), "status": status}


def _tool(tool: Tool, owner: Record) -> Json:
    server = _label(owner) if _is_server(owner) else None
    return {"name": tool.original_name, "server": server, "inputSchema": tool.input_schema}


def _listing(items: Iterable[Json], clean: Callable[[str], str], *keys: str) -> list[Json]:
    listed = [_portable(item, clean) for item in items]
    return sorted(listed, key=lambda item: [item[key] or "" for key in keys])


def _portable(item: Json, clean: Callable[[str], str]) -> Json:
    def copy(value: Any) -> Any:
        if isinstance(value, str):
            return clean(value)
        if isinstance(value, Mapping):
            return {clean(key): copy(value[key]) for key in sorted(value)}
        return [copy(inner) for inner in value] if isinstance(value, list | tuple) else value

    return {key: copy(value) for key, value in item.items()}


def _cleaner(about: Mapping[str, Any], secrets: Secrets) -> Callable[[str], str]:
    """Servers put their own folders into defaults and descriptions, so those go by name."""
    folders = {os.path.expanduser("~"): "~", os.getcwd(): "."}  # noqa: PTH109, PTH111
    if "data" in about:
        folders |= {about["root"]: "${PLUGIN_ROOT}", about["data"]: "${PLUGIN_DATA}"}
    paths = sorted((path for path in folders if Path(path).name), key=len, reverse=True)
    pattern = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, paths)) or '(?!)'})(?![\w-])")
    return lambda text: secrets.mask(pattern.sub(lambda match: folders[match[0]], text))
