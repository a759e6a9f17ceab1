"""What a host gets from a server besides tools."""

from attrs import frozen

from hostkit.tools.result import Block


@frozen
class Resource:
    """Something to read. In a template, `uri` has `{variables}` to fill in."""

    uri: str
    name: str
    description: str | None = None
    mime_type: str | None = None


@frozen
class PromptArgument:
    """A value that a prompt takes."""

    name: str
    description: str | None = None
    required: bool = False


@frozen
class Prompt:
    """A prompt that a server can fill in."""

    name: str
    description: str | None = None
    arguments: tuple[PromptArgument, ...] = ()


@frozen
class PromptMessage:
    """One message of a filled-in prompt, from the `user` or the `assistant`."""

    role: str
    content: Block
