"""Each provider's shapes for tools, calls and results."""

from hostkit.conversation.formats.anthropic import Anthropic
from hostkit.conversation.formats.base import Format
from hostkit.conversation.formats.gemini import Gemini
from hostkit.conversation.formats.mcp import Mcp
from hostkit.conversation.formats.openai import ChatCompletions, Responses

FORMATS: dict[str, Format] = {
    "anthropic": Anthropic(),
    "openai": ChatCompletions(),
    "openai-responses": Responses(),
    "gemini": Gemini(),
    "mcp": Mcp(),
}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise ValueError(f'There is no format "{name}". Use one of: {", ".join(FORMATS)}.')
    return FORMATS[name]
