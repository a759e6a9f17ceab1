"""Harmless tools, and a host around them."""

from typing import Any

from hostkit import Decision, Host, Tool, hookimpl


def echo_tool(name: str, *arguments: str, **options: Any) -> Tool:
    """A tool that takes any JSON under these argument names, and does nothing."""

    async def handler(**given: Any) -> str:
        return "ran"

    schema = {"type": "object", "properties": {argument: {} for argument in arguments}}
    return Tool(name=name, description="A stub.", input_schema=schema, handler=handler, **options)


TOOLS = [
    echo_tool("bash", "command", "cwd"),
    echo_tool("read", "path"),
    echo_tool("write", "path", "content"),
    echo_tool("fetch", "url"),
    echo_tool("note", "text", "options"),
]


def voting(vote, name="voter"):
    class Voter:
        def activate(self, api): ...

        @hookimpl
        async def classify_call(self, call):
            return vote and Decision(vote, f"{name} says so")

    Voter.name = name
    return Voter


def rule(tool: str, argument: str, **matchers: Any) -> dict[str, Any]:
    return {"tool": tool, "when": {argument: matchers}}


def shell(*patterns: str) -> list[dict[str, Any]]:
    return [rule("bash", "command", shell=pattern) for pattern in patterns]


def host_with(permissions: dict[str, Any], tools: Any = TOOLS, **options: Any) -> Host:
    return Host({"permissions": permissions}, tools=tools, discover=False, **options)


async def decide(permissions: dict[str, Any], name: str, /, **arguments: Any) -> Decision:
    async with host_with(permissions) as host:
        return await host.check(name, arguments)


async def action(permissions: dict[str, Any], name: str, /, **arguments: Any) -> str:
    return (await decide(permissions, name, **arguments)).action


async def outcomes(permissions: dict[str, Any], name: str, argument: str, values: list) -> dict:
    """The values, grouped by what one host decides about each."""
    found = {}
    async with host_with(permissions) as host:
        for value in values:
            found.setdefault((await host.check(name, {argument: value})).action, []).append(value)
    return found
