"""Reading the MCP config files of Claude Code, Claude Desktop, Codex, Cursor and VS Code."""

import glob
import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from attrs import Factory, fields_dict, frozen

from hostkit.config.placeholders import escape
from hostkit.config.servers import OAuthSettings, ServerSettings
from hostkit.config.structure import structure
from hostkit.errors import ConfigError
from hostkit.mcp.jsonc import STRAY_BACKSLASH, parse_jsonc
from hostkit.text import clip, suggest

_WRAPPERS = (("mcpServers",), ("servers",), ("mcp", "servers"), ("mcp_servers",))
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
_OWN_KEYS = fields_dict(ServerSettings).keys() - {"timeout", "trusted", "screen"}
_TIMEOUTS = {
    "startup_timeout_ms": ("connect_timeout", 0.001),
    "startup_timeout_sec": ("connect_timeout", 1),
    "tool_timeout_sec": ("timeout", 1),
}
# By key in lower case without underscores, since clients differ in both.
_OAUTH_KEYS = {key.replace("_", ""): key for key in fields_dict(OAuthSettings)} | {
    "authorizationserverissuer": "issuer",
    "callbackurl": "redirect_uri",
    "scope": "scopes",
}
# The address that each client registers for its port.
_CALLBACKS = {
    "callbackPort": "http://localhost:{}/callback",
    "callback_port": "http://127.0.0.1:{}/callback",
}
_MAY_HOLD_PATHS = ("command", "args", "cwd", "env", "envFile", "url", "headers")
# What is left of `C:\temp`, `.\node` or `tools\bin` once the escapes have been read.
_BROKEN_PATH = re.compile(r'(?:\A|[=;"])(?:[A-Za-z]:|\.\.?|~|%\w+%|\$\{[^{}]*+\})[\n\r\t]\w|[\b\f]')
_PERHAPS_BROKEN_PATH = re.compile(r"(?:[^\n\r\t]{0,200}\w[\n\r\t]){1,20}\w[\w.\\/-]*+")
_WORKSPACE_NAMES = ("workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR")
_FOREIGN = re.compile(r"\$\$\{|\$\{(?:(env(?=:\w+(?::-|\}))|input):([^{}]+)|(\w+|/))\}")
_UNFILLED = re.compile(r"(?<!\$)\$\{\w+[:.][A-Za-z_][^{}]*\}")


@frozen
class Entry:
    """One server in the keys of `[mcp.<name>]`, with its placeholders in our spelling."""

    table: dict[str, Any]
    env_file: str | None = None
    notes: list[str] = Factory(list)


def read_entries(text: str, *, toml: bool = False) -> dict[str, Any]:
    """A file's raw entries by server name. A `ConfigError`'s text follows the file's name."""
    data = _parse(text, toml)
    if not isinstance(data, dict):
        raise ConfigError("must hold a JSON object.")
    wrapped = [found for keys in _WRAPPERS if (found := _dig(data, keys)) is not None]
    if not wrapped and not toml:
        return {name: entry for name, entry in data.items() if name not in _NOT_SERVERS}
    if not all(isinstance(servers, dict) for servers in wrapped):
        raise ConfigError("must hold its servers in an object, by name.")
    return {name: entry for servers in reversed(wrapped) for name, entry in servers.items()}


def translate(raw: object, workspace: str | None = None) -> Entry:
    """Translate an entry into our keys, reading no variable and no file. Raises `ConfigError`."""
    if not isinstance(raw, Mapping):
        raise ConfigError('it must be an object with a "command" or a "url".')
    given: dict[str, Any] = {_SPELLINGS.get(k) or k: v for k, v in raw.items() if v is not None}
    notes = list(_check_backslashes(given))
    _split_command_line(given)
    _forward_variables(given, notes)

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
    _read_tool_map(given, notes)
    _restrict_tools(given)
    if isinstance(kind := given.get("type"), str):
        given["type"] = _TYPES.get(re.sub("[-_]", "", kind.lower()), kind.lower())
    for key in ("env", "headers"):
        if isinstance(values := given.get(key), dict):
            given[key] = {name: _text(value) for name, value in values.items() if value is not None}
    if isinstance(args := given.get("args"), list):
        given["args"] = [_text(arg) for arg in args]
    _translate_oauth(given, notes)
    timeouts = {
        ours: _take(given, theirs, float) * unit
        for theirs, (ours, unit) in _TIMEOUTS.items()
        if theirs in given
    }
    for key in sorted(given.keys() - _OWN_KEYS):
        del given[key]
        notes.append(f'"{key}" is ignored.{suggest(key, _OWN_KEYS)}')
    given |= timeouts
    return Entry(given, env_file, notes)


def input_variable(id: str) -> str:
    """The variable that answers VS Code's `${input:id}`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", id, flags=re.ASCII).upper()
    return f"HOSTKIT_INPUT_{name}"


def _parse(text: str, toml: bool) -> Any:
    try:
        return tomllib.loads(text) if toml else parse_jsonc(text)
    except json.JSONDecodeError as error:
        raise ConfigError(f"is not valid JSON: line {error.lineno}: {error.msg}.") from None
    except ValueError as error:
        raise ConfigError(f"is not valid {'TOML' if toml else 'JSON'}: {error}.") from None
    except RecursionError:
        raise ConfigError("is nested too deeply.") from None


def _dig(data: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _take(given: dict[str, Any], key: str, cls: Any) -> Any:
    """Remove a key and return its value as `cls`, or None if it is absent."""
    return structure({key: given.pop(key)}, dict[str, cls])[key] if key in given else None


def _split_command_line(given: dict[str, Any]) -> None:
    """Split a whole command line, as Cursor allows one. A path with a space in it stays whole."""
    line = given.get("command")
    if isinstance(line, str) and re.match(r"[a-z][\w.-]* ", line) and not given.get("args"):
        words = shlex.shlex(line, posix=True)
        words.whitespace_split, words.escape, words.commenters = True, "", ""
        with suppress(ValueError):
            given["command"], *given["args"] = words


def _check_backslashes(given: dict[str, Any]) -> Iterator[str]:
    """Refuse a Windows path that was typed with single backslashes, and warn of what may be one."""
    for key in filter(given.__contains__, _MAY_HOLD_PATHS):
        texts: list[str] = []
        _each_string(given[key], texts.append)
        advice = (
            f'"{key}" has a single backslash, which starts an escape. Write \\\\ or / in a path.'
        )
        if any(STRAY_BACKSLASH in text or _BROKEN_PATH.search(text) for text in texts):
            raise ConfigError(advice)
        if any(map(_PERHAPS_BROKEN_PATH.fullmatch, texts)):
            yield advice


def _forward_variables(given: dict[str, Any], notes: list[str]) -> None:
    """Turn Codex's keys that name variables, such as `env_vars`, into placeholders."""
    env = {}
    for each in _take(given, "env_vars", list[Any]) or ():
        match each:
            case {"name": str(name), "source": "remote"}:
                notes.append(f'"env_vars" takes {name} from a remote machine, so it is left unset.')
            case str(name) | {"name": str(name)}:
                env[name] = f"${{{name}:-}}"
            case _:
                raise ConfigError('"env_vars" must hold names, or objects with a "name".')
    named = _take(given, "env_http_headers", dict[str, str]) or {}
    headers = {header: f"${{{name}:-}}" for header, name in named.items()}
    if token := _take(given, "bearer_token_env_var", str):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    for key, values in (("env", env), ("headers", headers)):
        if values:
            given[key] = values | (_take(given, key, dict[str, Any]) or {})


def _translate_oauth(given: dict[str, Any], notes: list[str]) -> None:
    """Gather the `oauth` table. Cursor calls it `auth`, and Codex keeps `scopes` beside it."""
    written = {"scopes": given.pop("scopes")} if "scopes" in given else {}
    for key in ("auth", "oauth"):
        if isinstance(given.get(key), dict):
            written |= given.pop(key)
    if given.pop("oauth", None) is not None:
        notes.append('"oauth" is ignored, since it is not an object.')
    oauth: dict[str, Any] = {}
    for key, value in written.items():
        if key in _CALLBACKS:
            oauth.setdefault("redirect_uri", _CALLBACKS[key].format(value))
        elif ours := _OAUTH_KEYS.get(key.lower().replace("_", "")):
            oauth[ours] = value.split() if ours == "scopes" and isinstance(value, str) else value
        else:
            notes.append(f'"oauth.{key}" is ignored.')
    if oauth.get("client_secret") and not oauth.get("issuer"):
        del oauth["client_secret"]
        notes.append('the client secret is not sent until "oauth.issuer" says where to. Add that.')
    if oauth:
        given["oauth"] = oauth


def _read_tool_map(given: dict[str, Any], notes: list[str]) -> None:
    """Exclude the tools that Codex's `tools` table turns off. The others all stay on."""
    if not isinstance(given.get("tools"), dict):
        return
    for name, settings in given.pop("tools").items():
        keys = dict(settings) if isinstance(settings, dict) else {"enabled": settings}
        if _take(keys, "enabled", bool) is False or keys.get("approval_mode") == "deny":
            _exclude(given, [name])
        elif keys:
            ignored = ", ".join(f'"tools.{name}.{key}"' for key in keys)
            notes.append(f"{ignored} is ignored. The host's own config decides that.")


def _restrict_tools(given: dict[str, Any]) -> None:
    """Turn other clients' lists of tool names, where only `*` is special, into our globs."""
    for key in filter(_EXCLUDES.fullmatch, list(given)):
        if names := _take(given, key, list[str]):
            _exclude(given, names)
    for key in filter(_INCLUDES.fullmatch, list(given)):
        if (names := _take(given, key, list[str])) is not None:
            if "include" in given:
                raise ConfigError(f'"{key}" is a second list of the tools to include. Keep one.')
            given["include"] = [_glob(name) for name in names]


def _exclude(given: dict[str, Any], names: list[str]) -> None:
    given["exclude"] = [*(_take(given, "exclude", list[str]) or ()), *map(_glob, names)]


def _glob(name: str) -> str:
    return "*".join(map(glob.escape, name.split("*")))


def _text(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value


def _each_string(value: Any, change: Callable[[str], object], depth: int = 3) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict) and depth:
        return {key: _each_string(inner, change, depth - 1) for key, inner in value.items()}
    if isinstance(value, list) and depth:
        return [_each_string(inner, change, depth - 1) for inner in value]
    return value


def _respell(text: str, workspace: str | None) -> str:
    """Rewrite other clients' placeholders, such as `${env:NAME}` and `${workspaceFolder}`."""
    known = {"userHome": os.path.expanduser("~"), "pathSeparator": os.sep, "/": os.sep}  # noqa: PTH111
    if workspace is not None:
        known |= dict.fromkeys(_WORKSPACE_NAMES, workspace)
        known["workspaceFolderBasename"] = os.path.basename(workspace)  # noqa: PTH119

    def ours(match: re.Match[str]) -> str:
        kind, name, word = match.groups()
        if kind:
            return "${" + (name if kind == "env" else input_variable(name)) + "}"
        return escape(known[word]) if word in known else match[0]

    return _FOREIGN.sub(ours, text)
