"""What every source hands to the lifecycle, and the states that it then goes through."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import Any, TypeVar

from attrs import field, frozen

from hostkit.config.config import Config
from hostkit.errors import ExtensionError, Level
from hostkit.text import suggest
from hostkit.tools.command import Agent, Command
from hostkit.tools.skill import Skill
from hostkit.tools.tool import Tool

T = TypeVar("T")

# The hooks that can keep a call or a description from passing. If one fails, nothing passes.
CHECKING_HOOKS = ("before_call", "classify_call", "after_call", "screen_text")


class Kind(StrEnum):
    """What sort of thing an extension is."""

    BUILTIN = "builtin"
    PLUGIN = "plugin"
    MCP = "mcp"
    SKILLS = "skills"
    PACKAGE = "package"

    @classmethod
    def of(cls, id: str) -> "Kind":
        """The kind of the extension that has this id."""
        kind, colon, _ = id.partition(":")
        return cls(kind) if colon or id == cls.BUILTIN else cls.PLUGIN


class Origin(IntEnum):
    """Who brought an extension. In a clash of names the earlier kind wins."""

    BUILTIN = 0
    CONFIG = 1
    PLUGIN = 2
    PACKAGE = 3


class State(StrEnum):
    """Where an extension stands."""

    ACTIVE = "active"
    STARTING = "starting"
    IDLE = "idle"
    FAILED = "failed"
    DISABLED = "disabled"
    STOPPED = "stopped"


@frozen
class Status:
    """A state, and why. `seconds` is how long the last start took."""

    state: State
    reason: str = ""
    seconds: float = field(default=0.0, eq=False, repr=False)


@frozen
class Prepared:
    """One version of an extension: its code and config, read and checked but not yet running."""

    # Is given the `Scope` in which to register things.
    activate: Callable[[Any], Awaitable[None]]
    requires: tuple[str, ...] = ()
    # Seconds for `activate`, or None if that limits its own time.
    timeout: float | None = None
    # Its resolved config. When this changes, a watcher reloads the extension.
    settings: Any = field(default=None, repr=False)
    about: Mapping[str, Any] = field(factory=dict)


@frozen(kw_only=True)
class Contributions:
    """What an extension registered, as it gave it. An idle extension is listed from this."""

    tools: tuple[Tool, ...] = ()
    skills: tuple[Skill, ...] = ()
    commands: tuple[Command, ...] = ()
    agents: tuple[Agent, ...] = ()
    instructions: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    about: Mapping[str, Any] = field(factory=dict)
    # What no list can stand in for.
    has_hooks: bool = False
    has_services: bool = False
    # Those of the skills folders and servers that it brought, by their ids.
    children: Mapping[str, "Contributions"] = field(factory=dict)


class Extension(ABC):
    """Built-in tools, a plugin, an MCP server, a skills folder or a package."""

    # Whether its descriptions are screened.
    screen = True
    # Whether it is known to have a `classify_call` hook. If so, calls are denied while it is
    # failed, unless it is `optional`.
    has_classifier = False
    optional = False

    def __init__(
        self, kind: Kind, name: str, origin: Origin, *, enabled: bool = True, required: bool = False
    ) -> None:
        self.kind = kind
        self.name = name
        self.id = id_of(kind, name)
        self.origin = origin
        self.enabled = enabled
        self.required = required
        # The reading of the config that asked for it. None if another extension brought it.
        self.made_from: Config | None = None
        # Its settings with their placeholders, as far as `prepare` has got in reading them.
        self.written: Mapping[str, Any] = {}

    @property
    def label(self) -> str:
        """How messages name it, such as `plugin "weather"` or `mcp "files"`."""
        return self.name if self.kind is Kind.BUILTIN else f'{self.kind} "{self.name}"'

    @abstractmethod
    async def prepare(self, config: Config) -> Prepared:
        """Read and check code and settings, and start nothing.

        `config` is the host's or one user's, so variables, secrets and folders must come from it.
        """

    def recall(self, config: Config) -> Contributions | None:
        """What it offered last time, if it should be listed as idle and start on first use."""
        return None

    async def remember(  # noqa: B027 (most extensions have nothing to keep)
        self, contributions: Contributions, config: Config, report: Callable[[Level, str], None]
    ) -> None:
        """Keep what a successful start registered, for `recall`."""

    def kept_for_rollback(self) -> AbstractAsyncContextManager[None]:
        """Surrounds its reload, to keep what it needs to run again if the new version fails."""
        return nullcontext()

    def paths(self) -> Iterable[Path]:
        """The files and folders that it is made from."""
        return ()


def id_of(kind: Kind, name: str) -> str:
    """An extension's id, such as `weather` for a plugin and `mcp:files` for a server."""
    return name if kind in (Kind.BUILTIN, Kind.PLUGIN) else f"{kind}:{name}"


def by_id(known: Mapping[str, T], id: str) -> T:
    """Look an extension up. Raises `ExtensionError`, which suggests the nearest id."""
    if id not in known:
        raise ExtensionError(f'there is no extension "{id}".{suggest(id, known)}')
    return known[id]
