"""Times the PyTorch extension through Python, beside the same C++ call.

A gradient is the whole of torch.autograd.grad. The last column is from a process with glibc's
defaults, which unmap a freed tensor of 32 MiB or more, so that the next one pays for page faults.
"""

import argparse
import functools
import multiprocessing
import os
import statistics
from concurrent.futures import ProcessPoolExecutor

from . import cases, native, problems
from .build import build
from .compare import Contender
from .devices import CPU
from .frameworks import Extension
from .timing import Settings, Way, median_seconds, wait_until_idle

LARGE = [
    "logcumsumexp/float32/4096x1024",
    "logcumsumexp_grad/float32/4096x1024",
    "logcumsumexp_grad/float32/16384x1024",
    "eigh/float32/16384x8x8",
    "eigh/float32/256x64x64",
    "eigh/float32/1024x1024",
    "eigh_grad/float32/1024x32x32",
    "eigh_grad/float32/4096x32x32",
    "mean/float32/64x256x32x32/axes=2,3",
    "mean_grad/float32/64x256x32x32/axes=2,3",
    "diagonal/float32/262144x8x8",
    "diagonal_grad/float32/262144x8x8",
]
SMALL = [
    "logcumsumexp/float32/64",
    "logcumsumexp_grad/float32/64",
    "eigh/float32/4x4",
    "eigh_grad/float32/4x4",
    "mean/float32/4x4",
]
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}
# glibc takes new memory for about the first nine aligned blocks of a size, and then reuses them.
WARM_UP_CALLS = 10


def measure(names: list[str], contenders: list[str], rounds: int) -> list[list[float]]:
    extension = Extension()
    settings = Settings(extension.library.get_num_threads(), "", 0.02)
    makers: dict[str, Contender] = {
        "C++": functools.partial(native.ways, "gradkern"),
        "extension": extension.ways,
    }

    def seconds(way: Way) -> float:
        wait_until_idle()
        return median_seconds(way, settings.seconds)

    times = []
    for name in names:
        problem = problems.make(cases.parse(name))
        ways = [makers[contender](problem, settings)[0] for contender in contenders]
        for way in ways:
            way.run(WARM_UP_CALLS)
        # In turns, so that a change in the machine's speed reaches both alike.
        turns = [[seconds(way) for way in ways] for _ in range(rounds)]
        times.append(list(map(statistics.median, zip(*turns, strict=True))))
    return times


def in_a_process(names: list[str], contenders: list[str], rounds: int) -> list[list[float]]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, names, contenders, rounds).result()


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{1 if seconds < 1e-5 else 0}f}"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark-pytorch", description=__doc__)
    parser.add_argument("cases", nargs="*", default=LARGE + SMALL, help="as for scripts/benchmark")
    parser.add_argument("--build", action="store_true", help="build what the run needs, and stop")
    arguments = parser.parse_args()
    names = arguments.cases
    build(CPU, map(cases.parse, names), ["gradkern"])
    if arguments.build:
        return

    os.environ.update(NUMPY_MADVISE_HUGEPAGE="0")
    by_default = in_a_process(names, ["extension"], rounds=3)
    os.environ.update(KEEP_FREED_MEMORY)
    kept = in_a_process(names, ["C++", "extension"], rounds=9)
    print("| Case | C++, µs | Extension, µs | Speed kept | With page faults, µs |")
    print("|---" * 5 + "|")
    for name, (cpp, ours), (faulting,) in zip(names, kept, by_default, strict=True):
        cells = microseconds(cpp), microseconds(ours), f"{cpp / ours:.0%}", microseconds(faulting)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
