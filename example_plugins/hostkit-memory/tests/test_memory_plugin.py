import pytest
from hostkit_memory import Memory

from hostkit import Host, ToolError
from hostkit.testing import check_plugin


@pytest.fixture
async def host(plugin_host):
    return await plugin_host(Memory)


async def say(caller, text):
    """What the model would be sent, in a new conversation."""
    return await caller.conversation().before_prompt(text)


async def test_the_plugin_has_a_clean_lifecycle():
    await check_plugin(Memory)


async def test_only_the_relevant_facts_are_added_to_a_prompt(host):
    for fact in ("My cat is called Miso.", "I live in Tromsø.", "我喜欢喝茶"):
        assert (await say(host, f"/remember {fact}")).count(fact) == 1
    sent = await say(host, "What do cats eat?")
    assert sent.startswith("What do cats eat?")
    assert "Miso" in sent and "Tromsø" not in sent
    assert "我喜欢喝茶" in await say(host, "推荐一种茶")
    assert await say(host, "What is the time?") == "What is the time?"


async def test_at_most_five_facts_are_added_and_the_closest_comes_first(host):
    await say(host, "/remember The spare key is under the mat.")
    for number in range(6):
        await say(host, f"/remember Key {number} is lost.")
    facts = (await say(host, "Where is the spare key?")).split("\n- ")[1:]
    assert (len(facts), facts[0]) == (5, "The spare key is under the mat.")


async def test_forget_removes_the_facts_that_have_all_of_its_words(host):
    for fact in ("My cat is black.", "My car is black.", "The catalogue is black."):
        await say(host, f"/remember {fact}")
    assert "removed 1 " in await say(host, "/forget black CAT")
    sent = await say(host, "What is black?")
    assert "car is" in sent and "catalogue is" in sent and "cat is" not in sent


@pytest.mark.parametrize("text", ["/remember", "/forget", "/forget my", "/forget dog"])
async def test_a_command_that_has_nothing_to_do_says_so_and_loses_nothing(host, text):
    await say(host, "/remember My cat is called Miso.")
    with pytest.raises(ToolError, match="as in: /"):
        await say(host, text)
    assert "Miso" in await say(host, "Feed the cat")


async def test_each_users_facts_are_their_own_and_outlast_the_host(tmp_path):
    async with Host(plugins=[Memory], discover=False, home=tmp_path) as host:
        await say(await host.for_user("ada"), "/remember My cat is called Miso.")
        await say(await host.for_user("bo"), "/remember My cat is called Tiger.")
        await say(host, "/remember The office cat is called Toner.")
    async with Host(plugins=[Memory], discover=False, home=tmp_path) as host:
        callers = [await host.for_user("ada"), await host.for_user("bo"), host]
        for caller, name in zip(callers, ["Miso", "Tiger", "Toner"], strict=True):
            sent = await say(caller, "Feed the cat")
            assert (name in sent, sent.count("called")) == (True, 1)
