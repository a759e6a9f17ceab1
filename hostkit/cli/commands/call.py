"""`call`."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any

import attrs
import click

from hostkit.cli import output
from hostkit.cli.arguments import parse_arguments
from hostkit.cli.asking import terminal_approver
from hostkit.cli.known import known
from hostkit.cli.options import json_option
from hostkit.cli.session import FAILED, Session, command
from hostkit.errors import ErrorKind
from hostkit.permissions.approvals import Approval, ApprovalRequest
from hostkit.permissions.decision import Action
from hostkit.tools.result import TextBlock, ToolResult

if TYPE_CHECKING:
    from hostkit.host import Host


@command
@click.argument("name", shell_complete=known("tools"))
@click.argument("arguments", nargs=-1)
@click.option("--yes", "-y", is_flag=True, help="Approve the call if it asks. A deny stands.")
@json_option
def call(session: Session, name: str, arguments: tuple[str, ...], yes: bool, as_json: bool) -> int:
    """Call the tool NAME.

    ARGUMENTS are key=value pairs, one JSON object, or - to read JSON from stdin.
    """
    given = parse_arguments(arguments)

    async def work(host: "Host") -> tuple[ToolResult, bool]:
        for problem in host.config.variables.diagnostics:
            output.note(problem.message)
        result = await _call(host, name, given, yes=yes, interactive=session.interactive)
        unasked = result.error is ErrorKind.DENIED and not (yes or session.interactive)
        return result, unasked and (await host.check(name, given)).action is Action.ASK

    result, wants_approval = session.run(work, startup="on_demand")
    if as_json:
        output.print_json(_as_json(result))
    elif not result.ok:
        output.note(result.text)
    else:
        if result.text:
            output.say(result.text.removesuffix("\n"))
        for block in result.content:
            if not isinstance(block, TextBlock) and not getattr(block, "text", None):
                output.note(f"[{block.type}: {getattr(block, 'uri', block.mime_type)}; see --json]")
    if wants_approval:
        output.note("There is no terminal to ask on. Add --yes to approve this one call.")
    return 0 if result.ok else FAILED


async def _call(host: "Host", name: str, given: Any, *, yes: bool, interactive: bool) -> ToolResult:
    """Call under a spinner, which gives way to a question."""
    doing = f"Calling {name}"

    def on_progress(done: float, total: float | None, message: str | None) -> None:
        nonlocal doing
        doing = f"Calling {name}: {f'{done / total:.0%}' if total else f'{done:g}'} {message or ''}"

    async def approver(request: ApprovalRequest) -> bool | Approval:
        await spinner.aclose()
        answer = await terminal_approver(request)
        await spinner.enter_async_context(output.waiting(lambda: doing))
        return answer

    async with AsyncExitStack() as spinner:
        await spinner.enter_async_context(output.waiting(lambda: doing))
        return await host.call(
            name,
            given,
            approved=yes,
            on_progress=on_progress,
            approver=approver if interactive else None,
        )


def _as_json(result: ToolResult) -> dict[str, Any]:
    return {
        "ok": result.ok,
        "error": result.error,
        "text": result.text,
        "structured": result.structured,
        "content": [{"type": block.type, **attrs.asdict(block)} for block in result.content],
    }
