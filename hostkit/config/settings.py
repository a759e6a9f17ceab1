"""The shape of `hostkit.toml`."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, Literal

from attrs import field, frozen


# `attrs.validators` has these two, but importing it builds a dozen classes at every start.
def _positive(_: object, key: Any, value: float | None) -> None:
    if value is not None and value <= 0:
        raise ValueError(f"'{key.name}' must be > 0: {value}")


def _at_least(least: int) -> Callable[[object, Any, float], None]:
    def check(_: object, key: Any, value: float) -> None:
        if value < least:
            raise ValueError(f"'{key.name}' must be >= {least}: {value}")

    return check


@frozen(kw_only=True)
class PluginSettings:
    """A `[plugins.<name>]` table."""

    enabled: bool = True
    # Unset, a plugin is needed only if it has a `classify_call` hook, and only once it has failed.
    required: bool | None = None
    # The plugin of which this table is one more instance.
    use: str | None = None
    per_user: bool = False
    screen: bool = True
    start: Literal["eager", "lazy"] = "eager"
    isolate: bool = False
    python: str | None = None
    memory_limit_mb: int | None = field(default=None, validator=_positive)
    activate_timeout: float | None = field(default=None, validator=_positive)
    config: dict[str, Any] = field(factory=dict, repr=False)


@frozen
class PackageServerSettings:
    """What the user adds to one of a package's MCP servers. These override the package's own."""

    enabled: bool = True
    env: dict[str, str] = field(factory=dict, repr=False)
    headers: dict[str, str] = field(factory=dict, repr=False)


@frozen
class PackageSettings:
    """A `[packages.<name>]` table. Without `path`, it adjusts the installed package."""

    path: str | None = None
    enabled: bool = True
    required: bool = False
    grant: list[str] = field(factory=list)
    mcp: dict[str, PackageServerSettings] = field(factory=dict)


@frozen
class PermissionSettings:
    """The `[permissions]` table, with each rule as written: a glob or a `{tool, when}` table."""

    allow: list[Any] = field(factory=list)
    ask: list[Any] = field(factory=list)
    deny: list[Any] = field(factory=list)
    default: Literal["allow", "ask", "deny"] | None = None
    guard: bool = True


class Style(StrEnum):
    """How a deferred tool gets from a search to the model."""

    REVEAL = "reveal"
    PROXY = "proxy"
    NATIVE = "native"


@frozen(kw_only=True)
class ConversationSettings:
    """The `[conversation]` table: what may go into a model's context, in characters."""

    style: Style = Style.REVEAL
    semantic: bool = False
    max_output: int = field(default=25_000, validator=_at_least(1_000))
    stored_output: int = field(default=20_000_000, validator=_at_least(0))
    sources_budget: int = field(default=2_000, validator=_at_least(0))
    skills_budget: int = field(default=16_000, validator=_at_least(0))
    instructions_budget: int = field(default=4_000, validator=_at_least(0))


@frozen(kw_only=True)
class Timeouts:
    """The `[timeouts]` table, in seconds."""

    call: float = field(default=60, validator=_positive)
    activate: float = field(default=20, validator=_positive)
    hook: float = field(default=10, validator=_positive)
    # With the time that a stubborn process takes to end, closing stays within 5 s.
    drain: float = field(default=2, validator=_at_least(0))
    destroy: float = field(default=10, validator=_positive)


@frozen(kw_only=True)
class ToolSettings:
    """The `[tools]` table: globs of tools' names. `resident` wins over `deferred`."""

    deferred: list[str] = field(factory=list)
    resident: list[str] = field(factory=list)
    untrusted: list[str] = field(factory=list)
    outbound: list[str] = field(factory=list)


@frozen(kw_only=True)
class UserSettings:
    """The `[users]` table: how many per-user extensions run at once, and for how long."""

    max_active: int = field(default=100, validator=_positive)
    idle_timeout: float = field(default=300, validator=_positive)


@frozen(kw_only=True)
class Settings:
    """The whole file. The tables of extensions keep their placeholders until they start."""

    env_files: list[str] | None = None
    skills: list[str] = field(factory=list)
    mcp_files: list[str] = field(factory=list)
    audit_file: str | None = None
    store: str | None = field(default=None, repr=False)
    # Whether spans hold a call's arguments and its result.
    trace_content: bool = False
    plugins: dict[str, PluginSettings] = field(factory=dict)
    packages: dict[str, PackageSettings] = field(factory=dict)
    mcp: dict[str, dict[str, Any]] = field(factory=dict, repr=False)
    permissions: PermissionSettings = field(factory=PermissionSettings)
    conversation: ConversationSettings = field(factory=ConversationSettings)
    tools: ToolSettings = field(factory=ToolSettings)
    timeouts: Timeouts = field(factory=Timeouts)
    users: UserSettings = field(factory=UserSettings)
