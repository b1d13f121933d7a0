"""Runs the comparison. arguments.py says what it does."""

import dataclasses
import functools
import importlib.metadata
import itertools
import json
import math
import multiprocessing
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np

from . import chart, native, peers, problems, report
from .arguments import BUILD, parse
from .cases import Case
from .report import Record
from .timing import Settings, UnsupportedError, Way, median_seconds, wait_until_idle

Contender = Callable[[problems.Problem, Settings], list[Way]]
LOADERS: dict[str, Callable[[], Contender]] = {
    "gradkern": lambda: native.gradkern,
    "floor": lambda: native.floor,
    "pytorch": peers.PyTorch,
    "jax": peers.Jax,
    "paddle": peers.Paddle,
    "eigen": lambda: native.eigen,
}
# Wide, to catch a contender that computes something else. The tests hold our error bounds.
TOLERANCES = {"float16": 2e-2, "bfloat16": 2e-2, "float64": 1e-8, "complex128": 1e-8}
FLOAT_TOLERANCE = 2e-3
ROUNDS = 3


@functools.cache
def load(contender: str) -> Contender:
    return LOADERS[contender]()


# In a contender's process: its fastest way for the case in hand.
chosen: list[Way] = []


def first_round(
    contender: str, case: Case, settings: Settings, to_beat: float
) -> tuple[float, list[list[float]]]:
    """The time and the digest of the contender's fastest way."""
    chosen.clear()
    try:
        problem = problems.make(case)
        ways = load(contender)(problem, settings)
        wait_until_idle()
        times = [median_seconds(way, settings.seconds, to_beat) for way in ways]
        chosen.append(ways[times.index(min(times))])
        results = chosen[0].results()
        return min(times), problem.digest(*results) if results else []
    except (RuntimeError, TypeError, ValueError) as error:
        if contender not in report.FRAMEWORKS:
            raise
        raise UnsupportedError(str(error).strip().partition("\n")[0][:70]) from None
    finally:
        wait_until_idle()


def later_round(settings: Settings) -> float:
    seconds = median_seconds(chosen[0], settings.seconds)
    wait_until_idle()
    return seconds


def relative_error(digest: list[float], expected: list[float]) -> float:
    got, right = np.array(digest), np.array(expected)
    finite = np.isfinite(right)
    if not np.array_equal(got[~finite], right[~finite]) or not np.isfinite(got[finite]).all():
        return math.inf
    error = abs(got[finite] - right[finite]).max(initial=0)
    return float(error and error / (abs(right[finite]).max() or error))


class Comparison:
    """Each contender has a process, so that no two share a thread pool or a BLAS."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.workers: dict[str, ProcessPoolExecutor] = {}
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: settings.threads])
        os.environ.update(
            OMP_NUM_THREADS=str(settings.threads),
            KMP_BLOCKTIME="5",  # milliseconds that Intel's OpenMP spins, in place of 200
            # Freed results stay with the process, so they cost a peer no page faults.
            MALLOC_MMAP_MAX_="0",
            MALLOC_TRIM_THRESHOLD_=str(1 << 40),
            MALLOC_ARENA_MAX="1",  # another thread's arena maps large blocks regardless
            NUMPY_MADVISE_HUGEPAGE="0",  # the frameworks' tensors have none
            JAX_PLATFORMS="cpu",
            JAX_COMPILATION_CACHE_DIR=f"{BUILD}/jax",
            JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.2",
            PYTHONWARNINGS="ignore",
        )

    def time(self, contender: str, case: Case, record: Record) -> None:
        if contender not in self.workers:
            self.workers[contender] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        record.errors.pop(contender, None)
        to_beat = (contender in ("jax", "paddle") and record.fastest("pytorch")) or math.inf
        try:
            task = self.workers[contender].submit(
                first_round, contender, case, self.settings, to_beat
            )
            record.seconds[contender], digest = task.result()
        except (UnsupportedError, BrokenProcessPool) as error:
            crashed = isinstance(error, BrokenProcessPool)
            if contender == "gradkern":
                sys.exit(f"\n{case.name}: gradkern {'crashed' if crashed else 'refused the case'}")
            if crashed:
                del self.workers[contender]
            record.seconds[contender] = None
            progress(f" ({'crashed' if crashed else str(error) or 'none'})")
            return
        worst = max(map(relative_error, digest, record.expected), default=0)
        if worst > TOLERANCES.get(case.dtype, FLOAT_TOLERANCE):
            record.errors[contender] = worst

    def run(self, contenders: list[str], case: Case, record: Record) -> None:
        if not record.expected:
            record.expected = problems.make(case).expected()
            wait_until_idle()
        for contender in contenders:
            progress(f" {contender}")
            self.time(contender, case, record)
        # A machine's speed drifts, so the contenders whose calls are short take turns.
        times = {name: record.fastest(name) or math.inf for name in contenders}
        rounds = {name: [first] for name, first in times.items() if first < self.settings.seconds}
        for _, name in itertools.product(range(ROUNDS - 1), rounds):
            rounds[name].append(self.workers[name].submit(later_round, self.settings).result())
        record.seconds.update({name: statistics.median(each) for name, each in rounds.items()})


def progress(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


def main() -> None:
    arguments = parse()
    native.build(arguments.cases, arguments.only)
    if arguments.build:
        print(*(case.name for case in arguments.cases), sep="\n")
        return

    saved = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    results = [(case, Record(**saved.get(case.name, {}))) for case in arguments.cases]
    settings = Settings(arguments.threads, arguments.instruction_set, arguments.seconds)
    comparison, start = Comparison(settings), time.monotonic()
    for index, (case, record) in enumerate(results):
        contenders = [c for c in arguments.only if not (arguments.resume and c in record.seconds)]
        if not report.row_of(case):  # its target is another case of ours
            contenders = [name for name in contenders if name not in report.PEERS]
        if not contenders:
            continue
        if time.monotonic() - start > arguments.stop_after:
            progress(f"Stopped before case {index + 1} of {len(results)}; --resume continues.\n")
            break
        progress(f"[{index + 1}/{len(results)}, {time.monotonic() - start:.0f} s] {case.name}:")
        comparison.run(contenders, case, record)
        progress("\n")
        saved[case.name] = dataclasses.asdict(record)
        scratch = arguments.results.with_suffix(".tmp")  # an interrupted write loses nothing
        scratch.write_text(json.dumps(saved))
        scratch.replace(arguments.results)

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{model[1] if model else os.uname().machine}, {arguments.threads} threads"
    packages = ("torch", "jax", "paddlepaddle")
    print(machine, *(f"{name} {importlib.metadata.version(name)}" for name in packages), sep="; ")
    results = [(case, record) for case, record in results if record.seconds]
    report.print_report(results)
    arguments.chart.write_text(chart.draw(results, machine))
    print(f"The chart is in {arguments.chart}")
    if any("gradkern" in record.errors for _, record in results):
        sys.exit("gradkern gave a wrong result")


if __name__ == "__main__":
    main()
