"""`call`."""

from typing import Any

import attrs
import click

from hostkit.cli import output
from hostkit.cli.arguments import parse_arguments
from hostkit.cli.asking import terminal_approver
from hostkit.cli.options import json_option
from hostkit.cli.session import FAILED, Session, command
from hostkit.host import Host
from hostkit.tools.result import TextBlock, ToolResult


@command
@click.argument("name")
@click.argument("arguments", nargs=-1)
@click.option("--yes", "-y", is_flag=True, help="Approve the call if it asks. A deny stands.")
@json_option
def call(session: Session, name: str, arguments: tuple[str, ...], yes: bool, as_json: bool) -> int:
    """Call the tool NAME.

    ARGUMENTS are key=value pairs, one JSON object, or - to read JSON from stdin.
    """
    given = parse_arguments(arguments)

    async def work(host: Host) -> ToolResult:
        for problem in host.config.variables.diagnostics:
            output.note(problem.message)
        return await host.call(name, given, approved=yes)

    approver = terminal_approver if session.interactive else None
    result = session.run(work, startup="on_demand", approver=approver)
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
    return 0 if result.ok else FAILED


def _as_json(result: ToolResult) -> dict[str, Any]:
    return {
        "ok": result.ok,
        "error": result.error,
        "text": result.text,
        "structured": result.structured,
        "content": [{"type": block.type, **attrs.asdict(block)} for block in result.content],
    }
