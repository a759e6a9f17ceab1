"""A stdio MCP server that reports its arguments, environment and working directory."""

import json
import os
import sys


def answer(message):
    if message["method"] == "initialize":
        info = {"name": "probe", "version": "1"}
        version = message["params"]["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
    if message["method"] == "tools/list":
        return {"tools": [{"name": "probe", "inputSchema": {"type": "object"}}]}
    if message["method"] == "tools/call":
        facts = {"args": sys.argv[1:], "env": dict(os.environ), "cwd": os.path.realpath(".")}
        return {"content": [], "structuredContent": facts}
    return None


def reply(message):
    result = answer(message)
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome})


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(reply(request), flush=True)
