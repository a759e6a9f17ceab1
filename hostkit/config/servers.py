"""An `[mcp.<name>]` table."""

from pathlib import PurePath
from typing import Literal

import attrs


@attrs.frozen
class OAuthSettings:
    """A server's `oauth` table. Most servers register a client by themselves, and need none."""

    grant: Literal["browser", "client_credentials"] = "browser"
    issuer: str | None = None
    client_id: str | None = None
    client_secret: str | None = attrs.field(default=None, repr=False)
    client_metadata_url: str | None = None
    scopes: list[str] | None = None
    redirect_uri: str | None = None


@attrs.frozen
class ServerSettings:
    """One MCP server: a `command` to start, or a `url` to reach. `type` forces a transport."""

    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str | None = None
    args: list[str] = attrs.Factory(list)
    env: dict[str, str] = attrs.field(factory=dict, repr=False)
    cwd: str | None = None
    url: str | None = attrs.field(default=None, repr=False)
    headers: dict[str, str] = attrs.field(factory=dict, repr=False)
    oauth: OAuthSettings = OAuthSettings()

    enabled: bool = True
    required: bool = False
    trusted: bool = False
    per_user: bool = False
    screen: bool = True
    start: Literal["eager", "lazy"] = "eager"
    timeout: float | None = None
    connect_timeout: float = 30
    include: list[str] | None = None
    exclude: list[str] = attrs.Factory(list)


def is_bare_name(command: str) -> bool:
    """Whether a command is looked up on the PATH, as `npx` is, and so is no relative path."""
    return PurePath(command).name == command
