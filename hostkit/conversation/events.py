"""Calling the conversation hooks: at its start and end, for each prompt, and for each reply."""

from contextvars import ContextVar
from typing import Any

from hostkit.conversation.core import Core
from hostkit.errors import ToolError
from hostkit.text import clip
from hostkit.tools.invisible import without_tags

# Characters that hooks may add to one prompt, between them.
MAX_ADDED = 10_000
MAX_CONTINUATIONS = 3

_being_started: ContextVar[Core | None] = ContextVar("being started", default=None)


async def begin(core: Core) -> None:
    """Get ready for a prompt or a call. The first one calls `conversation_started`.

    Other calls wait for those hooks, unless the hooks themselves made them.
    """
    await core.host.catch_up()
    if (core.state.started and not core.starting.locked()) or _being_started.get() is core:
        return
    async with core.starting:
        if not core.state.started:
            core.state.started, token = True, _being_started.set(core)
            try:
                await _notify(core, "conversation_started", object)
            finally:
                _being_started.reset(token)
    await core.host.catch_up()  # The user's extensions may have been replaced meanwhile.


async def before_prompt(core: Core, prompt: str) -> str:
    core.state.continuations = 0
    try:
        answers = await _notify(core, "before_prompt", str, (ToolError,), prompt=prompt)
    except ToolError as error:
        raise ToolError(core.access.secrets.mask(str(error)), error.kind) from None
    added = _within_budget(core, answers)
    return f"{prompt}\n\n{added}" if added else prompt


async def after_reply(core: Core, reply: str) -> str | None:
    reasons = _within_budget(core, await _notify(core, "after_reply", str, reply=reply))
    goes_on = bool(reasons) and core.state.continuations < MAX_CONTINUATIONS
    core.state.continuations = core.state.continuations + 1 if goes_on else 0
    return reasons if goes_on else None


async def end(core: Core) -> None:
    await core.host.catch_up()
    if not core.state.ended:
        core.state.ended = True
        await _notify(core, "conversation_ended", object)


async def _notify(
    core: Core, hook: str, answer: type, propagate: tuple[type[Exception], ...] = (), **given: Any
) -> list[Any]:
    """The hooks' answers, each of which must be of the type `answer`."""
    access = core.access
    if access.unobstructed() and not access.hooks.of(hook):
        return []
    with access.activity:
        await access.hooks.resumed()
        await access.wake_hooks()
        given["conversation"] = core.conversation
        answers: list[Any] = await access.hooks.notify(hook, given, answer, propagate)
        return answers


def _within_budget(core: Core, answers: list[str]) -> str:
    """The texts, masked. Short ones stay whole, and long ones share the room that is left."""
    texts = [without_tags(text).strip() for text in answers]
    texts = [core.access.secrets.mask(text, unmistakable_only=True) for text in texts if text]
    room = MAX_ADDED
    for done, at in enumerate(sorted(range(len(texts)), key=lambda at: len(texts[at]))):
        texts[at] = clip(texts[at], room // (len(texts) - done))
        room -= len(texts[at])
    return "\n\n".join(texts)
