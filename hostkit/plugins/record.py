"""The cached record of what a plugin offers, from which a lazy one is listed without its code."""

import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from attrs import Factory, evolve, frozen

from hostkit.catalog.cache import ListingCache
from hostkit.config.config import Config
from hostkit.errors import StorageError
from hostkit.lifecycle.extension import Contributions, Kind
from hostkit.plugins.code import SourceFiles
from hostkit.plugins.link import ScopeLink, variables_starting
from hostkit.plugins.registration import as_json, data_of, tool_from
from hostkit.plugins.settings import resolve_settings
from hostkit.runtime.digests import json_digest
from hostkit.runtime.stamps import Stamps, stamps
from hostkit.runtime.threads import in_thread
from hostkit.tools.command import Command
from hostkit.tools.skill import Skill
from hostkit.tools.walk import Json
from hostkit.version import __version__


@frozen(kw_only=True)
class PluginRecord:
    """It holds while its `files` and the plugin's settings still have these digests."""

    # The plugin's `config`, with its placeholders.
    defaults: dict[str, Any]
    files: list[str]
    files_digest: str = ""
    # The rest is empty if the plugin has not been activated.
    contributions: dict[str, Any] = Factory(dict)
    # The beginnings of the names of the variables that its `BaseSettings` class reads.
    variable_prefixes: list[str] = Factory(list)
    settings_digest: str = ""


class RecordCache:
    """One plugin's record, for the host or one user. `identity` says where its code comes from."""

    def __init__(self, id: str, identity: list[Any], config: Config) -> None:
        key = [__version__, sys.version, identity, str(config.base)]
        self._id = id
        self._config = config
        self._cache = ListingCache(config.folders.cache / "plugins", PluginRecord, id, key)

    def read(self) -> PluginRecord | None:
        """The record, unless it is absent or the plugin's files have changed."""
        record = self._cache.read()
        is_current = record and record.files_digest == json_digest(stamps(record.files))
        return record if is_current else None

    def contributions(self, record: PluginRecord) -> Contributions | None:
        """What the plugin offers, unless its settings have changed. Raises `ConfigError`."""
        if record.settings_digest == self._digest(record.defaults, record.variable_prefixes):
            with suppress(LookupError, TypeError):  # A real start repairs a damaged record.
                return _from_json(record.contributions)
        return None

    async def write(
        self,
        offered: Contributions,
        defaults: Mapping[str, Any],
        link: ScopeLink,
        sources: SourceFiles,
    ) -> str:
        """Record an activation, or return the reason why it cannot be listed from a record."""
        if obstacle := _obstacle(offered):
            self._cache.clear()
            return obstacle
        record = PluginRecord(
            contributions=as_json(_to_json(offered)),
            defaults=as_json(defaults),
            files=sorted({*sources.files, *map(str, link.skill_folders.values())}),
            variable_prefixes=link.variable_prefixes,
            settings_digest=self._digest(as_json(defaults), link.variable_prefixes),
        )
        problem = await in_thread(partial(self._store, record, sources.imported_at), "record")
        link.on_late_registration = self._cache.clear
        if link.has_registered_late:
            self._cache.clear()
            return "it goes on registering after its activation."
        return problem

    async def write_defaults(self, defaults: Mapping[str, Any], sources: SourceFiles) -> None:
        """Record enough to tell, without its code, whether its settings let it start."""
        record = PluginRecord(defaults=as_json(defaults), files=sources.files)
        await in_thread(partial(self._store, record, sources.imported_at), "record")

    def _store(self, record: PluginRecord, imported_at: int | None) -> str:
        """Returns the reason if it is not stored."""
        found = stamps(record.files)
        if imported_at and _last_edit(found) > imported_at:
            return "its code was edited after this process had imported it."
        try:
            if (record := evolve(record, files_digest=json_digest(found))) != self._cache.read():
                self._cache.write(record, self._config.secrets.mask)
        except StorageError as error:
            return f"its record cannot be cached: {error}"
        return ""

    def _digest(self, defaults: Json, prefixes: list[str]) -> str:
        settings = resolve_settings(self._id, defaults, self._config)
        variables = sorted(variables_starting(prefixes, self._config).items())
        return json_digest([as_json(settings), variables])


def _obstacle(contributions: Contributions) -> str:
    if contributions.has_hooks:
        return "it has hooks."
    if contributions.has_services:
        return "it provides a service."
    if any(Kind.of(id) is Kind.MCP for id in contributions.children):
        return "it brings an MCP server."
    return ""


def _to_json(listed: Contributions) -> Json:
    return {
        "tools": [data_of(one) for one in listed.tools],
        "skills": [data_of(one) for one in listed.skills],
        "commands": [data_of(one) for one in listed.commands],
        "instructions": listed.instructions,
        "requires": listed.requires,
        "about": listed.about,
        "children": {id: _to_json(child) for id, child in listed.children.items()},
    }


def _from_json(data: Json) -> Contributions:
    children = {id: _from_json(child) for id, child in data["children"].items()}
    return Contributions(
        # The lifecycle gives an idle plugin's tools a handler of its own.
        tools=tuple(tool_from(one, dict) for one in data["tools"]),
        skills=tuple(map(_skill_from, data["skills"])),
        commands=tuple(Command(**one) for one in data["commands"]),
        instructions=tuple(data["instructions"]),
        requires=tuple(data["requires"]),
        about=data["about"] | {"children": {id: one.about for id, one in children.items()}},
        children=children,
    )


def _skill_from(data: Mapping[str, Any]) -> Skill:
    kinds: Json = {"path": Path, "boundary": Path, "allowed_tools": tuple}
    return Skill(**{key: kinds[key](one) if key in kinds else one for key, one in data.items()})


def _last_edit(found: Stamps) -> int:
    """When the code was last changed. A time in the future comes from another machine's clock."""
    now = time.time_ns()
    times = (at for path, (at, _) in found.items() if path.endswith(".py"))
    return max((at for at in times if at <= now), default=0)
