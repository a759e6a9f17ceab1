"""The rules for `mcp.json` in Agent Plugins 1.0.0 (sections 7.2 and 9.2)."""

import ipaddress
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from hostkit.config.placeholders import references
from hostkit.config.servers import ServerSettings
from hostkit.errors import Level
from hostkit.mcp.settings import HEADER_NAME, web_address
from hostkit.packages import documents
from hostkit.runtime.safe_reading import Refused, resolve_inside
from hostkit.skills.findings import Findings, quote

MAX_SERVERS = 200
TOO_MANY_SERVERS = f"mcpServers: has more than {MAX_SERVERS} entries. Split the package."
RESERVED = ("PLUGIN_ROOT", "PLUGIN_DATA")
_REMOTE: dict[str, type] = {"url": str, "headers": dict}
# The fields of each type of server. The first is required.
_FIELDS: dict[str, dict[str, type]] = {
    "stdio": {"command": str, "args": list, "env": dict, "cwd": str},
    "streamable-http": _REMOTE,
    "sse": _REMOTE,
}
_PLACEHOLDER = re.compile(r"\$\{(PLUGIN_ROOT|PLUGIN_DATA)\}")
_CWD = re.compile(r"\./|\$\{PLUGIN_(ROOT|DATA)\}(/|\Z)")
_BARE_COMMAND = re.compile(r"(?!\.\.?\Z)[^\s/\\:\0]+")
_URL = re.compile(r"https?://[^\s\\\0-\x1f\x7f]+", re.IGNORECASE)
_HEADER_VALUE = re.compile(r"(?![ \t])[\t -~\x80-\xff]*(?<![ \t])")


def read_servers(root: Path, findings: Findings) -> dict[str, ServerSettings]:
    """The valid servers, as written. A bad entry is skipped, and a bad file loads none."""
    file = root / "mcp.json"
    if not os.path.lexists(file):
        return {}
    document: dict[str, Any] = {}
    try:
        document = documents.read_object(file, root, findings)
        fatal = list(_file_problems(document))
    except Refused as error:
        fatal = [str(error)]
    for problem in fatal:
        findings.add(Level.ERROR, file, f"{problem} No server of this package is loaded.")
    # The entries of a bad file are checked too, so that one run reports every problem.
    entries = document.get("mcpServers")
    servers = {}
    for name, entry in islice(entries.items(), MAX_SERVERS) if isinstance(entries, dict) else ():
        problems = list(_entry_problems(entry, root))
        for problem in problems:
            findings.add(Level.ERROR, file, f"server {quote(name)}: {problem} It is skipped.")
        if not problems:
            servers[name] = ServerSettings(**entry)
            for note in _notes(servers[name], root):
                findings.add(Level.WARNING, file, f"server {quote(name)}: {note}")
    return {} if fatal else servers


def expand(text: str, root: Path, data: Path) -> str:
    """Replace `${PLUGIN_ROOT}` and `${PLUGIN_DATA}`, in one pass. Other placeholders stay."""
    return _PLACEHOLDER.sub(lambda match: str(root if match[1] == "PLUGIN_ROOT" else data), text)


def working_folder(cwd: str, root: Path, data: Path) -> Path:
    """The folder that `cwd` names. Raises `Refused` if it leaves the one that it starts in."""
    path = root / expand(cwd, root, data)
    if cwd.startswith("${PLUGIN_DATA}"):
        return resolve_inside(path, data, "PLUGIN_DATA")
    return resolve_inside(path, root)


def url_problems(url: str) -> Iterator[str]:
    """What a package's URL may not be. No message shows the URL, which may hold a credential."""
    parts = web_address(url) if _URL.fullmatch(url) else None
    if parts is None:
        yield "url: is not an absolute HTTP or HTTPS URL. Write it as https://host/path."
        return
    if "@" in parts.netloc:
        yield "url: holds a user name or password. Remove it: credentials are the user's to give."
    if "#" in url:
        yield "url: has a fragment. Remove the # and what follows it."
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        yield "url: uses http for a host that is not loopback. Use https."


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _file_problems(document: Mapping[str, Any]) -> Iterator[str]:
    yield from documents.schema_problems(document, "mcp")
    yield from documents.unknown_fields(document, ["$schema", "mcpServers"])
    if not isinstance(document.get("mcpServers"), dict):
        yield "mcpServers: is missing or not an object. Key it by server name."
    elif len(document["mcpServers"]) > MAX_SERVERS:
        yield TOO_MANY_SERVERS


def _entry_problems(entry: Any, root: Path) -> Iterator[str]:
    if not isinstance(entry, dict):
        yield 'is not an object. Write it as {"type": "stdio", "command": "..."}.'
        return
    kind = entry.get("type")
    if not isinstance(kind, str) or kind not in _FIELDS:
        found = "is missing" if kind is None else f"{quote(kind)} is not known"
        yield f'type: {found}. Set it to "stdio", "streamable-http" or "sse".'
        kind = "streamable-http" if "url" in entry else "stdio"
    types = _FIELDS[kind]
    yield from documents.unknown_fields(entry, ["type", *types])
    if (needed := next(iter(types))) not in entry:
        yield f'{needed}: is missing. Add it, as type "{kind}" needs one.'
    yield from documents.type_problems(entry, types)
    usable = {key: entry[key] for key in types if isinstance(entry.get(key), types[key])}
    if "command" in usable:
        yield from _command_problems(usable["command"], root)
    if "cwd" in usable:
        yield from _cwd_problems(usable["cwd"], root)
    if "url" in usable:
        yield from url_problems(usable["url"])
    yield from _header_problems(usable.get("headers", {}))
    for name in RESERVED:
        if name in usable.get("env", ()):
            yield f"env.{name}: is reserved. Remove it: the host sets it."


def _command_problems(command: str, root: Path) -> Iterator[str]:
    if _BARE_COMMAND.fullmatch(command):
        return
    try:
        # A space is part of a bundled file's name only if that file is there.
        bundled = command.startswith("./") and resolve_inside(root / command, root)
        if not bundled or (command.split() != [command] and not os.path.lexists(bundled)):
            raise Refused(
                "is not one bare program name or one path that starts with ./. "
                "Put arguments in `args`, and write a bundled program as ./bin/name."
            )
    except Refused as error:
        yield f"command: {quote(command)} {error}"


def _cwd_problems(cwd: str, root: Path) -> Iterator[str]:
    try:
        if not _CWD.match(cwd):
            raise Refused(
                "has no allowed form. Start it with ./, ${PLUGIN_ROOT} or ${PLUGIN_DATA}."
            )
        # The real data folder is the host's, and is checked again at launch.
        working_folder(cwd, root, Path(root.anchor, "no-such-folder", "plugin-data"))
    except Refused as error:
        yield f"cwd: {quote(cwd)} {error}"


def _header_problems(headers: Mapping[str, object]) -> Iterator[str]:
    """The specification's rules for headers, which are stricter than those for a user's config."""
    seen = set()
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            yield f"headers: {quote(name)} is no valid name. Use letters, digits and hyphens."
        elif isinstance(value, str) and not _HEADER_VALUE.fullmatch(value):
            yield f"headers.{name}: is no valid value. Use printable ASCII, with no outer spaces."
        if name.lower() in seen:
            yield f"headers: {quote(name)} appears twice, in different case. Keep one."
        seen.add(name.lower())


def _notes(server: ServerSettings, root: Path) -> Iterator[str]:
    """Warnings for settings that are valid, but will not do what their author probably meant."""
    for key in ("command", "args", "env", "cwd", "url", "headers"):
        expanded = RESERVED if key in ("args", "env", "cwd") else ()
        if names := sorted({name for name, _ in references(getattr(server, key))} - {*expanded}):
            yield (
                f"{key}: the placeholder for {', '.join(names)} stays literal. Only PLUGIN_ROOT "
                "and PLUGIN_DATA are expanded, in args, env and cwd. Users give credentials in "
                "their own config, under [packages.<name>.mcp.<server>]."
            )
    command = server.command or ""
    endings = ("", ".exe", ".cmd", ".bat") if os.name == "nt" else ("",)
    files = (root / (command + ending) for ending in endings)
    if command.startswith("./") and not any(os.access(file, os.X_OK) for file in files):
        yield f"command: {quote(command)} is missing or not executable. Add it, with chmod +x."
