"""The extension layer for Python AI-agent hosts.

Each name is imported when it is first used, so that a program pays only for what it touches.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from hostkit.version import __version__ as __version__

if TYPE_CHECKING:
    from hostkit.admin.admin import Admin as Admin
    from hostkit.admin.settings import Setting as Setting, Variable as Variable
    from hostkit.catalog.vetting import Verdict as Verdict
    from hostkit.config.config import Config as Config
    from hostkit.config.secrets import Secrets as Secrets
    from hostkit.config.settings import Style as Style
    from hostkit.conversation.conversation import Conversation as Conversation
    from hostkit.errors import (
        ApprovalPending as ApprovalPending,
        ConfigError as ConfigError,
        DefinitionError as DefinitionError,
        Diagnostic as Diagnostic,
        ErrorKind as ErrorKind,
        ExtensionError as ExtensionError,
        HostkitError as HostkitError,
        Level as Level,
        PackageError as PackageError,
        StorageError as StorageError,
        ToolError as ToolError,
        describe as describe,
    )
    from hostkit.host import Host as Host
    from hostkit.lifecycle.extension import Kind as Kind, State as State, Status as Status
    from hostkit.lifecycle.info import ExtensionInfo as ExtensionInfo
    from hostkit.packages.manager import InstalledPackage as InstalledPackage, Packages as Packages
    from hostkit.packages.marketplace import Marketplace as Marketplace
    from hostkit.packages.package import MarketplaceEntry as MarketplaceEntry, Package as Package
    from hostkit.packages.reader import read_package as read_package
    from hostkit.packages.staging import ChoiceNeeded as ChoiceNeeded
    from hostkit.packages.validation import Validation as Validation
    from hostkit.permissions.approvals import (
        Approval as Approval,
        ApprovalRequest as ApprovalRequest,
        StoredApproval as StoredApproval,
    )
    from hostkit.permissions.decision import Action as Action, Decision as Decision, Layer as Layer
    from hostkit.plugins.api import PluginApi as PluginApi
    from hostkit.runtime.markers import hookimpl as hookimpl, hookspec as hookspec
    from hostkit.runtime.storage import Folders as Folders, StoredFile as StoredFile
    from hostkit.sync import (
        SyncConversation as SyncConversation,
        SyncHost as SyncHost,
        SyncUser as SyncUser,
    )
    from hostkit.tools.call import ToolCall as ToolCall
    from hostkit.tools.command import Agent as Agent, Command as Command
    from hostkit.tools.context import ToolContext as ToolContext
    from hostkit.tools.elicitation import Elicitation as Elicitation
    from hostkit.tools.functions import tool as tool
    from hostkit.tools.result import (
        AudioBlock as AudioBlock,
        ImageBlock as ImageBlock,
        ResourceBlock as ResourceBlock,
        TextBlock as TextBlock,
        ToolResult as ToolResult,
    )
    from hostkit.tools.skill import Skill as Skill
    from hostkit.tools.tool import Tool as Tool
    from hostkit.users.user import User as User

_NAMES = {
    "admin.admin": ["Admin"],
    "admin.settings": ["Setting", "Variable"],
    "catalog.vetting": ["Verdict"],
    "config.config": ["Config"],
    "config.secrets": ["Secrets"],
    "lifecycle.info": ["ExtensionInfo"],
    "runtime.storage": ["Folders", "StoredFile"],
    "config.settings": ["Style"],
    "conversation.conversation": ["Conversation"],
    "errors": [
        "ApprovalPending",
        "ConfigError",
        "DefinitionError",
        "Diagnostic",
        "ErrorKind",
        "ExtensionError",
        "HostkitError",
        "Level",
        "PackageError",
        "StorageError",
        "ToolError",
        "describe",
    ],
    "runtime.markers": ["hookimpl", "hookspec"],
    "host": ["Host"],
    "lifecycle.extension": ["Kind", "State", "Status"],
    "packages.manager": ["InstalledPackage", "Packages"],
    "packages.staging": ["ChoiceNeeded"],
    "packages.marketplace": ["Marketplace"],
    "packages.validation": ["Validation"],
    "packages.package": ["MarketplaceEntry", "Package"],
    "packages.reader": ["read_package"],
    "permissions.approvals": ["Approval", "ApprovalRequest", "StoredApproval"],
    "permissions.decision": ["Action", "Decision", "Layer"],
    "plugins.api": ["PluginApi"],
    "sync": ["SyncConversation", "SyncHost", "SyncUser"],
    "tools.call": ["ToolCall"],
    "tools.command": ["Agent", "Command"],
    "tools.elicitation": ["Elicitation"],
    "tools.context": ["ToolContext"],
    "tools.functions": ["tool"],
    "tools.result": ["AudioBlock", "ImageBlock", "ResourceBlock", "TextBlock", "ToolResult"],
    "tools.skill": ["Skill"],
    "tools.tool": ["Tool"],
    "users.user": ["User"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'hostkit' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"hostkit.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
