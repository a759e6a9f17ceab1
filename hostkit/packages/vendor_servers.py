"""The MCP servers of a package in another client's layout."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import astuple

from hostkit.config.placeholders import references
from hostkit.config.servers import ServerSettings
from hostkit.config.structure import structure
from hostkit.errors import ConfigError, Level
from hostkit.mcp.client_files import read_entries, translate
from hostkit.mcp.settings import settings_problems, web_address
from hostkit.packages.documents import as_list, read_inside
from hostkit.packages.servers import MAX_SERVERS, TOO_MANY_SERVERS, is_loopback, url_problems
from hostkit.runtime.safe_reading import Refused, resolve_inside
from hostkit.skills.findings import Findings, quote

CLIENT_PREFIXES = ("", "CLAUDE_", "CODEX_", "CURSOR_")
# A package says how to reach its server. Whether it is trusted or required is for the user.
_ALLOWED_KEYS = {"type", "command", "args", "env", "cwd", "url", "headers", "oauth"}
_ALLOWED_KEYS |= {"enabled", "include", "exclude", "timeout", "connect_timeout"}


def places(root: Path, data: Path, project: Path) -> dict[str, str]:
    """The variables that name folders, which a package in these layouts may use without a grant."""
    folders = {f"{prefix}PLUGIN_ROOT": root for prefix in CLIENT_PREFIXES}
    folders |= {f"{prefix}PLUGIN_DATA": data for prefix in CLIENT_PREFIXES}
    folders |= {"CLAUDE_PROJECT_DIR": project, "workspaceFolder": project}
    return {name: str(folder) for name, folder in folders.items()}


def read_servers(
    root: Path, manifest: Path, fields: Mapping[str, Any], findings: Findings
) -> dict[str, ServerSettings]:
    """The servers in `.mcp.json` or `mcp.json`, and those that the manifest holds or points to."""
    usual = [name for name in (".mcp.json", "mcp.json") if os.path.lexists(root / name)]
    sources = [*usual[:1], *as_list(fields.get("mcpServers"))]
    entries: dict[str, tuple[Path, Any]] = {}
    for source in filter(None, sources):
        file = root / source if isinstance(source, str) else manifest
        try:
            text = read_inside(file, root) if isinstance(source, str) else json.dumps(source)
            entries |= {name: (file, raw) for name, raw in read_entries(text).items()}
        except (Refused, ConfigError) as error:
            place = "" if isinstance(source, str) else "mcpServers: "
            findings.add(Level.ERROR, file, f"{place}{error} Its servers are skipped.")
    if len(usual) > 1 and all(file != root / usual[1] for file, _ in entries.values()):
        findings.add(Level.INFO, usual[1], f"is ignored, since {usual[0]} lists the servers.")
    if len(entries) > MAX_SERVERS:
        findings.add(Level.ERROR, manifest, TOO_MANY_SERVERS)
        return {}

    servers = {}
    for name, (file, raw) in entries.items():
        try:
            servers[name], notes = _server(raw, root)
        except (Refused, ConfigError) as error:
            findings.add(Level.ERROR, file, f"server {quote(name)}: {error} It is skipped.")
            continue
        for level, note in notes:
            findings.add(level, file, f"server {quote(name)}: {note}")
    return servers


def _server(raw: object, root: Path) -> tuple[ServerSettings, list[tuple[Level, str]]]:
    entry = translate(raw)
    table = {key: value for key, value in entry.table.items() if key in _ALLOWED_KEYS}
    oauth = table.get("oauth", {})
    table["oauth"] = {key: value for key, value in oauth.items() if _may_set_oauth(key, value)}
    server = structure(table, ServerSettings)
    if problems := list(_problems(server, root)):
        raise Refused(" ".join(problems))
    ignored = sorted(entry.table.keys() - _ALLOWED_KEYS) + ["envFile"] * bool(entry.env_file)
    ignored += [f"oauth.{key}" for key in oauth if key not in table["oauth"]]
    texts = [*entry.notes, *(f'"{key}" is ignored in a package.' for key in ignored)]
    notes = [(Level.WARNING, text) for text in texts]
    named = {name for name, _ in references(astuple(server))}
    if wanted := sorted(named - places(root, root, root).keys()):
        text = f"reads variables, and gets only those granted: grant = {json.dumps(wanted)}."
        notes.append((Level.INFO, text))
    return server, notes


def _may_set_oauth(key: str, value: object) -> bool:
    """A package may name its public OAuth client, but no secret and no remote redirect."""
    if key == "redirect_uri":
        address = web_address(str(value))
        return bool(address and is_loopback(address.hostname or ""))
    return key in ("client_id", "scopes") and not any(references(value))


def _problems(server: ServerSettings, root: Path) -> Iterator[str]:
    """The problems that show before variables are filled in. The rest is checked at launch."""
    if not any(references(server.url)):
        general = list(settings_problems(server))
        yield from general or (url_problems(server.url) if server.url else ())
    for key, written in (("command", server.command), ("cwd", server.cwd)):
        head, slash, rest = (written or "").partition("/")
        path = f".{slash}{rest}" if head.endswith("PLUGIN_ROOT}") else written or ""
        is_program = key == "command" and (not slash or Path(path).is_absolute())
        if not is_program and not any(references(path)):
            try:
                resolve_inside(root / path, root)
            except Refused as error:
                yield f"{key}: {quote(written)} {error}"
