"""The reference servers from npm."""

import os

import pytest

from tests.mcp.support import free_port, host_of, listening, messages, npm_script, until

pytestmark = pytest.mark.external


def node(package, *arguments, **settings):
    return {"command": "node", "args": [npm_script(package), *arguments], **settings}


async def exercise_everything(server):
    progress = []
    async with host_of(s=server, options={"elicit": lambda _: {"name": "tester"}}) as host:

        async def call(name, **arguments):
            result = await host.call(
                f"mcp__s__{name}", arguments, on_progress=lambda done, *_: progress.append(done)
            )
            assert result.ok, result.text
            return result

        assert "hello" in (await call("echo", message="hello")).text
        assert "image" in [block.type for block in (await call("get-tiny-image")).content]
        assert (
            "temperature" in (await call("get-structured-content", location="Chicago")).structured
        )
        await call("trigger-long-running-operation", duration=0.2, steps=2)
        assert progress == [1, 2]
        await until(lambda: host.catalog.tool("mcp__s__trigger-elicitation-request"))
        assert "tester" in (await call("trigger-elicitation-request")).text
        first = (await host.server("s").resources())[0]
        assert (await call("read_resource", uri=first.uri)).text
        assert await host.server("s").resource_templates()
        prompt = (await host.server("s").prompts())[0]
        assert await host.server("s").get_prompt(prompt.name)
        # One tool needs task execution, and the instructions tell the model what to answer.
        lines = messages(host).splitlines()
        assert [one for one in lines if "as a task" not in one and "not trusted" not in one] == []


async def test_everything_over_stdio():
    await exercise_everything(node("server-everything", "stdio"))


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
async def test_everything_over_http_and_across_a_restart(transport, path):
    port = free_port()
    server = {"url": f"http://127.0.0.1:{port}/{path}"}

    def running():
        command = ["node", npm_script("server-everything"), transport]
        return listening(command, port, env={"PATH": os.environ["PATH"], "PORT": str(port)})

    async with host_of(s=server, options={"startup": "on_demand"}) as host:
        async with running():
            await exercise_everything(server)
            assert (await host.call("mcp__s__echo", {"message": "before"})).ok
        async with running():
            assert (await host.call("mcp__s__echo", {"message": "after"})).ok


async def test_filesystem_and_memory(tmp_path):
    files = node("server-filesystem", str(tmp_path))
    memory = node("server-memory", env={"MEMORY_FILE_PATH": str(tmp_path / "memory.jsonl")})
    async with host_of(files=files, memory=memory) as host:
        path = str(tmp_path / "a.txt")
        assert (await host.call("mcp__files__write_file", {"path": path, "content": "größe"})).ok
        assert (await host.call("mcp__files__read_text_file", {"path": path})).text == "größe"
        entity = {"name": "Oslo", "entityType": "city", "observations": ["cold"]}
        assert (await host.call("mcp__memory__create_entities", {"entities": [entity]})).ok
        assert (await host.call("mcp__memory__read_graph")).structured["entities"] == [entity]
        assert messages(host) == ""
