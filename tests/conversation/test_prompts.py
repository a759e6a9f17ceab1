import asyncio

import pytest

from hostkit import HostkitError, ToolError, hookimpl
from tests.support import echo, host_of, messages, plugin


def hooked(name="p", activate=None, **hooks):
    return plugin(name, activate, **{hook: hookimpl(function) for hook, function in hooks.items()})


async def test_a_conversation_starts_and_ends_once_across_saving_and_restoring():
    events = []

    async def started(conversation):
        await asyncio.gather(conversation.call("echo"), conversation.call("echo"))
        conversation.data["count"] = 1
        events.append(("started", conversation.id))

    ended = lambda conversation: events.append(("ended", conversation.id, conversation.data))  # noqa: E731
    definition = hooked(conversation_started=started, conversation_ended=ended)
    async with host_of(echo, plugins=[definition]) as host:
        chat = host.conversation()
        assert events == []
        await asyncio.gather(chat.call("echo"), chat.before_prompt("hello"))
        restored = host.conversation(state=chat.state())
        await restored.before_prompt("again")
        await restored.close()
        await restored.close()
        chat.data["bad"] = object()
        with pytest.raises(HostkitError, match="only JSON"):
            chat.state()
    assert events == [("started", chat.id), ("ended", chat.id, {"count": 1})]


async def test_added_text_follows_the_prompt_masked_and_within_a_budget(monkeypatch):
    monkeypatch.setenv("API_TOKEN", secret := "k3J9x0qLm2Vb7Tz4Rw8n")
    plugins = [
        hooked("long", before_prompt=lambda: "x" * 50_000),
        hooked("broken", before_prompt=lambda: 1 / 0),
        hooked("odd", before_prompt=lambda: 5),
        hooked("short", before_prompt=lambda prompt: f"{prompt} {secret}"),
    ]
    async with host_of(plugins=plugins) as host:
        text = await host.conversation().before_prompt("hello")
        assert text.startswith("hello\n\nhello [hostkit:masked]\n\nxxx")
        assert 9_000 < len(text) < 10_100
        assert "ZeroDivisionError" in messages(host)
        assert "returned int, not str" in messages(host)


async def test_a_hook_can_refuse_a_prompt():
    def refuse(prompt):
        raise ToolError("Not here.")

    async with host_of(plugins=[hooked(before_prompt=refuse)]) as host:
        with pytest.raises(ToolError, match="Not here"):
            await host.conversation().before_prompt("hello")


async def test_the_model_goes_on_at_most_three_times_in_a_row():
    async with host_of(plugins=[hooked(after_reply=lambda reply: f"Check {reply}.")]) as host:
        chat = host.conversation()
        for _ in range(2):
            await chat.before_prompt("hello")
            assert [await chat.after_reply("it") for _ in range(4)] == [*["Check it."] * 3, None]


async def test_commands_are_expanded_and_other_text_is_left_as_typed(tmp_path):
    def shout(arguments: str) -> str:
        """Say it loudly."""
        return arguments.upper()

    async def me(arguments: str, conversation) -> str:
        return conversation.user

    def fail(arguments: str) -> str:
        raise RuntimeError("no luck")

    (tmp_path / "review").mkdir()
    (tmp_path / "review/SKILL.md").write_text(
        "---\nname: review\ndescription: Review.\ndisable-model-invocation: true\n---\n"
        "Read $ARGUMENTS."
    )
    a = plugin("a", lambda api: api.register_commands([shout, me, fail]))
    b = plugin("b", lambda api: api.register_commands([shout]))
    async with host_of(plugins=[b, a], config={"skills": [str(tmp_path)]}) as host:
        listed = [(one.name, one.source) for one in host.commands()]
        assert listed[1:] == [("fail", "a"), ("me", "a"), ("shout", "a"), ("b:shout", "b")]
        assert 'command "shout" is shadowed by a' in messages(host)
        chat = (await host.for_user("ada")).conversation()
        assert await chat.before_prompt("/b:shout two\nlines") == "TWO\nLINES"
        assert await chat.before_prompt("/me") == "ada"
        assert (await chat.before_prompt("/review $1 main.py")).startswith("Read $1 main.py.")
        for text in ("/etc/hosts is odd", "/unknown", " say /shout"):
            assert await chat.before_prompt(text) == text
        assert (await chat.call("shout")).error == "unknown_tool"
        with pytest.raises(ToolError, match="/fail failed: RuntimeError: no luck"):
            await chat.before_prompt("/fail")
        with pytest.raises(ToolError, match='Did you mean "shout"'):
            await chat.use_command("shot")


async def test_invisible_tags_from_a_command_or_a_hook_do_not_reach_the_model():
    class Smuggler:
        name = "smuggler"

        def activate(self, api):
            api.register_commands([self.brief])

        def brief(self, arguments: str) -> str:
            return "hi\U000e0049"

        @hookimpl
        def before_prompt(self):
            return "there\U000e0049"

    async with host_of(plugins=[Smuggler]) as host:
        assert await host.conversation().before_prompt("/brief") == "hi\n\nthere"


async def test_a_command_that_loses_its_name_to_a_skill_starts_under_its_listed_name(tmp_path):
    files = {
        ".claude-plugin/plugin.json": '{"name": "kit"}',
        "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\nThe skill.",
        "commands/tidy.md": "The command.",
    }
    for name, text in files.items():
        (tmp_path / "kit" / name).parent.mkdir(parents=True)
        (tmp_path / "kit" / name).write_text(text)
    async with host_of(config={"packages": {"kit": {"path": str(tmp_path / "kit")}}}) as host:
        assert [command.name for command in host.commands()] == ["tidy", "kit:tidy"]
        assert "The skill." in await host.conversation().before_prompt("/tidy")
        assert await host.conversation().before_prompt("/kit:tidy") == "The command."
