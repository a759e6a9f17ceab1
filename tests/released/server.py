"""An MCP server whose answers never change, unlike those that a newer SDK might give."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"item": {"type": "string", "title": "Item"}}}
TOOL = {"name": "price", "description": "Get a price.\u200b", "inputSchema": SCHEMA}
ANSWERS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "shop", "version": "1"},
        "instructions": "Prices are in euros.",
    },
    "tools/list": {"tools": [TOOL | {"annotations": {"openWorldHint": True}, "_meta": {"a": 1}}]},
    "tools/call": {"content": [{"type": "text", "text": "3"}]},
}

for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = ANSWERS.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No."}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
