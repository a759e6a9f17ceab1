"""`hostkit serve` with the official Python client, in both eras and over both transports."""

import asyncio

import pytest
from mcp import MCPError

from tests.bridges.server.support import (
    ERAS,
    MODERN,
    SECRET,
    TOKEN,
    Changes,
    User,
    eventually,
    text_of,
    write_skill,
)
from tests.mcp.support import until

pytestmark = [
    pytest.mark.parametrize("era", ERAS),
    pytest.mark.parametrize("transport", ["stdio", "http"]),
]


async def test_a_client_lists_and_calls_tools_and_reads_skills(project, transport, era):
    async with project.client(transport, era) as client:
        assert (client.protocol_version == MODERN) == (era == "auto")
        assert "- report: Write a report." in client.instructions
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {"kit__echo", "load_skill", "read_skill_file"} < tools.keys()
        assert tools["kit__add"].annotations.read_only_hint
        assert tools["kit__wipe"].annotations.destructive_hint

        long = "é\u2028\r\n" * 30_000
        assert await text_of(client, "kit__echo", text=long) == long
        added = await client.call_tool("kit__add", {"a": 1, "b": 2})
        assert added.structured_content == {"sum": 3}
        assert (await client.call_tool("kit__echo", {"text": 1})).is_error
        with pytest.raises(MCPError, match='Did you mean "kit__echo"'):
            await client.call_tool("kit__ecko")

        blocks = (await client.call_tool("kit__everything")).content
        assert [block.model_dump(by_alias=True, exclude_none=True) for block in blocks] == [
            {"type": "text", "text": "words"},
            {"type": "image", "data": "cG5n", "mimeType": "image/png"},
            {"type": "audio", "data": "d2F2", "mimeType": "audio/wav"},
            {
                "type": "resource",
                "resource": {"uri": "note://text", "mimeType": "text/plain", "text": "inside"},
            },
            {
                "type": "resource",
                "resource": {"uri": "note://blob", "mimeType": "application/zip", "blob": "emlw"},
            },
            {"type": "resource_link", "uri": "note://link", "name": "elsewhere"},
        ]

        assert "Steps of report." in await text_of(client, "load_skill", name="report")
        notes = await text_of(client, "read_skill_file", name="report", path="notes.md")
        assert notes == "Notes of report."
        assert "Steps of report." in (await client.get_prompt("report")).messages[0].content.text


async def test_progress_questions_and_cancellation_cross_the_wire(project, transport, era):
    user, steps = User("accept", "decline"), []

    async def progress(*step):
        steps.append(step)

    async with project.client(transport, era, elicitation_callback=user) as client:
        await client.call_tool("kit__count", progress_callback=progress)
        await until(lambda: len(steps) == 3)
        assert steps == [(n, 3, f"step {n}") for n in (1, 2, 3)]

        assert await text_of(client, "kit__wipe", what="cache") == "wiped cache"
        assert "the user declined" in await text_of(client, "kit__wipe", what="disk")
        assert (project.folder / "wiped").read_text() == "cache\n"
        assert '"what": "disk"' in user.questions[1]

        call = asyncio.create_task(client.call_tool("kit__wait"))
        await until(lambda: project.has("started"))
        call.cancel()
        await until(lambda: project.has("cleaned"))
        assert await text_of(client, "kit__greet") == "hello"


async def test_no_secret_reaches_the_client_stderr_or_the_audit_file(project, transport, era):
    user, seen = User("decline"), []

    async def progress(*step):
        seen.append(step)

    async with project.client(transport, era, "--debug", elicitation_callback=user) as client:
        for how in ("return", "raise"):
            seen.append(await client.call_tool("kit__leak", {"how": how}, None, progress))
        seen.append(await client.call_tool("kit__echo", {"text": SECRET}))
        with pytest.raises(MCPError) as unknown:
            await client.get_prompt(SECRET)
        seen += [await client.list_tools(), client.instructions, user.questions, unknown.value]
    for text in (repr(seen), project.stderr(), (project.folder / "audit.jsonl").read_text()):
        assert "[hostkit:masked]" in text
        assert SECRET not in text
        assert TOKEN not in text


@pytest.mark.external
async def test_watch_serves_each_edit_and_survives_a_broken_one(project, transport, era):
    changes, source = Changes(), project.plugin.read_text()
    async with (
        project.client(transport, era, "--watch", message_handler=changes) as client,
        changes.of(client),
    ):

        async def greets(text):
            return await text_of(client, "kit__greet") == text

        assert await greets("hello")
        project.plugin.write_text(source.replace('"hello"', '"good day"'))
        await eventually(lambda: greets("good day"))

        project.plugin.write_text("def activate(:\n")
        await project.printed(r"Warning: .*SyntaxError")
        assert await greets("good day")
        assert "tools" not in changes.heard

        project.plugin.write_text(source.replace("greet", "welcome"))
        await changes.expect("tools")
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names & {"kit__greet", "kit__welcome"} == {"kit__welcome"}

        write_skill(project.folder / "skills", "review")
        await changes.expect("prompts")
        assert [one.name for one in (await client.list_prompts()).prompts] == ["report", "review"]
