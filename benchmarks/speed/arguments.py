"""Times gradkern's kernels beside its peers, and beside the floor that memory sets.

On the CPU the peers are PyTorch, JAX, PaddlePaddle and plain Eigen. On CUDA they are cuSOLVER, and
those of the frameworks that are installed.

With no cases and no --draw, it runs the device's standard list. Times are saved after every case,
and the report uses the saved time of any contender that this run leaves out.
"""

import argparse
import itertools
import math
import os
import re
from pathlib import Path

from . import cases
from .devices import DEVICES, OTHER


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
    add("--device", choices=list(DEVICES), default="cpu")
    add("--draw", type=int, default=0, metavar="N", help="N random cases")
    add("--seed", type=int, default=0, help="of the draw")
    add("--filter", type=re.compile, default="", metavar="REGEX", help="over the cases' names")
    everyone = "; ".join(f"{name}: {', '.join(each.contenders)}" for name, each in DEVICES.items())
    add("--only", type=lambda names: names.split(","), metavar="A,B",
        help=f"time only these of the contenders ({everyone})")  # fmt: skip
    add("--against", type=Path, metavar="FOLDER",
        help=f"also time another version's include folder, as '{OTHER}'")  # fmt: skip
    add("--threads", type=int, choices=range(1, cores + 1), default=cores, metavar="N")
    add("--instruction_set", choices=["baseline", "avx2", "avx512"], default="", help="gradkern's")
    add("--seconds", type=float, help="of timing in each turn of a contender")
    add("--resume", action="store_true", help="time only what has no saved time")
    add("--stop_after", type=float, default=math.inf, metavar="SECONDS", help="begin no later case")
    add("--results", type=Path, metavar="FILE", help="default: in the device's build folder")
    add("--chart", type=Path, metavar="FILE", help="of the CPU's results")
    add("--build", action="store_true", help="build what the run needs, list its cases, and stop")
    add("--built", action="store_true", help="take the libraries as they are, and build nothing")
    arguments = parser.parse_args()

    device = arguments.device = DEVICES[arguments.device]
    only = arguments.only or [name for name in device.contenders if name != OTHER]
    if unknown := set(only) - set(device.contenders):
        parser.error(f"--only has {', '.join(unknown)}, expected {', '.join(device.contenders)}")
    if arguments.against:
        if not (arguments.against / "gradkern/gradkern.hpp").exists():
            parser.error(
                f"--against is {arguments.against}, expected a folder with gradkern/ in it"
            )
        only = only if OTHER in only else [only[0], OTHER, *only[1:]]
    elif OTHER in only:
        parser.error(f"--only has {OTHER}, which needs --against")
    arguments.only = only
    names = arguments.cases or ([] if arguments.draw else device.standard_cases())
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
    variant = device.name if device.is_gpu else f"{arguments.threads}{arguments.instruction_set}"
    arguments.results = arguments.results or device.build / f"results_{variant}.json"
    arguments.chart = arguments.chart or device.build / "speed.svg"
    arguments.seconds = arguments.seconds or device.seconds
    return arguments
