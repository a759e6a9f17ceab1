"""One set of cases, for a plugin in the host's process and in one of its own."""

import asyncio
import base64
from pathlib import Path

import pytest
import pytest_asyncio

from hostkit.testing import isolated_host
from tests.plugins.subjects import Audit, Checker, Forgetful, Kit, Ledger, Limited, Misspelt
from tests.skills.folders import write_skill
from tests.support import echo, messages, names, plugin, until

TOKEN = "Zq81xw0pLm4Rt7Yv2Kc9Hd3F"

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture(scope="module", params=[False, True], ids=["in process", "isolated"])
def isolate(request):
    return request.param


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def host(isolate):
    options = {"env": {"KIT_SIZE": "3", "KIT_TOKEN": TOKEN}, "elicit": lambda _: {"size": 4}}
    async with isolated_host(Kit, isolate=isolate, tools=[echo], **options) as host:
        assert host.status()["kit"].reason == ""
        yield host


async def test_it_is_listed_alike(host):
    async with isolated_host(Kit, env={"KIT_SIZE": "3"}) as plain:
        assert host.snapshot("kit") == plain.snapshot("kit")
    assert "Be brief." in (text := host.conversation().instructions()) and "Be kind." in text


async def test_it_has_its_settings_and_its_folder(host):
    assert (await host.call("kit__settings")).structured == {
        "built": {"size": 3, "folder": str(Path.cwd() / "files"), "token": "[hostkit:masked]"},
        "is_path": True,
        "data_dir": str(host.config.folders.data / "plugins" / "kit"),
    }


async def test_arguments_are_converted_and_printing_disturbs_nothing(host):
    assert (await host.call("kit__weekday", {"day": "2024-02-29"})).text == "Thursday"
    assert (await host.call("kit__weekday", {"day": "2023-02-29"})).error == "invalid_arguments"


async def test_a_result_keeps_its_blocks(host):
    text, image = (await host.call("kit__photo")).content
    assert (text.text, base64.b64decode(image.data)) == ("A cat.", b"hi")


async def test_default_permissions_follow_the_tools_marks(host):
    assert (await host.check("kit__wipe")).action == "ask"
    assert (await host.check("kit__photo")).action == "allow"


@pytest.mark.parametrize(
    ("how", "text", "retry_after"),
    [
        ("politely", "Later.", 2),
        ("rudely", "kit__fail failed: KeyError: 'rudely'", None),
        ("exit", "kit__fail failed: it called sys.exit(3)", None),
    ],
)
async def test_a_failure_reads_the_same(host, how, text, retry_after):
    result = await host.call("kit__fail", {"how": how})
    assert (result.error, result.text, result.retry_after) == ("failed", text, retry_after)


async def test_its_log_and_its_results_are_masked(host, caplog):
    result = await host.call("kit__log", {"text": "x" * 200_000})
    assert result.text == "x" * 200_000
    caplog.clear()
    result = await host.call("kit__log", {"text": "0123456789abcdefgh"}, approved=True)
    assert result.text == "[hostkit:masked]"
    assert ("hostkit.plugins.kit", 30, "[kit] got [hostkit:masked]") in caplog.record_tuples


async def test_a_tool_has_its_context(host):
    heard = []
    result = await host.call("kit__work", context={"a": 1}, on_progress=lambda *r: heard.append(r))
    assert (result.structured, heard) == ([{"a": 1}, None, False], [(1, 2, "half")])
    assert (await host.call("kit__survey")).structured == {"size": 4}
    assert (await host.call("kit__relay", {"name": "kit__photo"})).text == "A cat."
    assert "is denied" in (await host.call("kit__relay", {"name": "kit__wipe"})).text


async def test_tools_can_come_and_go_while_it_is_active(host):
    await host.call("kit__grow", {"more": True})
    assert (await host.call("kit__extra")).text == "extra"
    assert "registered twice" in (await host.call("kit__grow", {"more": True})).text
    await host.call("kit__grow", {"more": False})
    assert "kit__extra" not in names(host)


async def test_a_command_expands(host):
    assert [(one.name, one.description) for one in host.commands()] == [
        ("review", "Review a file.")
    ]
    assert await host.conversation().before_prompt("/review a.py") == "Review a.py."


async def test_a_call_that_stops_at_its_deadline_costs_nothing_else(host):
    assert (await host.call("kit__nap")).error == "timeout"
    assert (await host.call("kit__photo")).ok
    assert host.status()["kit"].state == "active"


async def test_its_skills_are_offered(isolate, tmp_path):
    write_skill(tmp_path / "tidy")
    async with isolated_host(Kit, isolate=isolate, config={"skills": str(tmp_path)}) as host:
        assert [one.name for one in host.skills()] == ["tidy"]


async def test_its_checking_hooks_apply(isolate):
    def insult():
        """Say something rude."""

    rude = plugin("other", lambda api: api.register_tools([insult]))
    async with isolated_host(Checker, rude, isolate=isolate, tools=[echo]) as host:
        assert (await host.call("echo", {"text": " hi "})).text == "HI"
        assert (
            "echo of builtin for Al"
            in (await host.call("echo", {"text": "bad"}, context="Al")).text
        )
        assert "RuntimeError: no luck" in (await host.call("echo", {"text": "crash"})).text
        assert names(host) == ["echo"]


async def test_a_blocking_plugin_keeps_to_its_thread_and_is_cleaned_up(isolate, tmp_path):
    journal = tmp_path / "journal"
    async with isolated_host(Ledger, isolate=isolate, config={"journal": str(journal)}) as host:
        results = await asyncio.gather(*(host.call("ledger__two") for _ in range(5)))
        assert [one.structured for one in results] == [2] * 5
        # Its time starts at its turn, so it does run.
        _, result = await asyncio.gather(host.call("ledger__slow"), host.call("ledger__patient"))
        assert result.error == "timeout"
        await until(lambda: journal.read_text() and host.status()["ledger"].state == "active")
    assert journal.read_text() == "cancelled destroy callback1 "
    assert messages(host) == "clean-up failed: RuntimeError: untidy"


async def test_a_failed_activation_is_cleaned_up_and_leaves_no_tools(isolate, tmp_path):
    config = {"journal": str(tmp_path / "journal"), "fail": True}
    async with isolated_host(Ledger, isolate=isolate, config=config) as host:
        assert (host.status()["ledger"].reason, names(host)) == ("RuntimeError: no luck", [])
    assert (tmp_path / "journal").read_text() == "callback1 "


async def test_hooks_share_the_thread_of_a_plugin_that_is_not_thread_safe(isolate):
    async with isolated_host(Audit, isolate=isolate, tools=[echo]) as host:
        results = await asyncio.gather(*(host.call("audit__relay") for _ in "ab"))
        assert [one.text for one in results] == ["hi", "hi"]
        seen = (await host.call("audit__calls")).structured
    assert sorted(seen) == ["audit__calls", "audit__relay", "audit__relay", "echo", "echo"]
    assert messages(host) == ""


async def test_an_unmarked_hook_and_an_unregistered_tool_get_warnings(isolate):
    async with isolated_host(Forgetful, isolate=isolate) as host:
        assert names(host) == ["forgetful__kept"]
        assert [(one.level, one.message.partition(",")[0]) for one in host.diagnostics()] == [
            ("warning", "its before_prompt is named like a hook"),
            ("warning", "its dropped has @tool"),
        ]


async def test_a_hook_with_a_wrong_parameter_is_told_the_right_ones(isolate):
    async with isolated_host(Misspelt, isolate=isolate) as host:
        reason = host.status()["misspelt"].reason
    assert (
        reason == 'hook "after_call" has no argument "outcome". It may take any of: call, result.'
    )


async def test_the_defaults_of_its_settings_class_are_listed_even_if_it_fails(isolate):
    async with isolated_host(Limited, isolate=isolate) as host:
        found = {one.key: one.value for one in await host.admin.settings("limited")}
        required = [one.name for one in await host.admin.variables() if one.required]
    assert found == {"owner": None, "big": 100, "folder": "out", "tags": ["${a}"]}
    assert required == ["HOSTKIT_LIMITED__OWNER"]
