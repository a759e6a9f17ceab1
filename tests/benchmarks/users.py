"""One host for many users, against a host for each: `python -m tests.benchmarks.users [USERS]`.

Every user has a token of their own, and calls hostkit-github and an HTTP MCP server once.
"""

import asyncio
import gc
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack

import psutil
from hostkit_github import GitHub

from hostkit import Host
from tests.benchmarks import user_mocks
from tests.benchmarks.harness import Report, Sample, compare

# A thousand hosts would pass the usual limit on descriptors. What they use grows in a line.
MOST_HOSTS = 100
ISSUES = ("github__list_issues", {"repository": "team/project"})


async def add(a: int, b: int) -> int:
    return a + b


def token(number):
    return f"ghp_{user_mocks.digest(str(number))}"


def new_host(url, *token):
    return Host(user_mocks.config(url, *token), plugins=[GitHub], tools=[add], discover=False)


async def use(caller):
    for call in (ISSUES, ("mcp__tracker__whoami", {})):
        result = await caller.call(*call)
        assert result.ok, result.text


async def growth(url, count, shared):
    """The megabytes and descriptors that `count` users add, after a first one."""
    process, footprints = psutil.Process(), []
    async with AsyncExitStack() as stack:
        host = await stack.enter_async_context(new_host(url))
        for number in range(count + 1):
            if shared:
                await use(await host.for_user(f"u{number}", variables={"TOKEN": token(number)}))
            else:
                await use(await stack.enter_async_context(new_host(url, token(number))))
            if number in (0, count):
                gc.collect()
                footprints.append((process.memory_info().rss / 1e6, process.num_fds()))
    return [after - before for before, after in zip(*footprints, strict=True)]


def measure(*arguments):
    return asyncio.run(growth(*arguments))


def in_new_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def footprints(report, url, users):
    hosts = min(users, MOST_HOSTS)
    shared = in_new_process(url, users, True)
    separate = [figure * users / hosts for figure in in_new_process(url, hosts, False)]
    peer = f"a host each, scaled from {hosts}"
    memory = {"one host": Sample([shared[0]], "MB"), peer: Sample([separate[0]], "MB")}
    report.table(f"Memory for {users:,} users", memory, {peer: 0.2})
    print(f"\nDescriptors: {shared[1]} on one host, and {separate[1]:.0f} with a host each")


async def times(report, url):
    async def open_a_host():
        async with new_host(url, token(0)):
            pass

    async with new_host(url) as host, new_host(url, token(0)) as single:

        def for_user():
            return host.for_user("u0", variables={"TOKEN": token(0)})

        user = await for_user()
        await use(user)
        await use(single)
        opening = await compare({"for_user": for_user, "opening a host": open_a_host}, repeat=3)
        report.table("A known user's request begins", opening, {"opening a host": 0.1})
        for title, call, repeat in [
            ("A call to a built-in", ("add", {"a": 1, "b": 2}), 1000),
            ("A call to the user's own hostkit-github", ISSUES, 50),
        ]:
            callers = {
                "a user's": lambda call=call: user.call(*call),
                "the host's own": lambda call=call: single.call(*call),
            }
            report.table(title, await compare(callers, repeat=repeat), {"the host's own": 1.25})


async def run(report: Report, users=1000):
    with user_mocks.running() as url:
        footprints(report, url, users)
        await times(report, url)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOSTKIT_HOME"] = home
        asyncio.run(run(Report(), *map(int, sys.argv[1:])))
