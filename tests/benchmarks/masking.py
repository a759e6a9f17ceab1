"""What a call costs as the number of known secrets grows."""

import random
import string
import tempfile
from functools import partial

from hostkit import Host
from hostkit.config.config import Config
from tests.benchmarks.harness import compare

LINE = "A line of ordinary text, in a long file.\n"


async def repeat(text: str, times: int) -> str:
    return text * times


def knowing(count):
    chance = random.Random(0)
    config = Config.load(environment={"HOSTKIT_HOME": tempfile.mkdtemp()})
    for _ in range(count):
        config.secrets.add("ghp_" + "".join(chance.choices(string.ascii_letters, k=36)))
    return Host(config, tools=[repeat], discover=False)


async def run(report):
    async with knowing(5_000) as many, knowing(1) as one:
        for title, times, count in (("one line", 1, 3000), ("1 MB", 25_000, 3)):
            arguments = {"text": LINE, "times": times}
            assert (await many.call("repeat", arguments)).ok
            calls = {
                "hostkit": partial(many.call, "repeat", arguments),
                "one secret": partial(one.call, "repeat", arguments),
            }
            targets = {"one secret": 2} if times == 1 else {}
            samples = await compare(calls, repeat=count)
            report.table(f"5,000 known secrets: a call that returns {title}", samples, targets)
