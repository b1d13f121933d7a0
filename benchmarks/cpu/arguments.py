"""Times gradkern's CPU kernels beside PyTorch, JAX, PaddlePaddle, plain Eigen and the floor.

With no cases and no --draw, it runs the standard list. Times are saved after every case, and the
report uses the saved time of any contender that this run leaves out.
"""

# This needs only the standard library, so that --help comes before any installation.

import argparse
import itertools
import math
import os
import re
from pathlib import Path

from . import cases
from .report import PEERS

BUILD = "build/benchmarks"
CONTENDERS = ["gradkern", "floor", *PEERS]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        description=__doc__,
        epilog=cases.NAME_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    cores = len(os.sched_getaffinity(0))
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE")
    add("--draw", type=int, default=0, metavar="N", help="N random cases")
    add("--seed", type=int, default=0, help="of the draw")
    add("--filter", type=re.compile, default="", metavar="REGEX", help="over the cases' names")
    add("--only", type=lambda names: names.split(","), default=CONTENDERS, metavar="A,B",
        help=f"time only these of {', '.join(CONTENDERS)}")  # fmt: skip
    add("--threads", type=int, choices=range(1, cores + 1), default=cores, metavar="N")
    add("--instruction_set", choices=["baseline", "avx2", "avx512"], default="", help="gradkern's")
    add("--seconds", type=float, default=0.025, help="of timing in each turn of a contender")
    add("--resume", action="store_true", help="time only what has no saved time")
    add("--stop_after", type=float, default=math.inf, metavar="SECONDS", help="begin no later case")
    add("--results", type=Path, metavar="FILE", help=f"default: in {BUILD}")
    add("--chart", type=Path, default=Path(BUILD, "speed.svg"), metavar="FILE")
    add("--build", action="store_true", help="build what the run needs, list its cases, and stop")
    arguments = parser.parse_args()

    if unknown := set(arguments.only) - set(CONTENDERS):
        parser.error(f"--only has {', '.join(unknown)}, expected {', '.join(CONTENDERS)}")
    names = arguments.cases or ([] if arguments.draw else cases.standard())
    names = [name for name in names if arguments.filter.search(name)]
    # A filter that none of so many cases match is taken to match nothing.
    drawn = filter(arguments.filter.search, itertools.islice(cases.drawn(arguments.seed), 100_000))
    names.extend(itertools.islice(drawn, arguments.draw))
    if not names:
        parser.error(f"no case matches {arguments.filter.pattern}")
    try:
        named = [cases.parse(name) for name in names]
        pairs = (each for case in named for each in (cases.gradient_of(case), case))
        arguments.cases = list({case.name: case for case in pairs}.values())
    except ValueError as error:
        parser.error(str(error))
    variant = f"{arguments.threads}{arguments.instruction_set}"
    arguments.results = arguments.results or Path(BUILD, f"results_{variant}.json")
    return arguments


if __name__ == "__main__":
    parse()
