"""The shape of `hostkit.toml`."""

from typing import Any, Literal

from attrs import field, frozen
from attrs.validators import ge, gt, optional

from hostkit.config.conversation import ConversationSettings
from hostkit.config.packages import PackageSettings
from hostkit.config.permissions import PermissionSettings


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
    memory_limit_mb: int | None = field(default=None, validator=optional(gt(0)))
    activate_timeout: float | None = field(default=None, validator=optional(gt(0)))
    config: dict[str, Any] = field(factory=dict, repr=False)


@frozen(kw_only=True)
class Timeouts:
    """The `[timeouts]` table, in seconds."""

    call: float = field(default=60, validator=gt(0))
    activate: float = field(default=20, validator=gt(0))
    hook: float = field(default=10, validator=gt(0))
    # With the time that a stubborn process takes to end, closing stays within 5 s.
    drain: float = field(default=2, validator=ge(0))
    destroy: float = field(default=10, validator=gt(0))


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

    max_active: int = field(default=100, validator=gt(0))
    idle_timeout: float = field(default=300, validator=gt(0))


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
