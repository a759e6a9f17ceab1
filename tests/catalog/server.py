"""A stdio MCP server that offers whatever a JSON file says. Calling a tool re-reads the file."""

import json
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    offer = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "shop", "version": "1"},
            "instructions": offer["instructions"],
        },
        "tools/list": {"tools": offer["tools"]},
        "tools/call": {"content": [{"type": "text", "text": "done"}]},
    }
    if request["method"] in results:
        send(id=request["id"], result=results[request["method"]])
    else:
        send(id=request["id"], error={"code": -32601, "message": "unknown method"})
    if request["method"] == "tools/call":
        send(method="notifications/tools/list_changed")
