"""The peers behind one interface: register functions, list their schemas, and return a caller.

Each imports its library itself, so that a process can be timed with one of them alone.
"""

import json


async def mcp_sdk(functions):
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("bench", log_level="WARNING")
    for function in functions:
        server.add_tool(function)
    assert len(await server.list_tools()) == len(functions)
    return lambda name, arguments: lambda: server.call_tool(name, arguments)


async def fastmcp(functions):
    from fastmcp import FastMCP

    server = FastMCP("bench", tools=functions)
    assert len(await server.list_tools()) == len(functions)
    return lambda name, arguments: lambda: server.call_tool(name, arguments)


async def pydantic_ai(functions):
    from pydantic_ai import FunctionToolset, RunContext, RunUsage, ToolCallPart
    from pydantic_ai.models.test import TestModel
    from pydantic_ai.tool_manager import ToolManager

    context = RunContext(deps=None, model=TestModel(), usage=RunUsage())
    manager = await ToolManager(FunctionToolset(functions)).for_run_step(context)
    assert len(manager.tools) == len(functions)

    def caller(name, arguments):
        part = ToolCallPart(name, arguments)
        return lambda: manager.handle_call(part)

    return caller


async def openai_agents(functions):
    from agents import function_tool
    from agents.tool_context import ToolContext

    tools = {function.__name__: function_tool(function) for function in functions}

    def caller(name, arguments):
        text = json.dumps(arguments)
        context = ToolContext(None, tool_name=name, tool_call_id="1", tool_arguments=text)
        invoke = tools[name].on_invoke_tool
        return lambda: invoke(context, text)

    return caller


async def langchain_core(functions):
    from langchain_core.tools import tool

    tools = {function.__name__: tool(function) for function in functions}
    assert all(one.args for one in tools.values())
    return lambda name, arguments: lambda: tools[name].ainvoke(arguments)


PEERS = {
    "MCP SDK": mcp_sdk,
    "FastMCP": fastmcp,
    "pydantic-ai": pydantic_ai,
    "openai-agents": openai_agents,
    "langchain-core": langchain_core,
}
