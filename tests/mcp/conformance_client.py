"""The client that the official conformance suite drives. It does everything through `Host`."""

import asyncio
import json
import os
import sys

import httpx2

from hostkit import ExtensionError, Host

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
SAMPLES = {"string": "text", "number": 1, "integer": 1, "boolean": True}
# A person would not log in for ever.
MAX_LOGINS = 3


def oauth_settings():
    if SCENARIO == "auth/basic-cimd":
        return {"client_metadata_url": "https://conformance-test.local/client-metadata.json"}
    return {key: CONTEXT[key] for key in ("issuer", "client_id", "client_secret") if key in CONTEXT}


async def browse(url):
    async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
        await browser.get(url)


def calls(host):
    tools = {tool.original_name: tool for tool in host.tools()}
    for call in CONTEXT.get("toolCalls", ()):
        yield tools[call["name"]].name, call["arguments"]
    for tool in () if "toolCalls" in CONTEXT else tools.values():
        properties, required = (
            tool.input_schema.get(key, ()) for key in ("properties", "required")
        )
        yield tool.name, {key: SAMPLES.get(properties[key].get("type")) for key in required}


async def exercise(host, server):
    for name, arguments in list(calls(host)):
        print(name, await host.call(name, arguments))
    if SCENARIO == "http-standard-headers":
        for resource in await server.resources():
            await server.read_resource(resource.uri)
        for prompt in await server.prompts():
            await server.get_prompt(prompt.name)


async def main(url):
    config = {
        "mcp": {"s": {"url": url, "oauth": oauth_settings(), "timeout": 10}},
        "permissions": {"default": "allow"},
    }
    async with Host(config, discover=False, startup="live", elicit=lambda _: True) as host:
        server = host.server("s")
        await exercise(host, server)
        for _ in range(MAX_LOGINS):
            if not server.needs_login:
                break
            try:
                await server.login(open_url=browse)
            except ExtensionError as error:
                print(error)
            await exercise(host, server)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[-1]))
