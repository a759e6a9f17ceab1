"""Keeping secrets out of results."""

from attrs import evolve

from hostkit.config.secrets import Secrets
from hostkit.tools.result import Block, ResourceBlock, TextBlock, ToolResult, to_json


def mask_result(result: ToolResult, secrets: Secrets) -> ToolResult:
    """Mask every secret in an error, and in an answer those too long to be a coincidence."""
    if result.error is None and not (secrets.unmistakable and _leaks(result, secrets)):
        return result
    return _masked(result, secrets)


def _masked(result: ToolResult, secrets: Secrets) -> ToolResult:
    def mask(text: str | None) -> str | None:
        return text and secrets.mask(text, unmistakable_only=result.ok)

    def masked(block: Block) -> Block:
        fields = {key: mask(getattr(block, key)) for key in _TEXT_FIELDS.get(type(block), ())}
        return evolve(block, **fields)  # type: ignore[arg-type]

    structured = secrets.mask_data(result.structured, unmistakable_only=result.ok)
    return evolve(result, content=tuple(map(masked, result.content)), structured=structured)


_TEXT_FIELDS: dict[type, tuple[str, ...]] = {
    TextBlock: ("text",),
    ResourceBlock: ("uri", "name", "text"),
}


def _leaks(result: ToolResult, secrets: Secrets) -> bool:
    for block in result.content:
        for key in _TEXT_FIELDS.get(type(block), ()):
            if secrets.found_in(getattr(block, key) or ""):
                return True
    return result.structured is not None and secrets.found_in(to_json(result.structured).decode())
