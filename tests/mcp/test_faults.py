"""Each mode of the faulty server ends as its `--list` says a good client does."""

import asyncio
import re
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.mcp.servers.faulty_server import LAST_WORDS, MB, MODES, ODD_NAMES
from tests.mcp.support import alive, host_of, messages, names, until


async def echoes(host, text="hello"):
    return (await host.call("mcp__s__echo", {"text": text})).text == text


@contextmanager
def memory_below(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


def test_every_mode_has_a_test():
    source = Path(__file__).read_text()
    assert [mode for mode in MODES if f'"{mode}"' not in source] == []


@pytest.mark.parametrize(
    "mode",
    ["ok", "ignore-unknown", "exit-on-unknown", "empty-capabilities", "stdout-noise", "crlf"],
)
async def test_a_server_with_harmless_habits_lists_calls_and_closes(faulty, mode):
    async with host_of(s=faulty(mode)) as host:
        assert names(host) == ["echo"]
        assert await echoes(host, "größe 天気\n")
        assert host.status()["mcp:s"].state == "active"
    assert faulty.events("eof")
    assert len(faulty.events("started")) == (2 if mode == "exit-on-unknown" else 1)


async def test_a_server_that_exits_at_start_fails_with_its_code_and_stderr(faulty):
    async with host_of(s=faulty("exit-at-start")) as host:
        status = host.status()["mcp:s"]
    assert status.state == "failed"
    assert status.reason == f'it exited with code 7. Its last words: "{LAST_WORDS}".'


async def test_a_server_that_never_answers_times_out_and_is_stopped(faulty):
    async with host_of(s=faulty("no-initialize", connect_timeout=1)) as host:
        assert "did not answer within 1 s" in host.status()["mcp:s"].reason
        assert faulty.survivors() == []


@pytest.mark.parametrize("mode", ["crash", "crash-pipe-held"])
async def test_a_crash_fails_the_call_and_the_next_call_restarts(faulty, mode):
    async with host_of(s=faulty(mode)) as host:
        result = await host.call("mcp__s__trip")
        assert result.error == "unavailable"
        assert result.text == (
            f'mcp "s" exited with code 7 during trip. Its last words: "{LAST_WORDS}". '
            "It restarts on the next call."
        )
        assert host.status()["mcp:s"].state == "failed"
        await until(lambda: not faulty.survivors())
        assert await echoes(host)
        assert host.status()["mcp:s"].state == "active"
    assert len(faulty.events("request", tool="trip")) == 1


async def test_a_call_that_hangs_times_out_and_is_cancelled_on_the_wire(faulty):
    async with host_of(s=faulty("hang", timeout=1)) as host:
        assert (await host.call("mcp__s__trip")).error == "timeout"
        assert await echoes(host)
    [trip] = faulty.events("request", tool="trip")
    assert [event["id"] for event in faulty.events("cancelled")] == [trip["id"]]


async def test_invalid_utf8_is_replaced(faulty):
    async with host_of(s=faulty("bad-utf8")) as host:
        assert (await host.call("mcp__s__trip")).text == "caf\ufffd"
        assert await echoes(host)


async def test_a_flood_on_stderr_is_neither_kept_nor_relayed(faulty, capfd):
    async with host_of(s=faulty("stderr-flood")) as host:
        with memory_below(5 * MB):
            assert (await host.call("mcp__s__trip")).text == "tripped"
    assert capfd.readouterr().err == ""


async def test_a_big_result_is_delivered(faulty):
    async with host_of(s=faulty("big-result")) as host:
        assert len((await host.call("mcp__s__trip")).text) == 20 * MB
        assert await echoes(host)


async def test_an_endless_line_fails_at_the_size_limit(faulty):
    async with host_of(s=faulty("endless-line")) as host:
        with memory_below(100 * MB):
            result = await host.call("mcp__s__trip")
            assert await echoes(host)
    assert result.error == "unavailable"
    assert "over the limit of 64 MB" in result.text


@pytest.mark.parametrize(
    ("mode", "tools", "report"),
    [
        ("paged", ["echo", "page_2", "page_3", "page_4", "page_5"], ""),
        ("cursor-loop", ["echo"], ""),
        ("schema-missing", ["echo", "good"], 'tool "broken" is left out'),
        ("schema-not-object", ["echo", "good"], 'tool "broken" is left out'),
        ("duplicate-names", ["echo", "twin"], 'tool "twin" is listed twice'),
    ],
)
async def test_an_awkward_list_yields_each_good_tool_once(faulty, mode, tools, report):
    async with host_of(s=faulty(mode)) as host:
        assert names(host) == tools
        assert messages(host).split(":")[0].split(";")[0] == report
        assert await echoes(host)


async def test_odd_names_are_each_callable_under_a_legal_name(faulty):
    async with host_of(s=faulty("odd-names")) as host:
        tools = host.tools()[1:]
        assert [(await host.call(tool.name)).text for tool in tools] == ODD_NAMES
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", tool.name) for tool in tools)


async def test_registry_search_and_menu_follow_a_changed_list(faulty):
    async with host_of(s=faulty("list-changed")) as host:
        conversation = host.conversation()
        assert "added_1" not in str(await host.search("added_1")) + str(conversation.menu("mcp"))
        await host.call("mcp__s__trip")
        assert names(host) == ["echo", "trip", "added_1"]
        assert (await host.search("added_1"))[0].name == "mcp__s__added_1"
        await conversation.call("search_tools", {"query": "added_1"})
        assert "mcp__s__added_1" in [tool["name"] for tool in conversation.menu("mcp")]
        assert (await host.call("mcp__s__added_1")).text == "added_1"


async def test_replies_are_matched_by_id(faulty):
    async with host_of(s=faulty("out-of-order")) as host:
        trip = asyncio.create_task(host.call("mcp__s__trip"))
        await until(lambda: faulty.events("request", tool="trip"))
        assert await echoes(host)
        assert (await trip).text == "tripped"


async def test_a_server_that_ignores_shutdown_is_killed(faulty):
    async with host_of(s=faulty("ignore-shutdown")) as host:
        assert await echoes(host)
    assert faulty.survivors() == []


async def test_a_child_that_outlives_its_server_is_ended(faulty):
    async with host_of(s=faulty("orphan")):
        [child] = faulty.events("child")
        assert alive(child["child_pid"])
    await until(lambda: not alive(child["child_pid"]), seconds=2)


async def test_writes_to_a_server_that_stopped_reading_time_out_and_do_not_pile_up(faulty):
    async with host_of(s=faulty("stop-reading", timeout=0.5)) as host:
        await host.call("mcp__s__trip")
        big = {"text": "x" * (2 * MB)}
        assert (await host.call("mcp__s__echo", big)).error == "timeout"
        with memory_below(20 * MB):
            for _ in range(2):
                results = await asyncio.gather(*(host.call("mcp__s__echo", big) for _ in range(2)))
                assert [result.error for result in results] == ["timeout"] * 2
    assert faulty.survivors() == []


async def test_a_remote_ref_is_never_fetched(faulty):
    visits = []

    def visited(reader, writer):
        visits.append(writer)
        writer.close()

    async with await asyncio.start_server(visited, "127.0.0.1") as canary:
        env = {"FAULTY_REF_PORT": str(canary.sockets[0].getsockname()[1])}
        async with host_of(s=faulty("remote-ref", env)) as host:
            assert not (await host.call("mcp__s__ref", {"value": 1})).ok
            assert 'tool "ref" is left out' in messages(host)
            assert await echoes(host)
    assert visits == []
