"""A host with the tools and skills that the conformance suite calls by name.

Run as `conformance_server.py command|app PORT SKILLS`. The suite can send no token.
"""

import asyncio
import sys
from pathlib import Path

import uvicorn

from hostkit import (
    AudioBlock,
    Host,
    ImageBlock,
    ResourceBlock,
    Tool,
    ToolContext,
    ToolError,
    ToolResult,
    hookimpl,
)
from hostkit.bridges.server import asgi_app
from hostkit.bridges.server.loopback import LoopbackServer

kind, port, skills = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])

IMAGE = ImageBlock(b"png", "image/png")
NOTE = ResourceBlock("test://note", "text/plain", text="A note.")
TEXT = {"type": "string"}
CONTACT = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
    "properties": {"name": TEXT, "address": {"$ref": "#/$defs/address"}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["name"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}
ROUTED = {"type": "object", "properties": {"region": TEXT | {"x-mcp-header": "Region"}}}
DEFAULTS = {
    "name": TEXT | {"default": "John Doe"},
    "age": {"type": "integer", "default": 30},
    "score": {"type": "number", "default": 95.5},
    "status": TEXT | {"enum": ["active", "inactive", "pending"], "default": "active"},
    "verified": {"type": "boolean", "default": True},
}
OPTIONS = TEXT | {"enum": ["option1", "option2", "option3"]}
TITLED = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
ENUMS = {
    "untitledSingle": OPTIONS,
    "titledSingle": TEXT | {"oneOf": TITLED},
    "legacyEnum": TEXT | {"enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
    "untitledMulti": {"type": "array", "items": OPTIONS},
    "titledMulti": {"type": "array", "items": {"anyOf": TITLED}},
}
ASKING = ["elicitation", "request_state", "tampered_state"]


def returning(name, value="Done.", **fields):
    return Tool(name=name, description="Answer.", handler=lambda **_: value, **fields)


def asking(name, *forms):
    """A tool that puts one question for each form's fields."""

    async def ask(context, message="Fill this in.", **_):
        return [await context.ask(message, {"properties": fields}) for fields in forms]

    return Tool(name=name, description="Ask.", handler=ask, context_parameter="context")


async def test_error_handling():
    """Fail."""
    raise ToolError("It failed.")


async def test_tool_with_progress(context: ToolContext):
    """Report three times."""
    for step in (0, 50, 100):
        context.progress(step, 100)
        await asyncio.sleep(0.05)
    return "Done."


class Extra:
    """Each reload offers another tool and other skills."""

    name, count = "extra", 0

    def activate(self, api):
        self.count += 1
        api.register_tools([returning(f"tool_{self.count}")])
        api.register_skills(skills / str(self.count % 2))


class Attachments:
    """A skill is text, so a hook adds what two scenarios want in a prompt."""

    name = "attachments"

    def activate(self, api):
        self.blocks = {"test_prompt_with_image": IMAGE, "test_prompt_with_embedded_resource": NOTE}

    @hookimpl
    def after_call(self, call, result):
        block = self.blocks.get(call.arguments.get("name"))
        return block and ToolResult((block, *result.content))


async def change():
    await host.reload("extra")


tools = [
    returning("test_simple_text"),
    returning("test_logging_tool"),
    returning("test_image_content", IMAGE),
    returning("test_audio_content", AudioBlock(b"wav", "audio/wav")),
    returning("test_embedded_resource", NOTE),
    returning("test_multiple_content_types", ["Three kinds.", IMAGE, NOTE]),
    returning("json_schema_2020_12_tool", input_schema=CONTACT),
    returning("routed", input_schema=ROUTED),
    returning("test_streaming_elicitation", destructive=True),
    *(returning(f"test_input_required_result_{name}", destructive=True) for name in ASKING),
    *(
        Tool(name=f"test_trigger_{what}_change", description="Change.", handler=change)
        for what in ("tool", "prompt")
    ),
    asking("test_elicitation", {"username": TEXT, "email": TEXT}),
    asking("test_elicitation_sep1034_defaults", DEFAULTS),
    asking("test_elicitation_sep1330_enums", ENUMS),
    asking("test_input_required_result_multi_round", {"name": TEXT}, {"color": TEXT}),
    test_error_handling,
    test_tool_with_progress,
]
ask = {"tool": "load_skill", "when": {"name": {"equals": "test_input_required_result_prompt"}}}
config = {"skills": [str(skills / "fixed")], "permissions": {"ask": [ask]}}
host = Host(config, tools=tools, plugins=[Extra(), Attachments()], discover=False)

if kind == "app":
    uvicorn.run(asgi_app(host, token=None), port=port)
else:
    asyncio.run(LoopbackServer(host, port, None, watch=False).serve())
