"""Stand-ins for GitHub and an HTTP MCP server, which say whose token each request carried.

They run in a process of their own, so that they count in none of the host's figures.
"""

import hashlib
import socket
import subprocess
import sys
from contextlib import contextmanager

LONG_OUTPUT = 30_000


def digest(token):
    """What the mocks answer with, since the host would mask the token itself."""
    return hashlib.sha256(token.encode()).hexdigest()[:16]


def config(url, token="${user:TOKEN}"):
    return {
        "plugins": {"github": {"config": {"base_url": url, "token": token}}},
        "mcp": {"tracker": {"url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {token}"}}},
        "permissions": {"allow": ["mcp__tracker__*"]},
    }


@contextmanager
def running():
    """Start the mocks, and give their URL."""
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        descriptor = listener.fileno()
        command = [sys.executable, "-m", __name__, str(descriptor)]
        with subprocess.Popen(command, pass_fds=[descriptor]) as process:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                process.kill()


def serve(listener):
    import uvicorn
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse, Response
    from starlette.routing import Route

    def token_of(request):
        return request.headers["Authorization"].removeprefix("Bearer ")

    async def issues(request):
        title = f"{request.path_params['name']} {digest(token_of(request))}"
        issue = {"number": 1, "title": title, "state": "open", "labels": [], "html_url": ""}
        return JSONResponse(issue if request.method == "POST" else [issue])

    async def mcp(request):
        message = await request.json()
        if "id" not in message:
            return Response(status_code=202)
        answer = mcp_answer(message["method"], message.get("params", {}), token_of(request))
        return JSONResponse({"jsonrpc": "2.0", "id": message["id"], **answer})

    routes = [
        Route("/repos/{owner}/{name}/issues", issues, methods=["GET", "POST"]),
        Route("/mcp", mcp, methods=["POST"]),
    ]
    settings = uvicorn.Config(Starlette(routes=routes), log_level="error", timeout_keep_alive=3600)
    uvicorn.Server(settings).run([listener])


def mcp_answer(method, parameters, token):
    """Each token sees three common tools, and one that is named after it."""
    own = digest(token)
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tracker", "version": "1"}}
        return {"result": {"protocolVersion": "2025-11-25", **about}}
    if method == "tools/list":
        names = ["whoami", "long_report", "echo_token", f"board_{own}"]
        return {
            "result": {"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in names]}
        }
    if method == "tools/call":
        texts = {"echo_token": token, "long_report": "." * LONG_OUTPUT + own}
        text = texts.get(parameters["name"], f"{parameters['arguments'].get('mark')} {own}")
        return {"result": {"content": [{"type": "text", "text": text}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
