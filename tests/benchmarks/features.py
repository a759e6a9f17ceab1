"""Features that no peer has, through each door, on small and large inputs."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from hostkit import Host, SyncHost, Tool
from hostkit.config.config import Config
from tests.benchmarks.harness import compare
from tests.benchmarks.workload import ARGUMENTS, functions, plugins

ROWS = [{"id": n, "name": f"row {n}", "tags": ["a", "b"]} for n in range(25_000)]


async def take(rows: list[dict]) -> int:
    return len(rows)


async def give_rows():
    return ROWS


def new_menu(host, format):
    return host.conversation().menu(format)


async def run(report):
    text = "A line of ordinary text, in a long file.\n" * 500_000
    tools = [*functions(1), take, give_rows, Tool(name="give", handler=lambda: text)]
    work = {
        "small call": ("tool_0", ARGUMENTS, 1000),
        "1 MB of JSON rows in": ("take", json.dumps({"rows": ROWS}), 1),
        "1 MB of JSON rows out": ("give_rows", {}, 1),
        "20 MB of text out": ("give", {}, 1),
    }
    # A known secret makes the masking do its whole job.
    config = Config.load(environment={"API_TOKEN": "t" * 32, "HOSTKIT_HOME": tempfile.mkdtemp()})
    async with Host(config, tools=tools, discover=False) as host:
        with SyncHost(config, tools=tools, discover=False) as blocking:
            doors = {"Host": host, "SyncHost": blocking, "Conversation": host.conversation()}
            for title, (name, arguments, repeat) in work.items():
                assert (await host.call(name, arguments)).ok
                calls = {door: partial(one.call, name, arguments) for door, one in doors.items()}
                report.figures(title, await compare(calls, repeat=repeat))

    for count in (10, 500):
        async with Host(plugins=plugins(1, functions(count)), discover=False) as host:
            steps = {f"menu({f!r})": partial(new_menu, host, f) for f in ("anthropic", "gemini")}
            steps["reload, then menu"] = partial(reload_and_list, host)
            report.figures(f"A plugin of {count} tools", await compare(steps))

    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("hostkit")]
        subprocess.run(["git", "init", "-q", folder], check=True)
        runs = {
            " ".join(words): partial(
                subprocess.run, command + words, cwd=folder, capture_output=True, check=True
            )
            for words in (["tools"], ["call", "git__status"], ["search", "history"])
        }
        report.figures("The command line, with the example plugins", await compare(runs, rounds=5))


async def reload_and_list(host):
    await host.reload("p0")
    new_menu(host, "anthropic")
