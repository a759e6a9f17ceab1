"""A server's prompts, as commands."""

import pytest

from hostkit import ToolError
from tests.mcp.support import host_of, names, until

ABOUT = {"capabilities": {"tools": {}, "prompts": {}}}
ARGUMENTS = [{"name": "pr", "required": True}, {"name": "focus"}]
REVIEW = {"name": "review pr", "description": "Reviews.", "arguments": ARGUMENTS}


def offering(scripted, *prompts, **replies):
    listed = {"prompts/list": [{"result": {"prompts": prompts}}]}
    return scripted.does(about=ABOUT, replies=listed | replies)


def saying(*messages):
    return [{"result": {"messages": [{"role": r, "content": c} for r, c in messages]}}]


async def test_a_prompt_is_a_command_whose_words_fill_its_arguments(scripted):
    text = saying(("user", {"type": "text", "text": "Review it."}))
    offering(scripted, REVIEW, {"description": "It has no name."}, **{"review pr": text})
    async with host_of(s=scripted(start="lazy")):
        pass
    async with host_of(s=scripted(start="lazy")) as host:
        listed = [(c.name, c.description, c.hint, c.source) for c in host.commands()]
        assert listed == [("mcp__s__review_pr", "Reviews.", "<pr> [focus]", "mcp:s")]
        assert scripted.heard("started") == 1
        chat = host.conversation()
        for typed in ("7", '"a b" don\'t touch C:\\x'):
            assert await chat.before_prompt(f"/mcp__s__review_pr {typed}") == "Review it."
        with pytest.raises(ToolError, match="needs pr"):
            await chat.before_prompt("/mcp__s__review_pr")
    sent = [each["params"]["arguments"] for each in scripted.entries(method="prompts/get")]
    assert sent == [{"pr": "7"}, {"pr": "a b", "focus": "don't touch C:\\x"}]


async def test_a_dialogue_keeps_its_roles_and_what_was_typed_after_it(scripted):
    image = {"type": "image", "data": "YQ==", "mimeType": "image/png"}
    talk = saying(("user", image), ("assistant", {"type": "text", "text": "A cat."}))
    async with host_of(s=offering(scripted, {"name": "talk"}, talk=talk)()) as host:
        assert await host.conversation().before_prompt("/mcp__s__talk Which?") == (
            "user: [An image block is not included.]\n\nassistant: A cat.\n\nWhich?"
        )


async def test_commands_follow_the_server_whose_tools_outlast_a_broken_list(scripted):
    async with host_of(
        s=scripted.does(about=ABOUT, replies={"prompts/list": [{"result": 5}]})()
    ) as host:
        assert (names(host), host.commands()) == (["ping"], [])
        changed = [{"method": "notifications/prompts/list_changed"}, {"result": {}}]
        offering(scripted, REVIEW, ping=changed)
        await host.call("mcp__s__ping")
        await until(host.commands)
