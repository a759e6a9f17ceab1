"""One call's way from a conversation into the pipeline."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from attrs import evolve

from hostkit.conversation import events
from hostkit.conversation.core import Core
from hostkit.conversation.discovery import SEARCH_TOOLS, unwrapped
from hostkit.conversation.formats.dialect import with_own_names
from hostkit.conversation.outputs import READ_OUTPUT
from hostkit.conversation.skills import LOAD_SKILL, READ_SKILL_FILE
from hostkit.errors import ErrorKind, ToolError
from hostkit.permissions.approvals import ApprovalRequest
from hostkit.permissions.asking import USER_APPROVED
from hostkit.pipeline.request import CallRequest, Outcome
from hostkit.tools.arguments import RawArguments
from hostkit.tools.result import ToolResult

# `call_tool` is not among them, as the call inside it is made in its place.
META_TOOLS = {tool.name: tool for tool in (SEARCH_TOOLS, LOAD_SKILL, READ_SKILL_FILE, READ_OUTPUT)}


class Waiting(NamedTuple):
    """A call that has not run, and can be resumed with its `ticket`."""

    ticket: str
    # None if it only waits for the calls before it.
    request: ApprovalRequest | None
    # Whether a person has said yes already.
    approved: bool


def waiting(outcome: Outcome | None) -> Waiting | None:
    """How to resume a call, if it was left pending."""
    if outcome is None or outcome.ticket is None:
        return None
    approved = outcome.decision is not None and outcome.decision.reason == USER_APPROVED
    return Waiting(outcome.ticket, outcome.question, approved)


async def call(
    core: Core, name: str, arguments: RawArguments, options: Mapping[str, Any]
) -> tuple[ToolResult, Outcome | None]:
    """Make a call. Returns its result, not yet capped, and the pipeline's outcome if it has one."""
    await events.begin(core)
    try:
        request = call_request(core, name, arguments, options)
    except ToolError as error:
        return ToolResult.failure(error.kind, str(error)), None
    outcome = await core.host.pipeline.run(request)
    result: ToolResult = outcome.result  # type: ignore[assignment]
    name = request.name
    if result.error is not ErrorKind.DENIED and request.caller.access.view.offer(name):
        core.state.touch(name)  # A tool that has been used counts as found, and joins the menu.
    return result, outcome


def call_request(
    core: Core, name: str, arguments: RawArguments, options: Mapping[str, Any]
) -> CallRequest:
    """The request for a tool or a meta tool. Raises `ToolError` for a malformed `call_tool`."""
    name, arguments = unwrapped(core, name, arguments)
    caller = core.host.caller(core.state)
    if offer := caller.access.view.offer(name):
        arguments = with_own_names(offer.item, arguments)
    elif (meta := META_TOOLS.get(name)) and name not in core.meta_tools:
        core.meta_tools[name] = evolve(meta, handler=partial(meta.handler, core))
    return caller.request(core.meta_tools.get(name, name), arguments, options)


def is_read_only(core: Core, name: str, arguments: RawArguments) -> bool:
    try:
        name, _ = unwrapped(core, name, arguments)
    except ToolError:
        return False
    tool = META_TOOLS.get(name) or core.view.tool(name)
    return tool is not None and tool.read_only
