"""What hooks, commands, nested calls and waiting approvals cost, in a short chat and a long one."""

import json
from contextlib import suppress
from functools import partial

from hostkit import Approval, ApprovalPending, Host, SyncHost, ToolContext, hookimpl, tool
from tests.benchmarks.harness import compare
from tests.benchmarks.workload import ARGUMENTS, functions

PAY = [{"type": "tool_use", "id": "t1", "name": "pay", "input": {"amount": 5}}]
SHORT, LONG = "What is on my list for today?", "A line of a long pasted report.\n" * 30_000


class Shaper:
    name = "shaper"

    def activate(self, api):
        api.register_commands([self.review])

    async def review(self, arguments: str) -> str:
        return f"Review this: {arguments}"

    @hookimpl
    async def before_prompt(self, prompt):
        return "The user likes tea."

    @hookimpl
    async def after_reply(self, reply):
        return None


class Wrapper:
    name = "wrapper"

    def activate(self, api):
        pass

    @hookimpl
    async def around_call(self, proceed):
        return await proceed()


async def relay(ctx: ToolContext) -> str:
    return (await ctx.call("tool_0", ARGUMENTS)).text


@tool(destructive=True)
async def pay(amount: int) -> str:
    return f"Paid {amount}."


async def dump() -> str:
    return LONG


async def later(request):
    return Approval.LATER


async def pause_and_resume(host, state):
    chat = host.conversation(state=state)
    with suppress(ApprovalPending):
        await chat.run("anthropic", PAY)
    chat = host.conversation(state=json.loads(json.dumps(chat.state())))
    assert "Paid 5." in str(await chat.resume({chat.pending()[0].id: True}))


async def run(report):
    options = {"tools": [*functions(1), relay, pay, dump], "discover": False, "approver": later}
    async with (
        Host(**options) as bare,
        Host(plugins=[Shaper], **options) as shaped,
        Host(plugins=[Wrapper], **options) as wrapped,
    ):
        calls = {
            "no plugin": partial(bare.conversation().call, "tool_0", ARGUMENTS),
            "conversation hooks": partial(shaped.conversation().call, "tool_0", ARGUMENTS),
            "an around_call hook": partial(wrapped.conversation().call, "tool_0", ARGUMENTS),
            "through ctx.call": partial(bare.conversation().call, "relay"),
        }
        report.figures("A call in a conversation", await compare(calls, repeat=1000))

        with SyncHost(plugins=[Shaper], **options) as blocking:
            chats = {
                "no hook": bare.conversation(),
                "Host": shaped.conversation(),
                "User": (await shaped.for_user("ada")).conversation(),
                "SyncHost": blocking.conversation(),
            }
            for title, text in {"a line": SHORT, "1 MB": LONG, "a command": "/review it"}.items():
                prompts = {door: partial(chat.before_prompt, text) for door, chat in chats.items()}
                report.figures(f"before_prompt with {title}", await compare(prompts, repeat=200))

        full = bare.conversation()
        for _ in range(10):
            await full.call("dump")
        turns = {
            "a new chat": partial(pause_and_resume, bare, None),
            "a chat with 10 MB of stored output": partial(pause_and_resume, bare, full.state()),
        }
        report.figures("Pausing, saving, restoring and resuming", await compare(turns, repeat=3))
