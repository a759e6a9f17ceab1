"""An MCP server for hostkit to serve on. Its tool asks, in whichever way its era has.

With the argument `legacy`, it speaks only the handshake era.
"""

import sys

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.runner import serve_loop
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

FORM = {"type": "object", "properties": {"colour": {"type": "string"}}}
orders = []


async def list_tools(context, params):
    hints = types.ToolAnnotations(destructive_hint=False)
    tool = types.Tool(name="order", input_schema={"type": "object"}, annotations=hints)
    return types.ListToolsResult(tools=[tool])


async def call_tool(context, params):
    assert context.session.client_capabilities.elicitation is not None
    if params.input_responses:
        answer = params.input_responses["colour"]
    else:
        orders.append(params.name)
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            form = types.ElicitRequestFormParams(message="Which colour?", requested_schema=FORM)
            requests = {"colour": types.ElicitRequest(params=form)}
            return types.InputRequiredResult(input_requests=requests)
        answer = await context.session.elicit_form("Which colour?", FORM, context.request_id)
    text = f"Order {len(orders)} is {answer.content['colour']}."
    return types.CallToolResult(content=[types.TextContent(text=text)])


async def list_prompts(context, params):
    item = types.PromptArgument(name="item", required=True)
    return types.ListPromptsResult(prompts=[types.Prompt(name="review", arguments=[item])])


async def get_prompt(context, params):
    text = types.TextContent(text=f"Review the {params.arguments['item']}.")
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=text)])


async def main():
    server = Server(
        "shop",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )
    async with stdio_server() as streams:
        if "legacy" in sys.argv:
            await serve_loop(server, *streams, lifespan_state=None)
        else:
            await server.run(*streams, server.create_initialization_options())


anyio.run(main)
