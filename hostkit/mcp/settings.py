"""Reading and checking a server's settings, wherever they were written."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

from attrs import evolve

from hostkit.config.servers import OAuthSettings, ServerSettings
from hostkit.config.structure import structure
from hostkit.config.variables import Variables

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL_CHARACTER = re.compile(r"[\0-\x08\n-\x1f\x7f]")
_HOME = re.compile(r"\A(--?[\w.-]+=)?~(?=[/\\]|\Z)")
# To these commands, `~` is a folder on another machine.
_REMOTE_SHELLS = ("ssh", "wsl")


def read_settings(table: Mapping[str, Any], variables: Variables, key: str = "") -> ServerSettings:
    """Fill in a user's table, and expand `~` as a shell would have. Raises `ConfigError`."""
    settings = structure(variables.substitute(table, key), ServerSettings, key)
    if Path(settings.command or "").stem.lower() in _REMOTE_SHELLS:
        return settings
    env = {name: _with_home_folder(value) for name, value in settings.env.items()}
    return evolve(settings, args=list(map(_with_home_folder, settings.args)), env=env)


def settings_problems(settings: ServerSettings) -> Iterator[str]:
    """A sentence for each thing that is wrong. None quotes a value, which may be a secret."""
    if bool(settings.command) == bool(settings.url):
        yield 'it needs either a "command" or a "url".'
        return
    if settings.type and (settings.type == "stdio") != bool(settings.command):
        missing = "url" if settings.command else "command"
        yield f'"type" is "{settings.type}", which needs a "{missing}".'
    for key in ("timeout", "connect_timeout"):
        if (seconds := getattr(settings, key)) is not None and not seconds > 0:
            yield f'"{key}" must be more than 0 seconds.'
    if settings.url:
        if not web_address(settings.url):
            yield '"url" must be an http:// or https:// address.'
        yield from _header_problems(settings.headers)
        yield from _oauth_problems(settings.oauth)


def web_address(url: str) -> SplitResult | None:
    """The parts of an absolute HTTP or HTTPS address, or None for anything else."""
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    return parts if is_web else None


def _with_home_folder(text: str) -> str:
    """Expand a `~` that starts the text, or that follows `--option=`."""
    return _HOME.sub(lambda found: (found[1] or "") + os.path.expanduser("~"), text)  # noqa: PTH111


def _header_problems(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            yield f'"{name}" is not a valid name for a header.'
        elif _CONTROL_CHARACTER.search(value.strip()):
            yield f'the header "{name}" holds a line break or a control character.'


def _oauth_problems(oauth: OAuthSettings) -> Iterator[str]:
    if oauth.client_secret and not oauth.issuer:
        yield '"oauth.client_secret" needs "oauth.issuer", the only address that it is sent to.'
    if oauth.grant == "client_credentials" and not (oauth.client_id and oauth.client_secret):
        yield 'the client_credentials grant needs "oauth.client_id" and "oauth.client_secret".'
