"""Starting a command: from `/name arguments` to the text that is sent to the model."""

import inspect
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from attrs import evolve

from hostkit.catalog.catalog import Offer
from hostkit.conversation import events
from hostkit.conversation.core import Core
from hostkit.conversation.skills import LOAD_SKILL, admit
from hostkit.errors import ErrorKind, ToolError
from hostkit.lifecycle.scope import Scope
from hostkit.pipeline.access import Access
from hostkit.pipeline.execution import failure
from hostkit.runtime.deadlines import Deadline
from hostkit.text import clip, suggest, visible
from hostkit.tools.command import Command, takes_conversation
from hostkit.tools.invisible import without_tags
from hostkit.tools.result import ToolResult
from hostkit.tools.skill import Skill

_TYPED = re.compile(r"/(\S+)\s*(.*)", re.DOTALL)


def typed_command(text: str, access: Access) -> tuple[str, str] | None:
    """The name and arguments, if the text starts with the name of a command."""
    match = _TYPED.fullmatch(text)
    return (match[1], match[2].rstrip()) if match and access.view.command(match[1]) else None


async def start_command(
    core: Core, name: str, arguments: str, options: Mapping[str, Any]
) -> str | ToolResult:
    """A command's text or, for a skill, the result of loading it. Raises `ToolError`."""
    await events.begin(core)
    access = core.access
    with access.activity:
        offer = await _find(name, access)
        if not isinstance(item := offer.item, Skill):
            return await _expand(item, offer.owner, arguments, access, core.conversation)  # type: ignore[arg-type]
    admit(core, item)
    load = evolve(LOAD_SKILL, handler=partial(LOAD_SKILL.handler, core, arguments=arguments))
    # Rules and hooks get the name that the skill is listed under, as they do from a model.
    listed = access.view.skill(item.qualified_name) or item
    request = core.host.caller(core.state).request(load, {"name": listed.name}, options)
    result = await core.host.pipeline.call(request)
    if result.error:
        raise ToolError(result.text, result.error)
    return result


async def _find(name: str, access: Access) -> Offer[Command | Skill]:
    """Start the command's extension if that is idle. Raises `ToolError`."""
    offer = access.view.command(name)
    if offer and isinstance(offer.item, Command) and offer.owner.wake:
        await offer.owner.wake()
        offer = access.view.command(name)
    if offer is None:
        shown = visible(clip(access.secrets.mask(name), 100))
        hint = suggest(shown, (command.name for command in access.view.commands()))
        raise ToolError(f'There is no command "{shown}".{hint}', ErrorKind.UNKNOWN_TOOL)
    return offer


async def _expand(
    command: Command, scope: Scope, arguments: str, access: Access, conversation: object
) -> str:
    """Run a command under a call's deadline, and mask its text. Raises `ToolError`."""
    extra = {"conversation": conversation} if takes_conversation(command.expand) else {}
    what, work = f"/{command.name}", partial(command.expand, arguments, **extra)
    deadline = Deadline(scope.deadlines, access.config.settings.timeouts.call, scope)

    async def run() -> object:
        is_async = inspect.iscoroutinefunction(command.expand)
        text = work() if is_async else await scope.lane(what).run(work, what, deadline)
        return await text if inspect.iscoroutine(text) else text

    try:
        text = await deadline.run(run(), what, scope.blame)
        if not isinstance(text, str):
            raise ToolError(f"{what} returned {type(text).__name__}, and a command returns text.")
    except Exception as error:
        result = failure(what, command.source, error, access.secrets)
        raise ToolError(
            access.secrets.mask(without_tags(result.text)), result.error or ErrorKind.FAILED
        ) from None
    return access.secrets.mask(without_tags(text), unmistakable_only=True)
