"""Commands and agents: what extensions offer to the user and the application, not to a model."""

import inspect
from collections.abc import Awaitable, Callable

from attrs import field, frozen


@frozen(kw_only=True)
class Command:
    """Something that a user starts by typing `/name arguments`."""

    name: str
    description: str = ""
    # What to type after the name, such as "[issue] [priority]".
    hint: str = ""
    # From the text after the name to the prompt that is sent. It may raise `ToolError`.
    # If it has a parameter called `conversation`, it is given that too.
    # Applications use `Conversation.use_command`, which also starts skills and idle plugins.
    expand: Callable[..., str | Awaitable[str]] = field(default=str.strip, repr=False, eq=False)
    # The name to use if another command has this one: `<package or plugin>:<name>`.
    qualified_name: str = ""
    source: str = ""


def takes_conversation(expand: Callable[..., object]) -> bool:
    return "conversation" in inspect.signature(expand).parameters


@frozen(kw_only=True)
class Agent:
    """A package's description of a subagent. hostkit runs no agent, so this is only data."""

    name: str
    description: str = ""
    prompt: str = field(default="", repr=False)
    # The tools that it may use, as its file names them. None means all of them.
    tools: tuple[str, ...] | None = None
    model: str | None = None
    qualified_name: str = ""
    source: str = ""
