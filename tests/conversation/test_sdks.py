"""Search, call and answer through each provider's own SDK, against a scripted loopback server."""

import base64
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hostkit.tools.result import ImageBlock, TextBlock
from tests.conversation.conftest import PNG, stub, use
from tests.platforms import not_on_wine

QUERY = {"query": "weather"}
CITY = {"city": "Oslo"}
FORECAST = stub(
    "forecast",
    "Get the weather.",
    input_schema={"type": "object", "properties": {"city": {"type": "string"}}},
    handler=lambda city: [TextBlock(f"Rain in {city}."), ImageBlock(PNG, "image/png")],
)


@pytest.fixture
def model(monkeypatch):
    """Answers each request with the next of `script`, and keeps the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            body = json.dumps(server.script.pop(0)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.requests = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def assert_conforms(value, sdk_type):
    """The SDKs send whatever they are given, so check it against their own request types."""
    from pydantic import TypeAdapter

    def consume(checked):
        # pydantic checks a field typed `Iterable` only as it is read.
        if isinstance(checked, dict):
            return {key: consume(inner) for key, inner in checked.items()}
        lazy = isinstance(checked, list) or hasattr(checked, "__next__")
        return [consume(inner) for inner in checked] if lazy else checked

    adapter = TypeAdapter(sdk_type)
    assert consume(adapter.validate_python(value)) == value


def claude_says(*content):
    stop = "tool_use" if content[-1]["type"] == "tool_use" else "end_turn"
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}


@pytest.mark.parametrize("style", ["reveal", "proxy", "native"])
async def test_anthropic(open_host, model, style):
    anthropic = pytest.importorskip("anthropic")
    conversation = (await open_host([FORECAST])).conversation(style=style)
    call = use("forecast", "t2", **CITY)
    if style == "proxy":
        call = use("call_tool", "t2", name="forecast", arguments=CITY)
    model.script += [
        claude_says({"type": "text", "text": "Looking."}, use("search_tools", **QUERY)),
        claude_says(call),
        claude_says({"type": "text", "text": "Rain."}),
    ]
    messages = [{"role": "user", "content": "Weather in Oslo?"}]
    async with anthropic.AsyncAnthropic(base_url=model.url, api_key="test") as client:
        while True:
            tools = conversation.menu("anthropic")
            reply = await client.messages.create(
                model="scripted", max_tokens=99, tools=tools, messages=messages
            )
            if not (results := await conversation.run("anthropic", reply.content)):
                break
            assert_conforms(tools, list[anthropic.types.ToolParam])
            assert_conforms(results[0]["content"], list[anthropic.types.ToolResultBlockParam])
            messages += [{"role": "assistant", "content": reply.content}, *results]

    assert reply.content[0].text == "Rain."
    first, second, third = model.requests
    shown = [[t["name"] for t in r["tools"] if not t.get("defer_loading")] for r in (first, second)]
    assert "forecast" not in shown[0]
    assert shown[1] == shown[0] + ["forecast"] * (style == "reveal")
    found = second["messages"][-1]["content"][0]["content"][0]
    assert "forecast" in found["tool_name" if style == "native" else "text"]
    source = {"type": "base64", "media_type": "image/png", "data": PNG}
    assert third["messages"][-1]["content"] == [
        {
            "type": "tool_result",
            "tool_use_id": "t2",
            "content": [
                {"type": "text", "text": "Rain in Oslo."},
                {"type": "image", "source": source},
            ],
            "is_error": False,
        }
    ]


def chat_calls(id, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"type": "function", "id": id, "function": function}]
    return {"choices": [{"message": {"role": "assistant", "tool_calls": calls}}]}


async def test_openai_chat_completions(open_host, model):
    openai = pytest.importorskip("openai")
    from openai.types import chat

    conversation = (await open_host([FORECAST])).conversation()
    model.script += [
        chat_calls("c1", "search_tools", QUERY),
        chat_calls("c2", "forecast", CITY),
        {"choices": [{"message": {"role": "assistant", "content": "Rain."}}]},
    ]
    messages = [{"role": "user", "content": "Weather in Oslo?"}]
    async with openai.AsyncOpenAI(base_url=model.url, api_key="test") as client:
        while True:
            tools = conversation.menu("openai")
            reply = await client.chat.completions.create(model="m", tools=tools, messages=messages)
            message = reply.choices[0].message
            if not (results := await conversation.run("openai", message.tool_calls)):
                break
            assert_conforms(tools, list[chat.ChatCompletionFunctionToolParam])
            assert_conforms(results, list[chat.ChatCompletionMessageParam])
            messages += [message, *results]

    assert message.content == "Rain."
    menus = [[tool["function"]["name"] for tool in r["tools"]] for r in model.requests]
    assert menus[:2] == [["search_tools"], ["search_tools", "forecast"]]
    answer, picture = model.requests[-1]["messages"][-2:]
    assert answer == {"role": "tool", "tool_call_id": "c2", "content": "Rain in Oslo."}
    assert picture["content"][1]["image_url"] == {"url": f"data:image/png;base64,{PNG}"}


@pytest.mark.parametrize("style", ["reveal", "native"])
async def test_openai_responses(open_host, model, style):
    openai = pytest.importorskip("openai")
    from openai.types import responses

    conversation = (await open_host([FORECAST])).conversation(style=style)
    search = {"type": "function_call", "name": "search_tools", "arguments": json.dumps(QUERY)}
    if style == "native":
        search = {"type": "tool_search_call", "execution": "client", "arguments": QUERY}
    call = {"type": "function_call", "name": "forecast", "arguments": json.dumps(CITY)}
    text = {"type": "output_text", "text": "Rain.", "annotations": []}
    model.script += [
        {"output": [{"type": "reasoning", "id": "r", "summary": []}, search | {"call_id": "c1"}]},
        {"output": [call | {"call_id": "c2"}]},
        {"output": [{"type": "message", "role": "assistant", "content": [text]}]},
    ]
    items = [{"role": "user", "content": "Weather in Oslo?"}]
    async with openai.AsyncOpenAI(base_url=model.url, api_key="test") as client:
        while True:
            tools = conversation.menu("openai-responses")
            reply = await client.responses.create(model="m", tools=tools, input=items)
            if not (results := await conversation.run("openai-responses", reply.output)):
                break
            assert_conforms(tools, list[responses.ToolParam])
            assert_conforms(results, list[responses.ResponseInputItemParam])
            items += [*reply.output, *results]

    assert reply.output_text == "Rain."
    first, second, third = model.requests
    if style == "native":
        assert [tool["type"] for tool in second["tools"]] == ["tool_search"]
        loaded = second["input"][-1]
        assert (loaded["type"], loaded["call_id"]) == ("tool_search_output", "c1")
        assert [(t["name"], t["defer_loading"]) for t in loaded["tools"]] == [("forecast", True)]
    else:
        assert [tool["name"] for tool in second["tools"]] == ["search_tools", "forecast"]
    assert len(first["tools"]) == 1
    assert third["input"][-1]["output"] == [
        {"type": "input_text", "text": "Rain in Oslo."},
        {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"},
    ]


async def test_gemini(open_host, model):
    genai = pytest.importorskip("google.genai")
    conversation = (await open_host([FORECAST])).conversation()
    model.script += [
        {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
        for part in (
            {"functionCall": {"name": "search_tools", "args": QUERY}},
            {"functionCall": {"id": "g2", "name": "forecast", "args": CITY}},
            {"text": "Rain."},
        )
    ]
    contents = [{"role": "user", "parts": [{"text": "Weather in Oslo?"}]}]
    options = {"base_url": model.url}
    async with genai.Client(vertexai=False, api_key="test", http_options=options).aio as client:
        while True:
            config = {"tools": conversation.menu("gemini")}
            reply = await client.models.generate_content(
                model="m", contents=contents, config=config
            )
            if not (results := await conversation.run("gemini", reply.function_calls)):
                break
            contents += [reply.candidates[0].content, *results]

    assert reply.text == "Rain."
    sent = genai.types.Tool.model_validate(model.requests[1]["tools"][0]).function_declarations
    assert [declaration.name for declaration in sent] == ["search_tools", "forecast"]
    assert sent[1].parameters_json_schema == FORECAST.input_schema
    responses, images = map(genai.types.Content.model_validate, model.requests[2]["contents"][-2:])
    (part,) = responses.parts
    answer = part.function_response
    assert (answer.id, answer.name) == ("g2", "forecast")
    assert answer.response == {"output": "Rain in Oslo."}
    assert answer.parts is None
    assert images.parts[-1].inline_data.data == base64.b64decode(PNG)


@not_on_wine("Wine lacks the keep-alive options that the Anthropic SDK sets on a socket")
def test_the_example_agent_searches_calls_asks_and_answers(model, pytestconfig):
    pytest.importorskip("anthropic")
    folder = pytestconfig.rootpath / "example_plugins/example-host"
    model.script += [
        claude_says(use("search_tools", query="ISO week of a day")),
        claude_says(
            use("mcp__dates__iso_week", "t2", day="2026-01-05"),
            use("write_file", "t3", path="refused.md", text="x"),
        ),
        claude_says({"type": "text", "text": "Week 2."}),
    ]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    settings = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "test", "PATH": path}
    agent = subprocess.run(
        [sys.executable, folder / "agent.py", "Which week?"],
        env=os.environ | settings | {"HOSTKIT_DISABLE": "github"},
        input="n\n",
        capture_output=True,
        text=True,
    )
    assert agent.stdout.endswith("[y/N] Week 2.\n"), agent.stderr
    assert "mcp__dates__iso_week" in [tool["name"] for tool in model.requests[1]["tools"]]
    week, write = model.requests[2]["messages"][-1]["content"]
    assert "2026-W02" in week["content"][0]["text"]
    assert write["is_error"]
    assert not (folder / "workspace/refused.md").exists()
