import json
import re

import pytest

from hostkit import Tool, ToolError, ToolResult
from hostkit.tools.result import ImageBlock, ResourceBlock, TextBlock
from tests.conversation.conftest import PNG, names, returning, use

MARK = re.compile(r"\n\[Output truncated: [^\n]* with (\{.*\})\.\]\Z")


async def whole(conversation, result, cap=25_000):
    """Follow the marks to the end, as a model would."""
    pages = []
    while True:
        assert len(result.text) <= cap
        if not (mark := MARK.search(result.text)):
            return "".join([*pages, result.text])
        pages.append(result.text[: mark.start()])
        result = await conversation.call("read_output", mark[1])


async def test_three_megabytes_are_capped_marked_and_can_be_read_to_the_end(open_host):
    text = "".join(f"line {number:07} 世界\n" for number in range(190_000))
    host = await open_host([returning(text)])
    conversation = host.conversation()
    assert await whole(conversation, await conversation.call("give")) == text
    assert names(conversation) == ["give", "read_output"]
    assert (await host.call("give", {})).text == text
    assert not (await host.conversation().call("read_output", {"id": "output-1"})).ok


@pytest.mark.parametrize("size", [24_999, 25_000, 25_001, 49_600, 49_601])
async def test_only_text_over_the_cap_is_cut(open_host, size):
    conversation = (await open_host([returning("x" * size)])).conversation()
    result = await conversation.call("give")
    assert bool(MARK.search(result.text)) == (size > 25_000)
    assert await whole(conversation, result) == "x" * size


BIG = {"rows": [f"row{number}" for number in range(9_000)]}


@pytest.mark.parametrize(
    "value",
    [
        BIG,
        ToolResult(structured=BIG),
        ToolResult((TextBlock("Done."),), BIG),
        [TextBlock(row) for row in BIG["rows"]],
        ResourceBlock("file:///big", text=json.dumps(BIG)),
        [ResourceBlock(f"file:///{row}") for row in BIG["rows"]],
    ],
    ids=["data", "structured", "both", "blocks", "resource", "links"],
)
async def test_the_cap_covers_every_kind_of_content(open_host, value):
    conversation = (await open_host([returning(value)])).conversation()
    result = await conversation.call("give")
    assert (result.structured, len(result.content)) == (None, 1)
    assert (await whole(conversation, result)).count("row8999") == 1


async def test_text_and_structured_content_share_the_cap(open_host):
    conversation = (await open_host([returning({"text": "x" * 20_000})])).conversation()
    result = await conversation.call("give")
    assert (json.loads(result.text), result.structured) == ({"text": "x" * 20_000}, None)


async def test_a_long_error_is_capped_and_stays_an_error(open_host):
    def fail():
        raise ToolError("no " * 2_000)

    host = await open_host(
        [Tool(name="fail", handler=fail)], {"conversation": {"max_output": 1000}}
    )
    result = await host.conversation().call("fail")
    assert result.error == "failed"
    assert len(result.text) <= 1_000


@pytest.mark.parametrize(
    ("text", "structured", "seen"),
    [
        ('{"a": "\\u00e9\\n"}', {"a": "é\n"}, '{"a": "\\u00e9\\n"}'),
        ("two\nlines", {"result": "two\nlines", "next": None}, "two\nlines"),
        ("[1,\n 2]", {"result": [1, 2]}, "[1,\n 2]"),
        ("Moved 5", {"amount": -5}, 'Moved 5\n{"amount":-5}'),
        ("Done.", {"id": 7}, 'Done.\n{"id":7}'),
    ],
)
async def test_structured_content_is_shown_unless_the_text_says_it(
    open_host, text, structured, seen
):
    host = await open_host([returning(ToolResult((TextBlock(text),), structured))])
    result = await host.conversation().call("give")
    assert (result.text, result.structured) == (seen, structured)


@pytest.mark.parametrize("copy", [PNG, f"data:image/png;base64,{PNG}"])
async def test_an_image_repeated_in_structured_content_reaches_the_model_once(open_host, copy):
    value = ToolResult((ImageBlock(PNG, "image/png"),), {"shots": [{"data": copy, "width": 640}]})
    conversation = (await open_host([returning(value)])).conversation()
    for format, call in (("anthropic", use("give")), ("mcp", {"name": "give"})):
        sent = json.dumps(await conversation.run(format, [call]))
        assert sent.count(PNG) == 1
        assert "640" in sent


async def test_an_image_survives_the_cut_of_its_text(open_host):
    image = ImageBlock(PNG, "image/png")
    host = await open_host([returning([TextBlock("x" * 30_000), image])])
    assert (await host.conversation().call("give")).content[1:] == (image,)


async def test_media_past_the_limits_are_left_out_with_a_note(open_host):
    images = [ImageBlock("A" * (5 * 2**20 + 4), "image/png"), *[ImageBlock(PNG, "image/png")] * 21]
    result = await (await open_host([returning(images)])).conversation().call("give")
    assert sum(block.type == "image" for block in result.content) == 20
    assert result.text == "[image left out: too large]\n[image left out: over the limit of 20]"


async def test_a_binary_resource_is_an_image_or_a_note(open_host):
    blocks = [
        ResourceBlock("file:///a", "image/png", data=PNG),
        ResourceBlock("file:///b", "application/zip", data="UEsD"),
    ]
    result = await (await open_host([returning(blocks)])).conversation().call("give")
    assert result.content == (
        ImageBlock(PNG, "image/png"),
        TextBlock("[resource: file:///b, application/zip; binary, not shown]"),
    )


async def test_a_lone_surrogate_does_not_reach_the_provider(open_host):
    conversation = (await open_host([returning("caf\udce9 ☕")])).conversation()
    assert (await conversation.call("give")).text == "caf? ☕"


async def test_the_store_drops_the_oldest_output_first(open_host):
    config = {"conversation": {"max_output": 1_000, "stored_output": 5_000}}
    conversation = (await open_host([returning("x" * 2_000)], config)).conversation()
    for _ in range(3):
        await conversation.call("give")
    reads = [await conversation.call("read_output", {"id": f"output-{n}"}) for n in (1, 2, 3)]
    assert [read.ok for read in reads] == [False, True, True]
    assert "Call the tool again" in reads[0].text
    past = await conversation.call("read_output", {"id": "output-3", "offset": 2_000})
    assert past.text == 'Output "output-3" ends at 2000 characters. Give a smaller offset.'


async def test_an_output_larger_than_the_store_says_what_was_not_kept(open_host):
    config = {"conversation": {"max_output": 1_000, "stored_output": 5_000}}
    conversation = (await open_host([returning("x" * 9_000)], config)).conversation()
    text = await whole(conversation, await conversation.call("give"), 1_000)
    assert text == "x" * 4_600 + "\n[4400 more characters were not kept. Ask the tool for less.]"
