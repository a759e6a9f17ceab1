import json
import subprocess
import sys

from hostkit import hookimpl
from tests.support import host_of, plugin

CALLER = """
from hostkit import SyncHost, hookimpl
from tests.support import host_of, plugin
def echo(number: int): return number
with SyncHost({"audit_file": "audit.jsonl"}, tools=[echo], discover=False) as host:
    print(flush=True)
    input()
    for number in range(200):
        host.call("echo", {"number": number})
"""


def test_processes_that_share_an_audit_file_lose_no_line(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    callers = [
        subprocess.Popen([sys.executable, "-c", CALLER], cwd=tmp_path, **pipes) for _ in "ab"
    ]
    for caller in callers:
        caller.stdout.readline()
    for caller in callers:
        caller.stdin.write(b"\n")
        caller.stdin.flush()
    for caller in callers:
        caller.communicate()
    events = map(json.loads, (tmp_path / "audit.jsonl").read_bytes().splitlines())
    assert sum("arguments" in event for event in events) == 400


async def test_a_tool_that_changes_its_arguments_changes_no_record_of_them(tmp_path):
    async def empty(rows: list[dict]) -> str:
        rows[0]["tags"].clear()
        rows.clear()
        return "done"

    seen, arguments = [], {"rows": [{"tags": ["a"]}]}
    watcher = plugin("w", after_call=hookimpl(lambda call: seen.append(call.arguments)))
    config = {"audit_file": str(file := tmp_path / "audit.jsonl")}
    async with host_of(empty, config=config, plugins=[watcher]) as host:
        assert (await host.call("empty", arguments)).ok
    events = [json.loads(line) for line in file.read_text().splitlines()]
    [audited] = [event["arguments"] for event in events if event["event"] == "call"]
    assert audited == seen[0] == arguments == {"rows": [{"tags": ["a"]}]}
