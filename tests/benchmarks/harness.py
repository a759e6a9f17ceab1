"""Side-by-side timing. A benchmark module has `async def run(report: Report)`."""

import gc
import inspect
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import attrs

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"


@attrs.frozen
class Sample:
    """Repeated measurements of one thing, in seconds unless `unit` says otherwise."""

    values: list[float]
    unit: str = "s"

    @property
    def median(self):
        return statistics.median(self.values)

    def __str__(self):
        low, _, high = statistics.quantiles(self.values * 2, n=4, method="inclusive")
        value, unit = self.median, self.unit
        if unit == "s" and value < 1:
            value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
        return f"{value:8.3g} {unit:2} ±{(high - low) / 2 / self.median:4.0%}"


async def compare(
    contenders: dict[str, Callable], *, rounds=9, repeat=1, clock="wall"
) -> dict[str, Sample]:
    """Time each sync or async function `repeat` times a round, taking turns, after a warm-up."""
    now = time.process_time if clock == "cpu" else time.perf_counter
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, function in contenders.items():
            gc.collect()
            started = now()
            for _ in range(repeat):
                if inspect.isawaitable(outcome := function()):
                    await outcome
            times[name].append((now() - started) / repeat)
    return {name: Sample(values[1:]) for name, values in times.items()}


class Report:
    """Prints medians, half the interquartile range, and the first entry's ratio to each other."""

    def __init__(self):
        self.missed = []

    def table(self, title: str, samples: dict[str, Sample], targets: dict[str, float] = {}):  # noqa: B006
        """`targets` maps a contender, or "best", to the largest acceptable ratio."""
        print(f"\n{title}")
        (name, ours), *others = samples.items()
        print(f"  {name:44}{ours}")
        best = min(others, key=lambda other: other[1].median, default=(None,))[0]
        for name, sample in others:
            ratio = ours.median / sample.median
            target = targets.get(name, targets.get("best") if name == best else None)
            verdict = (
                f"  target {target}: {'met' if ratio <= target else 'MISSED'}" if target else ""
            )
            print(f"  {name:44}{sample}  ratio {ratio:.3g}{verdict}", flush=True)
            if target and ratio > target:
                self.missed.append(f"{title}, against {name}")

    def figures(self, title: str, samples: dict[str, Sample]):
        """Timings that have no peer."""
        print(f"\n{title}")
        for name, sample in samples.items():
            print(f"  {name:44}{sample}", flush=True)

    def skip(self, title: str, reason: str):
        print(f"\n{title}\n  skipped: {reason}")
