"""An agent over this host's tools. Needs `pip install anthropic` and ANTHROPIC_API_KEY."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from anthropic import AsyncAnthropic
from files import Files

from hostkit import ApprovalRequest, Conversation, Host, ToolError

HERE = Path(__file__).parent
MAX_TURNS = 25


async def approve(request: ApprovalRequest) -> bool:
    question = f"Run {request.tool.name} with {request.arguments!r}? [y/N] "
    return (await asyncio.to_thread(input, question)).strip().lower() == "y"


async def main(task: str) -> str:
    tools = Files(HERE / "workspace").tools()
    host = Host(HERE / "hostkit.toml", tools=tools, approver=approve)
    async with host, AsyncAnthropic() as client:
        conversation = host.conversation()
        try:
            return await answer(client, conversation, task)
        except ToolError as refusal:  # A plugin refused the prompt, or its command failed.
            return str(refusal)
        finally:
            await conversation.close()


async def answer(client: AsyncAnthropic, conversation: Conversation, task: str) -> str:
    # This expands a /command, and lets plugins add to the prompt.
    messages: list[Any] = [{"role": "user", "content": await conversation.before_prompt(task)}]
    for _ in range(MAX_TURNS):
        menu: list[Any] = conversation.menu("anthropic")  # It grows as the model searches.
        reply = await client.messages.create(
            model=os.environ.get("ANTHROPIC_MODEL", "claude-sonnet-5-6"),
            max_tokens=8192,
            system=f"You are a careful assistant.\n\n{conversation.instructions()}",
            tools=menu,
            messages=messages,
        )
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason == "tool_use":
            messages += await conversation.run("anthropic", reply.content)
            continue
        text = "".join(block.text for block in reply.content if block.type == "text")
        # A plugin may check the answer, and give the model a reason to go on.
        if (reason := await conversation.after_reply(text)) is None:
            return text
        messages.append({"role": "user", "content": reason})
    return f"No answer after {MAX_TURNS} turns."


if __name__ == "__main__":
    print(asyncio.run(main(" ".join(sys.argv[1:]) or "What is on my to-do list?")))
