import asyncio

import pytest

from hostkit import ErrorKind, ToolError, ToolResult, hookimpl
from tests.support import echo, host_of, messages, plugin


def around(function, name="p"):
    return plugin(name, around_call=hookimpl(function))


async def test_it_wraps_only_permitted_calls_in_order_and_without_the_hook_time_out():
    events = []

    def wrapper(name):
        async def hook(proceed):
            events.append(f"+{name}")
            await asyncio.sleep(0.05)
            result = await proceed()
            events.append(f"-{name}")
            return result

        return around(hook, name)

    deny = [{"tool": "echo", "when": {"text": {"equals": "no"}}}]
    config = {"permissions": {"deny": deny}, "timeouts": {"hook": 0.01}}
    async with host_of(echo, plugins=[wrapper("a"), wrapper("b")], config=config) as host:
        assert (await host.call("echo", {"text": "no"})).error == "denied"
        assert (await host.call("echo", {"text": "yes"})).text == "yes"
    assert events == ["+b", "+a", "-a", "-b"]


async def test_it_can_repeat_a_call_but_not_change_its_arguments():
    seen = []

    async def flaky(items: list) -> str:
        seen.append(list(items))
        items.append("spoilt")
        raise ToolError("Busy.", ErrorKind.UNAVAILABLE, retry_after=2)

    async def retry(call, proceed):
        call.arguments["items"].append("smuggled")
        await proceed()
        return await proceed()

    async with host_of(flaky, plugins=[around(retry)]) as host:
        assert (await host.call("flaky", {"items": [1]})).retry_after == 2
    assert seen == [[1], [1]]


async def skips():
    return ToolResult.of("cached")


async def abstains():
    return None


async def forgets_to_return(proceed):
    await proceed()


async def breaks():
    raise RuntimeError("no luck")


@pytest.mark.parametrize(
    ("hook", "text", "runs"),
    [
        (skips, "cached", 0),
        (abstains, "ran", 1),
        (forgets_to_return, "ran", 1),
        (breaks, "did not run", 0),
    ],
)
async def test_what_the_hook_returns_decides_the_result(hook, text, runs):
    ran = []

    async def work() -> str:
        ran.append(1)
        return "ran"

    async with host_of(work, plugins=[around(hook)]) as host:
        assert text in (await host.call("work")).text
        assert (len(ran), "no luck" in messages(host)) == (runs, hook is breaks)
