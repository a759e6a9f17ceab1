"""Taking a client's request through the pipeline."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from attrs import evolve
from mcp_types import InputRequiredResult

from hostkit.bridges.server.asking import Asking, Context, Params, Question, declined
from hostkit.errors import ErrorKind, ToolError
from hostkit.host import Host
from hostkit.tools.result import TextBlock, ToolResult
from hostkit.tools.tool import Tool

Outcome = ToolResult | InputRequiredResult


class Calls:
    """The calls that clients have under way."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._asking = Asking()
        self._running: set[asyncio.Task[Outcome]] = set()

    async def run(
        self, context: Context, params: Params, tool: str | Tool, arguments: Mapping[str, Any]
    ) -> Outcome:
        """The call's result, or the question that the client must answer first."""
        # The SDK cancels a handler again at every await, which would break a tool's clean-up.
        # In a task of its own, a call is cancelled once.
        task = asyncio.create_task(self._call(context, params, tool, arguments))
        self._running.add(task)
        task.add_done_callback(self._running.remove)
        try:
            return await asyncio.shield(task)
        finally:
            task.cancel()

    async def _call(
        self, context: Context, params: Params, tool: str | Tool, arguments: Mapping[str, Any]
    ) -> Outcome:
        host = self._host
        if declined(params):
            found = tool if isinstance(tool, Tool) else host.catalog.tool(tool)
            if found is None:
                return ToolResult.failure(ErrorKind.DENIED, "The user declined the call.")
            tool = _disarmed(found)
        wants_progress = context.meta is not None and "progress_token" in context.meta
        try:
            request = host._caller().request(
                tool,
                arguments,
                context=context,
                on_progress=partial(_report, context) if wants_progress else None,
                approver=host.approver or self._asking.approver(context, params),
            )
            return await host.pipeline.call(request)
        except Question as question:
            return question.result


def _disarmed(tool: Tool) -> Tool:
    """A no goes through the pipeline to be audited, and stands even if nothing asks this time."""

    async def refuse(**_: object) -> None:
        raise ToolError(f"{tool.name} is denied: the user declined it.", ErrorKind.DENIED)

    return evolve(tool, handler=refuse)


async def _report(context: Context, done: float, total: float | None, message: str | None) -> None:
    # A value that the SDK cannot write would end a stdio connection.
    await context.session.report_progress(
        float(done), total and float(total), message and TextBlock(message).text
    )
