import asyncio

import pytest

from hostkit import Tool, ToolContext, ToolResult
from hostkit.conversation.formats import mcp
from hostkit.tools.result import AudioBlock, ImageBlock, ResourceBlock, TextBlock
from tests.conversation.conftest import PNG, returning, stub, use


def chat_call(name, arguments="{}", id="c1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize("style", ["reveal", "proxy"])
async def test_reads_run_together_writes_alone_and_results_keep_their_order(open_host, style):
    events = []
    together = asyncio.Barrier(2)

    async def read(n):
        events.append("read")
        await together.wait()
        events.append("read done")
        return n

    async def write(n):
        events.append(f"write {n}")
        await asyncio.sleep(0.01)
        events.append("write done")
        return n

    tools = [stub("read", handler=read, read_only=True), stub("write", handler=write)]
    conversation = (await open_host(tools)).conversation(style=style)
    order = list(enumerate(["read", "read", "write", "write", "read", "read"]))
    calls = [use(name, str(n), n=n) for n, name in order]
    if style == "proxy":
        calls = [use("call_tool", str(n), name=name, arguments={"n": n}) for n, name in order]
    (message,) = await conversation.run("anthropic", calls)
    answers = [(r["tool_use_id"], r["content"][0]["text"]) for r in message["content"]]
    assert answers == [(str(n), str(n)) for n in range(6)]
    reads = ["read", "read", "read done", "read done"]
    assert events == [*reads, "write 2", "write done", "write 3", "write done", *reads]


async def test_cancelling_a_run_stops_its_calls_and_starts_no_more(open_host):
    started, events = asyncio.Event(), []

    async def wait():
        events.append("started")
        started.set()
        try:
            await asyncio.Future()
        finally:
            events.append("stopped")

    conversation = (await open_host([wait])).conversation()
    run = asyncio.create_task(conversation.run("anthropic", [use("wait"), use("wait")]))
    await started.wait()
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert events == ["started", "stopped"]


async def test_the_callers_context_reaches_the_tool(open_host):
    def who(context: ToolContext) -> str:
        return context.context

    conversation = (await open_host([who])).conversation()
    (message,) = await conversation.run("openai", [chat_call("who", "")], context="ada")
    assert message["content"] == "ada"


async def test_malformed_json_is_an_error_result_and_the_other_calls_run(open_host):
    conversation = (await open_host([stub("job")])).conversation()
    calls = [chat_call("job", '{"a": '), chat_call("job", '{"a": 1}', "c2")]
    broken, good = await conversation.run("openai", calls)
    assert broken["content"].startswith("Error: Invalid arguments: they are not JSON")
    assert good == {"role": "tool", "tool_call_id": "c2", "content": '{"a":1}'}


async def test_an_error_takes_each_providers_shape(open_host):
    conversation = (
        await open_host([returning(ToolResult.failure("failed", "No."))])
    ).conversation()
    (claude,) = await conversation.run("anthropic", [use("give")])
    assert claude["content"][0]["is_error"] is True
    call = {"type": "function_call", "call_id": "c", "name": "give", "arguments": "{}"}
    assert await conversation.run("openai-responses", [call]) == [
        {"type": "function_call_output", "call_id": "c", "output": "Error: No."}
    ]
    parts = [{"text": "Hm."}, {"functionCall": {"name": "give"}}]
    response = {"name": "give", "response": {"error": "No."}}
    assert await conversation.run("gemini", parts) == [
        {"role": "user", "parts": [{"function_response": response}]}
    ]
    assert await conversation.run("mcp", [{"name": "give"}]) == [
        {"content": [{"type": "text", "text": "No."}], "isError": True}
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "(no output)"),
        (" \n", "(no output)"),
        (ImageBlock(b"<svg/>", "image/svg+xml"), "[image (image/svg+xml), not shown]"),
        (ImageBlock(b"<html>Not found", "image/png"), "[image (image/png), not shown]"),
        (ImageBlock("", "image/png"), "[image (image/png), not shown]"),
        (ImageBlock(PNG[:-3], "image/png"), "[image (image/png), not shown]"),
        (AudioBlock("AAAA", "audio/wav"), "[audio (audio/wav), not shown]"),
        (ResourceBlock("file:///a", name="a"), "[link: file:///a, a]"),
        (ResourceBlock("file:///a", text="Hello"), "[resource: file:///a]\nHello"),
    ],
)
async def test_what_a_provider_would_refuse_is_put_into_words(open_host, value, text):
    conversation = (await open_host([returning(value)])).conversation()
    (message,) = await conversation.run("anthropic", [use("give")])
    assert message["content"][0]["content"] == [{"type": "text", "text": text}]


@pytest.mark.parametrize(
    "image", [ImageBlock(PNG, "image/jpg"), ImageBlock(f"{PNG[:76]}\n{PNG[76:]}\n", "image/png")]
)
async def test_a_mislabelled_or_wrapped_image_is_put_right(open_host, image):
    conversation = (await open_host([returning(image)])).conversation()
    (message,) = await conversation.run("anthropic", [use("give")])
    (block,) = message["content"][0]["content"]
    assert block["source"] == {"type": "base64", "media_type": "image/png", "data": PNG}


async def test_a_namesake_in_a_toolset_or_namespace_of_the_callers_is_passed_over(open_host):
    conversation = (await open_host([stub("job")])).conversation()
    call = {"type": "function_call", "call_id": "c", "name": "job", "arguments": "{}"}
    assert await conversation.run("anthropic", [use("job") | {"toolset_name": "browser"}]) == []
    assert await conversation.run("openai-responses", [call | {"namespace": "crm"}]) == []
    assert await conversation.run("openai-responses", [call | {"namespace": "job"}]) != []


async def test_a_native_search_loads_its_tools_even_if_their_list_is_over_the_cap(open_host):
    tools = [stub(f"job_{n}", "Do a job. " * 30) for n in range(5)]
    host = await open_host(tools, {"conversation": {"style": "native", "max_output": 1000}})
    (message,) = await host.conversation().run("anthropic", [use("search_tools", query="job")])
    (result,) = message["content"]
    assert [block["type"] for block in result["content"]] == ["tool_reference"] * 5


async def test_at_most_sixteen_reads_run_at_once(open_host):
    running, most, full = [], [], asyncio.Barrier(16)

    async def read():
        running.append(None)
        most.append(len(running))
        await full.wait()
        running.pop()

    conversation = (await open_host([stub("read", handler=read, read_only=True)])).conversation()
    await conversation.run("mcp", [{"name": "read"}] * 32)
    assert max(most) == 16


async def test_a_stand_in_name_is_turned_back_in_json_text_too(open_host):
    schema = {"type": "object", "properties": {"$top": {"type": "integer"}}}
    host = await open_host([stub("job", deferred=False, input_schema=schema)])
    conversation = host.conversation()
    (alias,) = conversation.menu("anthropic")[0]["input_schema"]["properties"]
    assert (await conversation.call("job", f'{{"{alias}": 1}}')).text == '{"$top":1}'
    assert (await conversation.call("job", f'{{"{alias}": ')).error == "invalid_arguments"


async def test_chat_completions_get_images_after_the_last_tool_message(open_host):
    conversation = (await open_host([returning(ImageBlock(PNG, "image/png"))])).conversation()
    messages = await conversation.run("openai", [chat_call("give"), chat_call("give", id="c2")])
    assert [message["role"] for message in messages] == ["tool", "tool", "user"]
    assert [part["type"] for part in messages[2]["content"]] == ["text", "image_url"] * 2


async def test_calls_that_the_provider_runs_itself_are_passed_over(open_host):
    conversation = (await open_host()).conversation()
    hosted = {"type": "tool_search_call", "execution": "server"}
    assert await conversation.run("anthropic", [use("web") | {"type": "server_tool_use"}]) == []
    assert await conversation.run("openai", [{"type": "custom", "id": "c"}]) == []
    assert await conversation.run("openai-responses", [hosted]) == []
    assert conversation.menu("gemini") == []


async def test_a_hosts_own_mistakes_raise(open_host):
    conversation = (await open_host()).conversation()
    with pytest.raises(ValueError, match=r'no format "claude". Use one of: anthropic, openai,'):
        conversation.menu("claude")
    with pytest.raises(TypeError, match="must be a list"):
        await conversation.run("anthropic", use("job"))
    with pytest.raises(TypeError, match="has no name"):
        await conversation.run("mcp", [chat_call("job")])
    for format in ("gemini", "mcp"):
        with pytest.raises(TypeError, match="not in the format"):
            await conversation.run(format, [use("job", dry_run=True)])


async def test_the_mcp_format_is_what_the_sdk_reads(open_host):
    from mcp import types

    blocks = (
        TextBlock("a"),
        ImageBlock(PNG, "image/png"),
        AudioBlock("AAAA", "audio/wav"),
        ResourceBlock("file:///t", text=""),
        ResourceBlock("file:///l"),
    )
    tool = Tool(
        name="give",
        handler=lambda: ToolResult(blocks, {"say": "a"}),
        read_only=True,
        output_schema={"type": "object"},
    )
    conversation = (await open_host([tool])).conversation()
    (listed,) = map(types.Tool.model_validate, conversation.menu("mcp"))
    assert (listed.annotations.read_only_hint, listed.output_schema) == (True, None)
    request = types.CallToolRequestParams(name="give")
    (result,) = map(types.CallToolResult.model_validate, await conversation.run("mcp", [request]))
    kinds = [block.type for block in result.content]
    assert kinds == ["text", "image", "audio", "resource", "resource_link"]
    assert result.structured_content == {"say": "a"}


def test_an_uncapped_mcp_result_keeps_binary_resources_and_bare_data():
    (block,) = mcp.call_result(ToolResult.of(ResourceBlock("file:///z", data="UEsD")))["content"]
    assert block == {"type": "resource", "resource": {"uri": "file:///z", "blob": "UEsD"}}
    assert mcp.call_result(ToolResult(structured=[1]))["content"] == [
        {"type": "text", "text": "[1]"}
    ]


async def test_an_anthropic_error_holds_only_text(open_host):
    failure = ToolResult((ImageBlock(PNG, "image/png"),), error="failed")
    conversation = (await open_host([returning(failure)])).conversation()
    (message,) = await conversation.run("anthropic", [use("give")])
    assert [block["type"] for block in message["content"][0]["content"]] == ["text"]
