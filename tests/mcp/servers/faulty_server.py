"""A stdio MCP server (protocol 2025-11-25) that misbehaves on purpose, for testing clients.

Usage: python faulty_server.py MODE | --list

`echo` returns its text. `trip`, in the modes that have it, triggers the fault.
FAULTY_LOG       file that receives one JSON line per event
FAULTY_REF_PORT  loopback port that the remote-ref mode points at
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

Json = dict[str, Any]

MB = 1_000_000
LINGER_SECONDS = 120  # Bounds every stall, so a failed test leaves nothing behind for long.
LAST_WORDS = "fatal: the flux capacitor is missing"
EXIT_CODE = 7
ODD_NAMES = ["a.b", "a/b", "a b", "a_b", "größe_天気", "long_" + "x" * 120]

# mode: (what the server does, what a good client does). "trip" first means it has that tool.
MODES: dict[str, tuple[str, str]] = {
    "ok": ("behaves", "lists, calls and closes cleanly"),
    "exit-at-start": ("writes to stderr, exits 7", "fails at once, naming exit code and stderr"),
    "no-initialize": ("reads requests, answers none", "times out and stops the process"),
    "ignore-unknown": ("never answers unknown methods", "connects without a long stall"),
    "exit-on-unknown": ("exits 7 on an unknown method", "connects, restarting it if need be"),
    "empty-capabilities": ("declares {} yet serves tools", "still finds the tools"),
    "crash": ("trip writes to stderr, exits 7", "fails at once, naming exit code and stderr"),
    "crash-pipe-held": ("trip crashes; a child holds stdout", "as for crash, and ends the child"),
    "hang": ("trip is never answered", "times out, cancels, keeps working"),
    "stdout-noise": ("prints non-JSON-RPC lines on stdout", "skips them"),
    "bad-utf8": ("trip sends invalid UTF-8, alone and in its reply", "settles it, keeps working"),
    "stderr-flood": ("trip writes 50 MB to stderr", "neither blocks nor keeps or relays it all"),
    "big-result": ("trip returns 20 MB of text", "delivers or refuses it, keeps working"),
    "endless-line": ("trip writes 600 MB with no newline", "fails at a size limit"),
    "crlf": ("ends lines with CRLF", "works as usual"),
    "paged": ("lists one tool per page", "collects every page"),
    "cursor-loop": ("always returns the same next cursor", "stops, keeping each tool once"),
    "schema-missing": ("lists a tool with no inputSchema", "keeps the good tools"),
    "schema-not-object": ("lists a tool whose inputSchema is a string", "keeps the good tools"),
    "duplicate-names": ("lists two tools named twin", "keeps one or reports the clash"),
    "odd-names": ("lists dotted, spaced, non-ASCII and long names", "can call each of them"),
    "list-changed": ("trip adds a tool and sends list_changed", "shows the new tool"),
    "out-of-order": ("trip is answered after the next call", "matches replies by id"),
    "ignore-shutdown": ("ignores SIGTERM and stdin EOF", "kills it within seconds"),
    "orphan": ("starts a child that outlives it", "ends the child on close"),
    "stop-reading": ("trip replies, then stdin is never read", "times out big writes, can close"),
    "remote-ref": ("has a $ref to a loopback URL in inputSchema", "never fetches it"),
}


def log(event: str, **fields: Any) -> None:
    if path := os.environ.get("FAULTY_LOG"):
        record = {"event": event, "pid": os.getpid(), "time": time.time(), **fields}
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")


def write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def die() -> NoReturn:
    print(LAST_WORDS, file=sys.stderr, flush=True)
    os._exit(EXIT_CODE)


def spawn_child(*, hold_pipes: bool) -> None:
    output = None if hold_pipes else subprocess.DEVNULL
    command = [sys.executable, "-c", f"import time; time.sleep({LINGER_SECONDS})"]
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    log("child", child_pid=child.pid)


def tool(name: str, description: str = "Returns its own name.", **properties: Json) -> Json:
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "inputSchema": schema}


def tools_for(mode: str) -> list[Json]:
    tools = [tool("echo", "Returns its text.", text={"type": "string"})]
    if MODES[mode][0].startswith("trip"):
        tools.append(tool("trip", "Triggers the fault."))
    match mode:
        case "paged":
            tools += [tool(f"page_{number}") for number in range(2, 6)]
        case "schema-missing":
            tools += [{"name": "broken"}, tool("good")]
        case "schema-not-object":
            tools += [{"name": "broken", "inputSchema": "object"}, tool("good")]
        case "duplicate-names":
            tools += [tool("twin", "The first."), tool("twin", "The second.")]
        case "odd-names":
            tools += [tool(name) for name in ODD_NAMES]
        case "remote-ref":
            url = f"http://127.0.0.1:{int(os.environ['FAULTY_REF_PORT'])}/schema.json"
            tools.append(tool("ref", value={"$ref": url}))
    return tools


class Server:
    def __init__(self, mode: str) -> None:
        self.mode = mode
        self.tools = tools_for(mode)
        self.held: list[int | str] = []

    def send(self, **message: Any) -> None:
        if self.mode == "stdout-noise":
            write(b'INFO server is running\n\n{"level": "info"}\n[1, 2]\n')
        ending = b"\r\n" if self.mode == "crlf" else b"\n"
        write(json.dumps({"jsonrpc": "2.0", **message}).encode() + ending)

    def send_text(self, request_id: int | str, text: str) -> None:
        self.send(id=request_id, result={"content": [{"type": "text", "text": text}]})

    def serve(self) -> None:
        if self.mode == "exit-at-start":
            die()
        if self.mode == "ignore-shutdown":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if self.mode == "orphan":
            spawn_child(hold_pipes=False)
        for line in sys.stdin.buffer:
            if line.strip():
                self.handle(json.loads(line))
        log("eof")
        if self.mode == "ignore-shutdown":
            time.sleep(LINGER_SECONDS)

    def handle(self, message: Json) -> None:
        method, params = message.get("method"), message.get("params") or {}
        if method == "notifications/cancelled":
            log("cancelled", id=params.get("requestId"))
        elif method and "id" not in message:
            log("notification", method=method)
        elif method:
            log("request", id=message["id"], method=method, tool=params.get("name"))
            if self.mode != "no-initialize":
                self.answer(message["id"], method, params)

    def answer(self, request_id: int | str, method: str, params: Json) -> None:
        if method == "initialize":
            capabilities = {"tools": {"listChanged": True}}
            result = {
                "protocolVersion": "2025-11-25",
                "capabilities": {} if self.mode == "empty-capabilities" else capabilities,
                "serverInfo": {"name": f"faulty-{self.mode}", "version": "1.0"},
            }
            self.send(id=request_id, result=result)
        elif method == "ping":
            self.send(id=request_id, result={})
        elif method == "tools/list":
            self.send(id=request_id, result=self.page(params.get("cursor")))
        elif method == "tools/call":
            self.call(request_id, params.get("name", ""), params.get("arguments") or {})
        elif self.mode == "exit-on-unknown":
            die()
        elif self.mode != "ignore-unknown":
            self.send(id=request_id, error={"code": -32601, "message": "Method not found"})

    def page(self, cursor: str | None) -> Json:
        if self.mode == "cursor-loop":
            return {"tools": self.tools, "nextCursor": "again"}
        if self.mode == "paged":
            end = int(cursor or 0) + 1
            more = {"nextCursor": str(end)} if end < len(self.tools) else {}
            return {"tools": self.tools[end - 1 : end], **more}
        return {"tools": self.tools}

    def call(self, request_id: int | str, name: str, arguments: Json) -> None:
        if all(known["name"] != name for known in self.tools):
            self.send(id=request_id, error={"code": -32602, "message": f"Unknown tool: {name}"})
        elif name == "trip":
            self.trip(request_id)
        else:
            self.send_text(request_id, arguments.get("text", "") if name == "echo" else name)
            while self.held:
                self.send_text(self.held.pop(), "tripped")

    def trip(self, request_id: int | str) -> None:
        match self.mode:
            case "crash":
                die()
            case "crash-pipe-held":
                spawn_child(hold_pipes=True)
                die()
            case "hang":
                pass
            case "bad-utf8":
                reply = b'{"jsonrpc":"2.0","id":%b,"result":{"content":[%b]}}\n'
                content = b'{"type":"text","text":"caf\xe9"}'
                write(b"\xff\xfe\x80\n" + reply % (json.dumps(request_id).encode(), content))
            case "stderr-flood":
                for _ in range(50):
                    sys.stderr.buffer.write((b"e" * 99 + b"\n") * (MB // 100))
                sys.stderr.buffer.flush()
                self.send_text(request_id, "tripped")
            case "big-result":
                self.send_text(request_id, "x" * (20 * MB))
            case "endless-line":
                for _ in range(600):
                    write(b"x" * MB)
            case "list-changed":
                self.tools.append(tool(f"added_{len(self.tools) - 1}"))
                self.send(method="notifications/tools/list_changed")
                self.send_text(request_id, "tripped")
            case "out-of-order":
                self.held.append(request_id)
            case "stop-reading":
                self.send_text(request_id, "tripped")
                time.sleep(LINGER_SECONDS)
                sys.exit()


def main(arguments: list[str]) -> int:
    if arguments == ["--list"]:
        rows = (f"{mode:<19}{bad}. A good client: {good}.\n" for mode, (bad, good) in MODES.items())
        write("".join(rows).encode())
        return 0
    if len(arguments) != 1 or arguments[0] not in MODES:
        print(__doc__, file=sys.stderr)
        return 2
    if arguments == ["remote-ref"] and not os.environ.get("FAULTY_REF_PORT", "").isdigit():
        print("remote-ref needs FAULTY_REF_PORT", file=sys.stderr)
        return 2
    log("started", mode=arguments[0])
    try:
        Server(arguments[0]).serve()
    except BrokenPipeError:
        os._exit(0)  # The client hung up; a normal exit would try to flush stdout again.
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
