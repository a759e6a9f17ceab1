"""The shape of `hostkit.toml`."""

from typing import Any

from attrs import field, frozen
from attrs.validators import ge, gt, optional

from hostkit.config.conversation import ConversationSettings
from hostkit.config.packages import PackageSettings
from hostkit.config.permissions import PermissionSettings


@frozen(kw_only=True)
class PluginSettings:
    """A `[plugins.<name>]` table."""

    enabled: bool = True
    required: bool = False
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
    """The `[tools]` table: globs for what a menu holds from the start. `resident` wins."""

    deferred: list[str] = field(factory=list)
    resident: list[str] = field(factory=list)


@frozen(kw_only=True)
class Settings:
    """The whole file. The tables of extensions keep their placeholders until they start."""

    env_files: list[str] | None = None
    skills: list[str] = field(factory=list)
    mcp_files: list[str] = field(factory=list)
    audit_file: str | None = None
    plugins: dict[str, PluginSettings] = field(factory=dict)
    packages: dict[str, PackageSettings] = field(factory=dict)
    mcp: dict[str, dict[str, Any]] = field(factory=dict, repr=False)
    permissions: PermissionSettings = field(factory=PermissionSettings)
    conversation: ConversationSettings = field(factory=ConversationSettings)
    tools: ToolSettings = field(factory=ToolSettings)
    timeouts: Timeouts = field(factory=Timeouts)
