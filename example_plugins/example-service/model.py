"""A scripted stand-in for a model, which speaks Anthropic's message format and needs no key."""

import re
from typing import Any

Message = dict[str, Any]


async def complete(
    system: str, tools: list[dict[str, Any]], messages: list[Message]
) -> list[dict[str, Any]]:
    """The content of the next reply. To use a real model, call its API here."""
    last = messages[-1]["content"]
    if not isinstance(last, str):  # These are the results of tools, so repeat them.
        texts = [block["text"] for result in last for block in result["content"]]
        return [{"type": "text", "text": "\n".join(texts)}]
    if orders := re.findall(r"refund (\S+-\d+)", last, re.IGNORECASE):
        calls = [("shop__refund", {"order": order}) for order in orders]
    elif "order" in last.lower():
        calls = [("shop__list_orders", {})]
    else:
        return [{"type": "text", "text": 'Try "my orders" or "refund A-1".'}]
    return [
        {"type": "tool_use", "id": f"call_{len(messages)}_{n}", "name": name, "input": arguments}
        for n, (name, arguments) in enumerate(calls)
    ]
