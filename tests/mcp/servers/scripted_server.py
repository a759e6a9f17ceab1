"""A stdio MCP server that does what a JSON file says, and logs what it hears beside that file.

Usage: python scripted_server.py SCRIPT [IGNORED...]

tools    what it lists. Each answers with its name, its arguments and facts about the process
delay    seconds before it starts to read
modern   speak only 2026-07-28
about    added to the answer to initialize or server/discover
replies  by method or tool name, a list of steps that replaces the usual answer. A step is a
         message (without a method it takes the request's id), a raw line, or Python to `exec`
"""

import json
import os
import sys
import time
from pathlib import Path

MODERN = "2026-07-28"


def usual(script, request):
    method, params = request["method"], request.get("params") or {}
    about = {"capabilities": {"tools": {}}, **script.get("about", {})}
    fresh = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    match method, bool(script.get("modern")):
        case "initialize", False:
            server = {"name": "scripted", "version": "1"}
            return {"result": {"protocolVersion": "2025-11-25", "serverInfo": server, **about}}
        case "initialize", True:
            data = {"supported": [MODERN], "requested": params["protocolVersion"]}
            return {"error": {"code": -32022, "message": "Unsupported version", "data": data}}
        case "server/discover", True:
            return {"result": {"supportedVersions": [MODERN], **about, **fresh}}
        case "tools/list", _:
            return {"result": {"tools": script["tools"], **fresh}}
        case "tools/call", _:
            facts = {"env": dict(os.environ), "cwd": str(Path.cwd()), "argv": sys.argv[2:]}
            data = {"arguments": params.get("arguments"), "python": sys.executable, **facts}
            text = [{"type": "text", "text": params["name"]}]
            return {"result": {"content": text, "structuredContent": data, **fresh}}
    return {"error": {"code": -32601, "message": "Method not found"}}


def steps(script, request):
    replies = script.get("replies", {})
    key = (request.get("params") or {}).get("name", request["method"])
    for step in replies.get(key, [usual(script, request)]):
        own_id = {} if isinstance(step, str) or "method" in step else {"id": request["id"]}
        yield step if isinstance(step, str) else {"jsonrpc": "2.0", **own_id, **step}


def main(path):
    def log(**event):
        with path.with_suffix(".log").open("a", encoding="utf-8") as file:
            file.write(json.dumps({"pid": os.getpid(), **event}) + "\n")

    log(method="started")
    time.sleep(json.loads(path.read_text()).get("delay", 0))
    for line in sys.stdin.buffer:
        log(**(request := json.loads(line)))
        if "id" in request and "method" in request:
            for step in steps(json.loads(path.read_text()), request):
                if isinstance(step, dict) and "exec" in step:
                    exec(step["exec"])
                else:
                    print(step if isinstance(step, str) else json.dumps(step), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
