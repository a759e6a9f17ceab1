"""The same harmless tools as built-ins, as a plugin and, when this is run, as an MCP server."""

import json
import sys

PROPERTIES = {
    "bash": {"command": {"type": "string"}},
    "read": {"path": {"type": "string"}},
    "fetch": {"url": {"type": "string"}},
    "push": {"branch": {"type": "string", "default": "main"}, "options": {"type": "object"}},
    "wipe": {},
}
SCHEMAS = {name: {"type": "object", "properties": found} for name, found in PROPERTIES.items()}


def tools():
    from hostkit import Tool

    async def handler(**arguments):
        return f"ran {json.dumps(arguments)}"

    return [
        Tool(name=name, description="A stub.", input_schema=schema, handler=handler)
        for name, schema in SCHEMAS.items()
    ]


def activate(api):
    api.register_tools(tools())


def _result(method, parameters):
    if method == "initialize":
        about = {"name": "kit", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        listed = ({"name": name, "inputSchema": schema} for name, schema in SCHEMAS.items())
        return {"tools": [tool | {"description": "A stub."} for tool in listed]}
    if method == "tools/call":
        text = f"ran {json.dumps(parameters.get('arguments', {}))}"
        return {"content": [{"type": "text", "text": text}]}
    return None


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = _result(request["method"], request.get("params", {}))
            unknown = {"error": {"code": -32601, "message": "No such method"}}
            answer = {"result": result} if result else unknown
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
