"""Call a built-in, a plugin, an MCP server and a package through one registry."""

import asyncio
import json
import sys
from pathlib import Path
from textwrap import indent

from files import Files

from hostkit import Host

HERE = Path(__file__).parent
CALLS: list[tuple[str, str, dict[str, object]]] = [
    ("built-in", "read_file", {"path": "todo.md"}),
    ("plugin", "git__log", {"limit": 3}),
    ("MCP server", "mcp__dates__iso_week", {"day": "2026-03-09"}),
    ("package", "mcp__invoice-ops_invoices__query_invoices", {"week": "2026-W11"}),
]


async def main() -> int:
    async with Host(HERE / "hostkit.toml", tools=Files(HERE / "workspace").tools()) as host:
        await host.ready()
        print("Extensions")
        for name, status in host.status().items():
            print(f"  {name:26} {status.state} {status.reason}".rstrip())

        print("\nTools")
        for tool in host.tools():
            print(f"  {tool.name}")

        print("\nSkills")
        for skill in host.skills():
            print(f"  {skill.name}")

        results = []
        for kind, name, arguments in CALLS:
            result = await host.call(name, arguments)
            print(f"\n{kind}: {name} {json.dumps(arguments)}")
            print(indent(result.text.rstrip(), "  " if result.ok else f"  {result.error}: "))
            results.append(result)
    return 0 if all(result.ok for result in results) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
