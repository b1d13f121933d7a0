"""Runs the comparison. arguments.py says what it does."""

import argparse
import dataclasses
import functools
import importlib.util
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
from pathlib import Path

import numpy as np

from . import chart, frameworks, native, problems, report
from .build import library_of
from .cases import Case
from .devices import FRAMEWORKS, OTHER, Device
from .report import Record
from .timing import Settings, UnsupportedError, Way, median_seconds, wait_until_idle

Contender = Callable[[problems.Problem, Settings], list[Way]]
OURS = ("gradkern", OTHER, "no_libraries")
# Wide, to catch a contender that computes something else. The tests hold our error bounds.
TOLERANCES = {"float16": 2e-2, "bfloat16": 2e-2, "float64": 1e-8, "complex128": 1e-8}
FLOAT_TOLERANCE = 2e-3
ROUNDS = 3
CARD_KEY = "card"  # beside the cases, in a file of results


@functools.cache
def load(contender: str, device: str) -> Contender:
    if contender in FRAMEWORKS:
        return frameworks.ADAPTERS[contender](device).ways
    return functools.partial(native.ways, contender)


# In a contender's process: the problem in hand, and the fastest way for it.
in_hand: dict[str, problems.Problem] = {}
chosen: list[Way] = []


def take_up(case: Case) -> None:
    chosen.clear()
    if case.name not in in_hand:
        in_hand.clear()
        in_hand[case.name] = problems.make(case)


def first_round(
    contender: str, case: Case, settings: Settings, to_beat: float
) -> tuple[float, list[list[float]]]:
    """The time and the digest of the contender's fastest way."""
    try:
        take_up(case)
        problem = in_hand[case.name]
        ways = load(contender, settings.device.name)(problem, settings)
        wait_until_idle()
        times = [median_seconds(way, settings.seconds, to_beat) for way in ways]
        chosen.append(ways[times.index(min(times))])
        results = chosen[0].results()
        return min(times), problem.digest(*results) if results else []
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        if contender not in FRAMEWORKS:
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
    """Each contender has a process, so that no two share a thread pool or a BLAS.

    On a GPU those that are C++ share one, since each process takes seconds to start there.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self.device = settings, settings.device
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
            JAX_COMPILATION_CACHE_DIR=f"{self.device.build}/jax",
            JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.2",
            PYTHONWARNINGS="ignore",
        )

    def process_of(self, contender: str) -> str:
        return "gradkern" if self.device.is_gpu and contender not in FRAMEWORKS else contender

    def worker(self, contender: str) -> ProcessPoolExecutor:
        process = self.process_of(contender)
        if process not in self.workers:
            self.workers[process] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        return self.workers[process]

    def time(self, contender: str, case: Case, record: Record) -> None:
        record.errors.pop(contender, None)
        record.seconds[contender] = None
        may_give_up = contender in ("jax", "paddle") and not self.device.is_gpu
        to_beat = (may_give_up and record.fastest("pytorch")) or math.inf
        try:
            task = self.worker(contender).submit(
                first_round, contender, case, self.settings, to_beat
            )
            record.seconds[contender], digest = task.result()
        except UnsupportedError as error:
            progress(f" ({str(error) or 'none'})")
            return
        except Exception as error:  # the run goes on in a new process, since a GPU's error persists
            self.workers.pop(self.process_of(contender)).shutdown()
            progress(f" ({error!r:.200})")
            if contender in OURS:
                record.errors[contender] = math.nan
            return
        worst = max(map(relative_error, digest, record.expected), default=0)
        if worst > TOLERANCES.get(case.dtype, FLOAT_TOLERANCE):
            record.errors[contender] = worst

    def run(self, contenders: list[str], case: Case, record: Record) -> None:
        if self.device.is_gpu:  # the inputs are large, and the host's cores are not being timed
            for worker in set(map(self.worker, contenders)):
                worker.submit(take_up, case)
        if not record.expected:
            record.expected = problems.make(case).expected()
            wait_until_idle()
        for contender in contenders:
            progress(f" {contender}")
            self.time(contender, case, record)
        if self.device.is_gpu:
            return
        # A processor's speed drifts, so the contenders whose calls are short take turns.
        times = {name: record.fastest(name) or math.inf for name in contenders}
        rounds = {name: [first] for name, first in times.items() if first < self.settings.seconds}
        for _, name in itertools.product(range(ROUNDS - 1), rounds):
            rounds[name].append(self.worker(name).submit(later_round, self.settings).result())
        record.seconds.update({name: statistics.median(each) for name, each in rounds.items()})


def progress(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


def contenders_for(case: Case, device: Device, names: list[str]) -> list[str]:
    if not report.row_of(case, device):  # it is compared with another case of ours
        names = [name for name in names if name not in device.peers]
    if not device.is_gpu:
        return names
    # A framework would only call cuSOLVER, which is timed directly.
    by_frameworks = case.operation not in ("eigh", "eigvalsh")
    return [
        name
        for name in names
        if (by_frameworks if name in FRAMEWORKS else library_of(name, device, case))
    ]


def is_installed(contender: str) -> bool:
    adapter = frameworks.ADAPTERS.get(contender)
    return not adapter or importlib.util.find_spec(adapter.module) is not None


def describe_processor(threads: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else os.uname().machine}, {threads} threads"


def compare(arguments: argparse.Namespace) -> None:
    device: Device = arguments.device
    if missing := [name for name in arguments.only if not is_installed(name)]:
        progress(f"Not installed, and so not timed: {', '.join(missing)}\n")
    installed = [name for name in arguments.only if name not in missing]
    saved = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    results = [(case, Record(**saved.get(case.name, {}))) for case in arguments.cases]
    settings = Settings(arguments.threads, arguments.instruction_set, arguments.seconds, device)
    comparison, start = Comparison(settings), time.monotonic()
    if device.is_gpu and not (arguments.resume and CARD_KEY in saved):
        try:
            saved[CARD_KEY] = comparison.worker("floor").submit(native.describe_card).result()
        except (OSError, RuntimeError) as error:
            sys.exit(f"No card can be used: {error}")
    for index, (case, record) in enumerate(results):
        wanted = [name for name in installed if not (arguments.resume and name in record.seconds)]
        contenders = contenders_for(case, device, wanted)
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

    machine = saved[CARD_KEY] if device.is_gpu else describe_processor(arguments.threads)
    print(machine, *frameworks.versions(), sep="; ")
    results = [(case, record) for case, record in results if record.seconds]
    report.print_report(results, device)
    if not device.is_gpu:
        arguments.chart.write_text(chart.draw(results, machine))
        print(f"The chart is in {arguments.chart}")
    if any(name in record.errors for _, record in results for name in OURS if name != OTHER):
        sys.exit("gradkern failed, or gave a wrong result")
