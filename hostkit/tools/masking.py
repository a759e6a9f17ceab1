"""Keeping secrets out of results."""

from functools import partial

from attrs import evolve

from hostkit.config.secrets import Secrets
from hostkit.tools.result import Block, ResourceBlock, TextBlock, ToolResult, to_json

_MARKS = ("annotations", "meta")


def mask_result(result: ToolResult, secrets: Secrets) -> ToolResult:
    """Mask every secret in an error, and in an answer those that cannot be a coincidence."""
    if result.error is None and not _leaks(result, secrets):
        return result
    return _masked(result, secrets)


def _leaks(result: ToolResult, secrets: Secrets) -> bool:
    for block in result.content:
        if type(block) is TextBlock and block.meta is None and block.annotations is None:
            if secrets.found_in(block.text):
                return True
        elif any(_has_secret(getattr(block, f), secrets) for f in _fields(block)):
            return True
    if result.meta is not None and _has_secret(result.meta, secrets):
        return True
    is_unsearched = not result.text_is_structured and result.structured is not None
    return is_unsearched and _has_secret(result.structured, secrets)


def _masked(result: ToolResult, secrets: Secrets) -> ToolResult:
    mask = partial(secrets.mask_data, unmistakable_only=result.ok)

    def masked(block: Block) -> Block:
        return evolve(block, **{field: mask(getattr(block, field)) for field in _fields(block)})

    content = tuple(map(masked, result.content))
    return evolve(
        result, content=content, structured=mask(result.structured), meta=mask(result.meta)
    )


def _fields(block: Block) -> tuple[str, ...]:
    """Those that may hold text."""
    if isinstance(block, ResourceBlock):
        return ("uri", "name", "text", *_MARKS)
    return ("text", *_MARKS) if isinstance(block, TextBlock) else _MARKS


def _has_secret(value: object, secrets: Secrets) -> bool:
    if value is None or not secrets.any_unmistakable:
        return False
    return secrets.found_in(value if isinstance(value, str) else to_json(value).decode())
