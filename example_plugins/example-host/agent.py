"""An agent over this host's tools. Needs `pip install anthropic` and ANTHROPIC_API_KEY."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from anthropic import AsyncAnthropic
from files import Files

from hostkit import ApprovalRequest, Host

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
        messages: list[Any] = [{"role": "user", "content": task}]
        for _ in range(MAX_TURNS):
            menu: list[Any] = conversation.menu("anthropic")  # It grows as the model searches.
            reply = await client.messages.create(
                model=os.environ.get("ANTHROPIC_MODEL", "claude-sonnet-5-6"),
                max_tokens=8192,
                system=f"You are a careful assistant.\n\n{conversation.instructions()}",
                tools=menu,
                messages=messages,
            )
            if reply.stop_reason != "tool_use":
                return "".join(block.text for block in reply.content if block.type == "text")
            messages.append({"role": "assistant", "content": reply.content})
            messages += await conversation.run("anthropic", reply.content)
    return f"No answer after {MAX_TURNS} turns."


if __name__ == "__main__":
    print(asyncio.run(main(" ".join(sys.argv[1:]) or "What is on my to-do list?")))
