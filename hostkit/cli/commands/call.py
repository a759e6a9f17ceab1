"""The command `call`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, TypeVar

import attrs
import click

from hostkit import Action, Elicitation, ErrorKind, TextBlock, ToolResult
from hostkit.cli import output
from hostkit.cli.arguments import parse_arguments
from hostkit.cli.asking import terminal_approver
from hostkit.cli.eliciting import terminal_elicit
from hostkit.cli.exit_codes import FAILED
from hostkit.cli.known import known
from hostkit.cli.options import json_option
from hostkit.cli.remarks import mention_env_problems
from hostkit.cli.session import Session, command

if TYPE_CHECKING:
    from hostkit import Host

T = TypeVar("T")


@command
@click.argument("name", shell_complete=known("tools"))
@click.argument("arguments", nargs=-1)
@click.option("--yes", "-y", is_flag=True, help="Approve the call if it asks. A deny stands.")
@json_option
def call(session: Session, name: str, arguments: tuple[str, ...], yes: bool, as_json: bool) -> int:
    """Call the tool NAME.

    ARGUMENTS are key=value pairs, one JSON object, or - to read JSON from stdin.
    """
    given, spinner = parse_arguments(arguments), _Spinner(name)
    approver = spinner.paused_for(terminal_approver) if session.interactive else None
    elicit = spinner.paused_for(terminal_elicit) if session.interactive else None

    async def work(host: "Host") -> tuple[ToolResult, bool]:
        mention_env_problems(host)
        # A server is not told that it may ask, so it can do without, or fail in its own words.
        if not session.interactive and (tool := host.tool(name)) and not tool.external:
            host.elicit = _leave_unanswered
        async with spinner:
            result = await host.call(
                name, given, approved=yes, on_progress=spinner.progress, approver=approver
            )
        unasked = result.error is ErrorKind.DENIED and not (yes or session.interactive)
        return result, unasked and (await host.check(name, given)).action is Action.ASK

    result, wants_approval = session.run(work, startup="on_demand", elicit=elicit)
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


async def _leave_unanswered(question: Elicitation) -> None:
    asked = f'"{question.server}" asks: {output.as_one_line(question.message)}'
    output.note(f"{asked}\nThere is no terminal to ask on, so it gets no answer.")


class _Spinner:
    """Shows a call's progress, and hides while a question is asked, one at a time."""

    def __init__(self, name: str) -> None:
        self._calling = self._doing = f"Calling {name}"
        self._turn = asyncio.Lock()
        self._shown = AsyncExitStack()

    async def __aenter__(self) -> None:
        await self._shown.enter_async_context(output.waiting(lambda: self._doing))

    async def __aexit__(self, *_: object) -> None:
        await self._shown.aclose()

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        amount = f"{done / total:.0%}" if total else f"{done:g}"
        self._doing = f"{self._calling}: {amount} {message or ''}"

    def paused_for(self, ask: Callable[[Any], Awaitable[T]]) -> Callable[[Any], Awaitable[T]]:
        async def asking(question: Any) -> T:
            async with self._turn:
                await self._shown.aclose()
                answer = await ask(question)
                await self.__aenter__()
                return answer

        return asking


def _is_shown(field: "attrs.Attribute[Any]", value: object) -> bool:
    return value is not None or field.name not in ("annotations", "meta")


def _as_json(result: ToolResult) -> dict[str, Any]:
    return {
        "ok": result.ok,
        "error": result.error,
        "text": result.text,
        "structured": result.structured,
        "content": [
            {"type": block.type, **attrs.asdict(block, filter=_is_shown)}
            for block in result.content
        ],
    }
