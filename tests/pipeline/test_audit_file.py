import json
import subprocess
import sys

CALLER = """
from hostkit import SyncHost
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
