"""The conversation hooks: its start and end, each prompt, and each reply."""

import asyncio
from contextvars import ContextVar
from typing import Any

from hostkit.conversation.state import ConversationState
from hostkit.errors import ToolError
from hostkit.pipeline.access import Access
from hostkit.text import clip
from hostkit.tools.invisible import without_tags

# Characters that hooks may add to one prompt, between them.
MAX_ADDED = 10_000
MAX_CONTINUATIONS = 3

_being_started: ContextVar[object] = ContextVar("being started", default=None)


class Events:
    """Tells plugins' hooks what happens in one conversation."""

    def __init__(self, conversation: object, state: ConversationState) -> None:
        self._conversation = conversation
        self._state = state
        self._starting = asyncio.Lock()

    @property
    def under_way(self) -> bool:
        return self._state.started and not self._starting.locked()

    async def start(self, access: Access) -> None:
        """Call `conversation_started`, once. Calls wait for that, unless the hooks made them."""
        if _being_started.get() is self:
            return
        async with self._starting:
            if not self._state.started:
                self._state.started, token = True, _being_started.set(self)
                try:
                    await self._notify(access, "conversation_started", object)
                finally:
                    _being_started.reset(token)

    async def before_prompt(self, access: Access, prompt: str) -> str:
        self._state.continuations = 0
        try:
            answers = await self._notify(access, "before_prompt", str, (ToolError,), prompt=prompt)
        except ToolError as error:
            raise ToolError(access.secrets.mask(str(error)), error.kind) from None
        added = _within_budget(answers, access)
        return f"{prompt}\n\n{added}" if added else prompt

    async def after_reply(self, access: Access, reply: str) -> str | None:
        state = self._state
        reasons = _within_budget(
            await self._notify(access, "after_reply", str, reply=reply), access
        )
        goes_on = bool(reasons) and state.continuations < MAX_CONTINUATIONS
        state.continuations = state.continuations + 1 if goes_on else 0
        return reasons if goes_on else None

    async def end(self, access: Access) -> None:
        if not self._state.ended:
            self._state.ended = True
            await self._notify(access, "conversation_ended", object)

    async def _notify(
        self,
        access: Access,
        hook: str,
        answer: type,
        propagate: tuple[type[Exception], ...] = (),
        **arguments: Any,
    ) -> list[Any]:
        if access.unobstructed() and not access.hooks.of(hook):
            return []
        with access.activity:
            await access.hooks.resumed()
            await access.wake_hooks()
            arguments["conversation"] = self._conversation
            answers: list[Any] = await access.hooks.notify(hook, arguments, answer, propagate)
            return answers


def _within_budget(answers: list[str], access: Access) -> str:
    """The texts, masked. Short ones stay whole, and long ones share the room that is left."""
    texts = [without_tags(text).strip() for text in answers]
    texts = [access.secrets.mask(text, unmistakable_only=True) for text in texts if text]
    room = MAX_ADDED
    for done, at in enumerate(sorted(range(len(texts)), key=lambda at: len(texts[at]))):
        texts[at] = clip(texts[at], room // (len(texts) - done))
        room -= len(texts[at])
    return "\n\n".join(texts)
