"""Reading the MCP config files of Claude Code, Claude Desktop, Cursor, VS Code and their kin."""

import glob
import json
import os
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from attrs import Factory, fields_dict, frozen

from hostkit.config.servers import OAuthSettings, ServerSettings
from hostkit.config.structure import structure
from hostkit.errors import ConfigError
from hostkit.text import clip, suggest

MAX_COMMENTED_CHARACTERS = 200_000

_WRAPPERS = (("mcpServers",), ("servers",), ("mcp", "servers"))
_NOT_SERVERS = ("$schema", "inputs")
_SPELLINGS = {
    **dict.fromkeys(("serverUrl", "httpUrl"), "url"),
    **dict.fromkeys(("transport", "transportType"), "type"),
    "http_headers": "headers",
}
_TYPES = {"streamablehttp": "http", "local": "stdio"}
_INCLUDES = re.compile(r"(?i)((included?|enabled|allowed)[-_]?)?tools")
_EXCLUDES = re.compile(r"(?i)(excluded?|disabled|disallowed|blocked|denied)[-_]?tools")
# `timeout` is in seconds for some clients and milliseconds for others; trust is the user's to give.
_OWN_KEYS = fields_dict(ServerSettings).keys() - {"timeout", "trusted"}
_FOREIGN = re.compile(r"\$\$\{|\$\{(?:(env(?=:\w+(?::-|\}))|input):([^{}]+)|(\w+|/))\}")
_UNFILLED = re.compile(r"(?<!\$)\$\{\w+[:.][A-Za-z_][^{}]*\}")


@frozen
class Entry:
    """One server in the keys of `[mcp.<name>]`, with its placeholders in our spelling."""

    table: dict[str, Any]
    env_file: str | None = None
    notes: list[str] = Factory(list)


def read_entries(text: str) -> dict[str, Any]:
    """A file's raw entries by server name. Raises `ConfigError`, to follow the file's name."""
    data = _parse(text) if text.strip() else {}
    if not isinstance(data, dict):
        raise ConfigError("must hold a JSON object.")
    wrapped = [found for keys in _WRAPPERS if (found := _dig(data, keys)) is not None]
    if not wrapped:
        return {name: entry for name, entry in data.items() if name not in _NOT_SERVERS}
    if not all(isinstance(servers, dict) for servers in wrapped):
        raise ConfigError("must hold its servers in an object, by name.")
    return {name: entry for servers in reversed(wrapped) for name, entry in servers.items()}


def translate(raw: object, workspace: str | None = None) -> Entry:
    """Put an entry in our terms, reading no variable and no file. Raises `ConfigError`."""
    if not isinstance(raw, Mapping):
        raise ConfigError('it must be an object with a "command" or a "url".')
    given: dict[str, Any] = {_SPELLINGS.get(k) or k: v for k, v in raw.items() if v is not None}
    _split_command_line(given)
    _forward_variables(given)
    notes: list[str] = []

    def respell(text: str) -> str:
        text = _respell(text, workspace)
        notes.extend(
            f"{clip(found, 80)} is not supported, and stays as written."
            for found in _UNFILLED.findall(text)
        )
        return text

    given = _each_string(given, respell)
    env_file = _take(given, "envFile", str)
    if _take(given, "disabled", bool):
        given["enabled"] = False
    _restrict_tools(given)
    if isinstance(kind := given.get("type"), str):
        given["type"] = _TYPES.get(re.sub("[-_]", "", kind.lower()), kind.lower())
    for key in ("env", "headers"):
        if isinstance(values := given.get(key), dict):
            given[key] = {name: _text(value) for name, value in values.items() if value is not None}
    if isinstance(args := given.get("args"), list):
        given["args"] = [_text(arg) for arg in args]
    oauth = given.get("oauth", {})
    if not isinstance(oauth, dict) or oauth.keys() - fields_dict(OAuthSettings).keys():
        del given["oauth"]
        notes.append('"oauth" is in another client\'s form, and is ignored.')
    for key in sorted(given.keys() - _OWN_KEYS):
        del given[key]
        notes.append(f'"{key}" is ignored.{suggest(key, _OWN_KEYS)}')
    return Entry(given, env_file, notes)


def input_variable(id: str) -> str:
    """The variable that answers VS Code's `${input:id}`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", id, flags=re.ASCII).upper()
    return f"HOSTKIT_INPUT_{name}"


def _parse(text: str) -> Any:
    try:
        try:
            return json.loads(text)
        except ValueError as error:
            # The lenient parser is a thousand times slower, so it gets only what needs it.
            if len(text) > MAX_COMMENTED_CHARACTERS:
                raise ConfigError(
                    f"is not valid JSON ({error}). Comments and trailing commas are read only "
                    f"in files of up to {MAX_COMMENTED_CHARACTERS:,} characters."
                ) from None
        import json5

        return json5.loads(text)
    except ValueError as error:
        raise ConfigError(
            f"is not valid JSON: {str(error).replace('<string>:', 'line ')}."
        ) from None
    except RecursionError:
        raise ConfigError("is nested too deeply.") from None


def _dig(data: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _take(given: dict[str, Any], key: str, cls: Any) -> Any:
    return structure({key: given.pop(key)}, dict[str, cls])[key] if key in given else None


def _split_command_line(given: dict[str, Any]) -> None:
    """Cursor takes a whole line as the command. A path with a space in it stays whole."""
    line = given.get("command")
    if isinstance(line, str) and re.match(r"[a-z][\w.-]* ", line) and not given.get("args"):
        words = shlex.shlex(line, posix=True)
        words.whitespace_split, words.escape, words.commenters = True, "", ""
        with suppress(ValueError):
            given["command"], *given["args"] = words


def _forward_variables(given: dict[str, Any]) -> None:
    """Codex has keys that name variables, where the others have placeholders."""
    env = {name: f"${{{name}:-}}" for name in _take(given, "env_vars", list[str]) or ()}
    named = _take(given, "env_http_headers", dict[str, str]) or {}
    headers = {header: f"${{{name}:-}}" for header, name in named.items()}
    if token := _take(given, "bearer_token_env_var", str):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    for key, values in (("env", env), ("headers", headers)):
        if values:
            given[key] = values | (_take(given, key, dict[str, Any]) or {})


def _restrict_tools(given: dict[str, Any]) -> None:
    """Other clients list exact names, and `*` for all. One that cannot be read fails the entry."""
    for key in filter(_EXCLUDES.fullmatch, list(given)):
        if names := _take(given, key, list[str]):
            given["exclude"] = [*(_take(given, "exclude", list[str]) or ()), *map(_glob, names)]
    for key in filter(_INCLUDES.fullmatch, list(given)):
        if (names := _take(given, key, list[str])) is not None:
            if "include" in given:
                raise ConfigError(f'"{key}" is a second list of the tools to include. Keep one.')
            given["include"] = [_glob(name) for name in names]


def _glob(name: str) -> str:
    return "*".join(map(glob.escape, name.split("*")))


def _text(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value


def _each_string(value: Any, change: Callable[[str], str], depth: int = 3) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict) and depth:
        return {key: _each_string(inner, change, depth - 1) for key, inner in value.items()}
    if isinstance(value, list) and depth:
        return [_each_string(inner, change, depth - 1) for inner in value]
    return value


def _respell(text: str, workspace: str | None) -> str:
    known = {"userHome": os.path.expanduser("~"), "pathSeparator": os.sep, "/": os.sep}  # noqa: PTH111
    if workspace is not None:
        known |= dict.fromkeys(
            ("workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR"), workspace
        )
        known["workspaceFolderBasename"] = os.path.basename(workspace)  # noqa: PTH119

    def ours(match: re.Match[str]) -> str:
        kind, name, word = match.groups()
        if kind:
            return "${" + (name if kind == "env" else input_variable(name)) + "}"
        return re.sub(r"\$(?=[{<])", "$$", known[word]) if word in known else match[0]

    return _FOREIGN.sub(ours, text)
