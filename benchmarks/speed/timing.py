"""How every contender is timed."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from .devices import CPU, Device
from .problems import Array


@dataclass
class Settings:
    threads: int
    instruction_set: str
    seconds: float  # for each turn of a contender
    device: Device = CPU


@dataclass
class Way:
    """One way for a contender to compute a case. The fastest counts."""

    run: Callable[[int], float]  # the seconds that so many calls take
    results: Callable[[], list[Array]]  # of a call that has been run
    shortest_sample: float = 5e-4  # hides the clock, and the step from Python into a library


class UnsupportedError(Exception):
    """The contender has no way to compute the case."""


def copies_to_rotate(x: Array, most: int) -> int:
    """A GPU's calls take copies of their arrays in turn, so that none is still in the L2 cache."""
    cycle_bytes = 256 << 20  # five times an H100's L2
    return min(cycle_bytes // int(x.nbytes) + 2, most)


def median_seconds(way: Way, budget: float, to_beat: float = math.inf) -> float:
    warm_up = way.run(1)
    # Too long for start-up costs to matter, and too far behind to decide a ratio.
    if warm_up > max(0.4, 3 * to_beat):
        return warm_up
    repeats, spent = 1, 0.0
    samples: list[float] = []
    # Three samples, unless the call is so slow that little can disturb it.
    while spent < budget or (len(samples) < 3 and spent < 8 * budget):
        elapsed = way.run(repeats)
        if elapsed < way.shortest_sample and not samples:
            repeats *= 2
        else:
            samples.append(elapsed / repeats)
            spent += elapsed
    return statistics.median(samples)


def wait_until_idle() -> None:
    """A pool's threads spin after a call, and would slow the next contender."""
    nap = 0.003
    for _ in range(100):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 10:
            return
