"""The cached record of what a plugin offers, from which a lazy one is listed without its code."""

import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from attrs import frozen

from hostkit.catalog.cache import ListingCache
from hostkit.config.config import Config
from hostkit.errors import ConfigError, StorageError, UserNeeded
from hostkit.lifecycle.extension import Contributions, Kind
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

    contributions: dict[str, Any]
    # The plugin's `config`, with its placeholders.
    defaults: dict[str, Any]
    files: list[str]
    files_digest: str
    # The beginnings of the names of the variables that its `BaseSettings` class reads.
    variable_prefixes: list[str]
    settings_digest: str


class RecordCache:
    """The record of one plugin, whose `identity` says where its code comes from."""

    def __init__(self, id: str, identity: list[Any], config: Config) -> None:
        key = [__version__, sys.version, identity, str(config.base)]
        self._id = id
        self._mask = config.secrets.mask
        self._cache = ListingCache(config.folders.cache / "plugins", PluginRecord, id, key)
        self._known: PluginRecord | None = None

    def read(self, config: Config) -> tuple[Json, Contributions | None] | None:
        """The plugin's defaults and what it offers, unless the record is absent or has lapsed.

        What it offers is None if its settings need a user.
        """
        self._known = record = self._cache.read()
        # Whatever is wrong with the settings or the record, a real start reports or repairs it.
        with suppress(ConfigError, LookupError, TypeError):
            if record and record.files_digest == json_digest(stamps(record.files)):
                try:
                    settings = self._settings_digest(
                        record.defaults, record.variable_prefixes, config
                    )
                except UserNeeded:
                    return record.defaults, None
                if settings == record.settings_digest:
                    return record.defaults, _from_json(record.contributions)
        return None

    async def write(
        self,
        contributions: Contributions,
        defaults: Mapping[str, Any],
        link: ScopeLink,
        files: list[str],
        imported_at: int | None,
    ) -> str:
        """Record an activation, or return the reason why it cannot be listed from a record."""
        if obstacle := _obstacle(contributions):
            self._cache.clear()
            return obstacle
        files = sorted({*files, *map(str, link.skill_folders.values())})
        found = await in_thread(partial(stamps, files), "record")
        if imported_at and _last_edit(found) > imported_at:
            return "its code was edited after this process had imported it."
        defaults, prefixes = as_json(defaults), link.variable_prefixes
        record = PluginRecord(
            contributions=as_json(_to_json(contributions)),
            defaults=dict(defaults),
            files=files,
            files_digest=json_digest(found),
            variable_prefixes=prefixes,
            settings_digest=self._settings_digest(defaults, prefixes, link.config),
        )
        try:
            if record != self._known:
                write = partial(self._cache.write, record, link.config.secrets.mask)
                await in_thread(write, "record")
        except StorageError as error:
            return f"its record cannot be cached: {error}"
        link.on_late_registration = self._cache.clear
        if link.has_registered_late:
            self._cache.clear()
            return "it goes on registering after its activation."
        return ""

    async def write_defaults(
        self, defaults: Mapping[str, Any], files: list[str], imported_at: int | None
    ) -> None:
        """Record enough to tell, without its code, that a plugin runs only for users."""
        found = await in_thread(partial(stamps, files), "record")
        record = PluginRecord(
            contributions={},
            defaults=as_json(defaults),
            files=files,
            files_digest=json_digest(found),
            variable_prefixes=[],
            settings_digest="",
        )
        if not imported_at or _last_edit(found) <= imported_at:
            with suppress(StorageError):
                await in_thread(partial(self._cache.write, record, self._mask), "record")

    def _settings_digest(
        self, defaults: Mapping[str, Any], prefixes: list[str], config: Config
    ) -> str:
        variables = sorted(variables_starting(prefixes, config).items())
        return json_digest([as_json(resolve_settings(self._id, defaults, config)), variables])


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
