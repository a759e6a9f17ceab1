"""A server's prompts, as commands that a user types."""

import re
from collections.abc import Awaitable, Callable

from hostkit.errors import ErrorKind, ToolError
from hostkit.mcp.content import Prompt, PromptMessage
from hostkit.tools.command import Command
from hostkit.tools.result import ResourceBlock
from hostkit.tools.words import split_words

GetPrompt = Callable[[str, dict[str, str]], Awaitable[list[PromptMessage]]]


def command_name(prefix: str, prompt: Prompt) -> str:
    """The command's name, such as `mcp__github__review_pr`, as in Claude Code."""
    return prefix + re.sub(r"[^\w-]", "_", prompt.name)


def as_command(prefix: str, prompt: Prompt, get_prompt: GetPrompt) -> Command:
    """The typed words fill the prompt's arguments in order, and the last one takes the rest."""
    name = command_name(prefix, prompt)
    hint = " ".join(f"<{a.name}>" if a.required else f"[{a.name}]" for a in prompt.arguments)

    async def expand(typed: str) -> str:
        words = split_words(typed, at_most=len(prompt.arguments))
        given = {each.name: word for each, word in zip(prompt.arguments, words, strict=False)}
        if missing := [a.name for a in prompt.arguments if a.required and a.name not in given]:
            message = f"/{name} needs {', '.join(missing)}. Type /{name} {hint}"
            raise ToolError(message, ErrorKind.INVALID_ARGUMENTS)
        text = _as_text(await get_prompt(prompt.name, given))
        # A prompt that takes no arguments must not swallow what was typed after it.
        return text if prompt.arguments else f"{text}\n\n{typed.strip()}".strip()

    return Command(name=name, description=prompt.description or "", hint=hint, expand=expand)


def _as_text(messages: list[PromptMessage]) -> str:
    is_dialogue = any(message.role != "user" for message in messages)
    parts = []
    for message in messages:
        block = message.content
        if (text := getattr(block, "text", None)) is None:
            what = block.uri if isinstance(block, ResourceBlock) else f"An {block.type} block"
            text = f"[{what} is not included.]"
        parts.append(f"{message.role}: {text}" if is_dialogue else text)
    return "\n\n".join(parts)
