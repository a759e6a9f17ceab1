"""Nothing crosses between users: `python -m tests.benchmarks.user_soak [USERS CALLS ACTIVE]`.

Users come and go in visits of a few calls each, to hostkit-github and an HTTP MCP server. Every
answer says whose token the call carried, and each step below checks it. ACTIVE is
`users.max_active`, with which a small run also stops and restarts extensions.
"""

import asyncio
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from hostkit_github import GitHub

from hostkit import Approval, ConfigError, Host
from tests.benchmarks import user_mocks
from tests.benchmarks.user_mocks import LONG_OUTPUT, digest

CONCURRENCY = 50
CALLS_IN_A_VISIT = 20


class Person:
    """A user, with what the application knows of them. Only even numbers approve anything."""

    def __init__(self, number):
        self.id = f"user-{number}"
        self.approves = number % 2 == 0
        self.chance = random.Random(number)
        self.tokens = []
        self.saved = None
        self.calls = 0
        self.times_asked = 0
        self.change_token()

    def change_token(self):
        self.tokens.append(f"ghp_{self.chance.randbytes(18).hex()}")
        self.digest = digest(self.tokens[-1])

    async def approver(self, request):
        assert request.user == self.id, "one user was asked about another's call"
        self.times_asked += 1
        return Approval.ALWAYS if self.approves else False

    async def visit(self, host, calls, neighbour, outcomes):
        if self.chance.random() < 0.1:
            self.change_token()
        variables = {"TOKEN": self.tokens[-1]}
        self.user = await host.for_user(self.id, variables=variables, approver=self.approver)
        self.chat, self.neighbour = self.user.conversation(), neighbour
        self.saved = self.chat.state()
        steps = {self.list_issues: 8, self.whoami: 6, self.own_tool: 2, self.echo_token: 1}
        steps |= {self.others_tool: 1, self.long_output: 1, self.create_issue: 0.3}
        for step in self.chance.choices(list(steps), list(steps.values()), k=calls):
            await step()
            outcomes[step.__name__] += 1
        del self.user, self.chat

    async def call(self, name, **arguments):
        self.calls += 1
        return await self.chat.call(name, arguments)

    async def list_issues(self):
        mark = f"{self.id}.{self.calls}"
        result = await self.call("github__list_issues", repository=f"team/{mark}")
        assert result.ok, result.text
        assert result.structured["issues"][0]["title"] == f"{mark} {self.digest}"

    async def create_issue(self):
        # In a new conversation, since one that has read issues asks about every write.
        self.chat, asked_before = self.user.conversation(), self.times_asked
        result = await self.call("github__create_issue", repository="team/shared", title="Hello")
        if self.approves:
            assert result.ok, result.text
            assert result.structured["title"] == f"shared {self.digest}"
            assert self.times_asked == 1, "an approval crossed, or was forgotten"
        else:
            assert (result.error, self.times_asked) == ("denied", asked_before + 1), result.text

    async def whoami(self, tool="whoami"):
        mark = f"{self.id}.{self.calls}"
        result = await self.call(f"mcp__tracker__{tool}", mark=mark)
        assert result.text == f"{mark} {self.digest}", result.text

    async def own_tool(self):
        await self.whoami(f"board_{self.digest}")
        boards = [tool.name for tool in self.user.tools() if "board_" in tool.name]
        assert boards == [f"mcp__tracker__board_{self.digest}"]

    async def others_tool(self):
        result = await self.call(f"mcp__tracker__board_{self.neighbour.digest}")
        assert result.error == "unknown_tool", result.text
        found = await self.user.search(f"board {self.neighbour.digest}")
        assert not any(self.neighbour.digest in tool.name for tool in found)

    async def echo_token(self):
        result = await self.call("mcp__tracker__echo_token")
        assert result.text == "[hostkit:masked]", result.text

    async def long_output(self):
        result = await self.call("mcp__tracker__long_report")
        id = re.search(r'"id": ?"([^"]+)"', result.text)[1]
        rest = await self.call("read_output", id=id, offset=LONG_OUTPUT)
        assert self.digest in rest.text, rest.text
        if self.neighbour.saved:
            with suppress(ConfigError):
                self.user.conversation(state=self.neighbour.saved)
                raise AssertionError("one user opened another's conversation, and so its outputs")


def check_audit(path, people):
    """Each call is logged under its own user, and no token is."""
    tokens = {token for person in people for token in person.tokens}
    logged = Counter()
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            assert tokens.isdisjoint(re.findall(r"ghp_\w+", line)), "a token was logged"
            event = json.loads(line)
            assert set(re.findall(r"user-\d+", line)) <= {event["user"]}, line
            if event["event"] == "call":
                logged[event["user"]] += 1
    assert logged == Counter({person.id: person.calls for person in people})


async def soak(url, home, users, calls, active):
    people = [Person(number) for number in range(users)]
    outcomes, peak, process = Counter(), Counter(), psutil.Process()
    waiting = asyncio.Queue()
    for person in people:
        waiting.put_nowait(person)
    size = max(1, min(CALLS_IN_A_VISIT, calls // users))
    visits = iter(range(-(-calls // size)))

    async def one_visit_after_another():
        for _ in visits:
            person = await waiting.get()
            await person.visit(host, size, people[people.index(person) - 1], outcomes)
            waiting.put_nowait(person)
            peak["descriptors"] = max(peak["descriptors"], process.num_fds())
            peak["MB"] = max(peak["MB"], process.memory_info().rss // 10**6)

    config = user_mocks.config(url) | {"audit_file": str(home / "audit.jsonl")}
    if active:
        config["users"] = {"max_active": active}
    async with Host(config, plugins=[GitHub], discover=False, home=home) as host:
        await asyncio.gather(*(one_visit_after_another() for _ in range(CONCURRENCY)))
    check_audit(home / "audit.jsonl", people)
    return dict(outcomes), dict(peak)


def main(users=1000, calls=100_000, active=None):
    started = time.perf_counter()
    with user_mocks.running() as url, tempfile.TemporaryDirectory() as home:
        outcomes, peak = asyncio.run(soak(url, Path(home), users, calls, active))
    seconds = time.perf_counter() - started
    print(f"{users:,} users, {sum(outcomes.values()):,} steps in {seconds:.0f} s: {outcomes}")
    print(f"Nothing crossed. At most: {peak}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
