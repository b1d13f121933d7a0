"""Runs benchmark programs, times each of their cases in PyTorch, and prints the ratios.

A case is named operation/type/shape/option/..., such as mean/float32/64x256x32x32/axes=2,3.
The operations are gradkern's ten, and logcumsumexp_and_grad. The options are the library's (axis,
axes, offset, axis1, axis2, flatten, exclusive, reverse), and two that describe the input:
transposed (its last two axes are swapped in memory) and masked (half of it is -inf).
"""

import argparse
import ctypes
import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch

Call = Callable[[], object]
# A case this close to its floor is bound by memory, whatever the peers do.
FLOOR_MARGIN = 1.15


@dataclass
class Case:
    operation: str
    dtype: str
    shape: list[int]
    options: dict[str, str]

    @staticmethod
    def parse(name: str) -> "Case":
        operation, dtype, shape, *options = name.split("/")
        pairs = (option.partition("=") for option in options)
        extents = [int(extent) for extent in shape.split("x")]
        return Case(operation, dtype, extents, {key: value for key, _, value in pairs})

    def integer(self, option: str, default: int) -> int:
        return int(self.options.get(option, default))

    def input(self) -> torch.Tensor:
        dtype = getattr(torch, self.dtype)
        x = torch.randn(self.shape, dtype=dtype if dtype.is_complex else None).to(dtype)
        if "masked" in self.options:
            x[torch.rand(self.shape) < 0.5] = -math.inf
        return x.mT.contiguous().mT if "transposed" in self.options else x

    def row(self) -> str:
        """The cases that share a geometric mean."""
        row = f"{self.operation} {self.dtype}"
        if not self.operation.startswith("eig"):
            return row
        n = self.shape[-1]
        if n > 128 or math.prod(self.shape[:-2]) == 1:
            return f"{row}, n > 128 or one matrix"
        return f"{row}, n <= {next(limit for limit in (8, 32, 128) if n <= limit)}"


def scan_calls(case: Case) -> list[Call]:
    x = case.input()
    axis = 0 if "flatten" in case.options else case.integer("axis", -1)

    # PyTorch has no exclusive scan, and isn't charged for the shift that would make one.
    def forward() -> torch.Tensor:
        rows = x.flatten() if "flatten" in case.options else x
        if "reverse" in case.options:
            return rows.flip(axis).logcumsumexp(axis).flip(axis)
        return rows.logcumsumexp(axis)

    if case.operation == "logcumsumexp":
        return [forward]
    x.requires_grad_()
    y = forward()
    dy = torch.randn_like(y)
    if case.operation == "logcumsumexp_grad":
        return [lambda: torch.autograd.grad(y, x, dy, retain_graph=True)]
    return [lambda: torch.autograd.grad(forward(), x, dy)]


def mean_calls(case: Case) -> list[Call]:
    x = case.input()
    given = case.options.get("axes")
    axes = [int(axis) for axis in given.split(",")] if given else list(range(x.ndim))
    if case.operation == "mean":
        return [lambda: x.mean(axes)]
    dy = torch.randn_like(x.mean(axes, keepdim=True))
    count = x.numel() // dy.numel()
    return [lambda: x.copy_(dy / count), lambda: torch.div(dy.expand_as(x), count, out=x)]


def diagonal_calls(case: Case) -> list[Call]:
    x = case.input()
    place = case.integer("offset", 0), case.integer("axis1", 0), case.integer("axis2", 1)
    y = x.diagonal(*place).contiguous()
    if case.operation == "diagonal":
        return [lambda: y.copy_(x.diagonal(*place))]
    return [lambda: x.zero_().diagonal(*place).copy_(y)]


def eigh_calls(case: Case) -> list[Call]:
    a = case.input()
    if case.operation == "eigh":
        return [lambda: torch.linalg.eigh(a)]
    if case.operation == "eigvalsh":
        return [lambda: torch.linalg.eigvalsh(a)]
    dw = torch.randn(case.shape[:-1], dtype=a.real.dtype)
    if case.operation == "eigvalsh_grad":
        return [lambda: (a * dw.unsqueeze(-2)) @ a.mH]  # any matrix times the same as V
    w, v = torch.linalg.eigh(a.requires_grad_())
    dv = torch.randn_like(v)
    if v.is_complex():  # PyTorch refuses a loss that depends on the phase
        dv = (dv - 1j * v * (v.conj() * dv).sum(-2, keepdim=True).imag).detach()
    return [lambda: torch.autograd.grad((w, v), a, (dw, dv), retain_graph=True)]


def pytorch_calls(case: Case) -> list[Call]:
    """The ways that PyTorch can compute the case. The fastest counts."""
    makers = {
        "logcumsumexp": scan_calls,
        "mean": mean_calls,
        "diagonal": diagonal_calls,
        "eig": eigh_calls,
    }
    return next(make(case) for stem, make in makers.items() if case.operation.startswith(stem))


def median_seconds(call: Call, budget: float) -> float:
    call()
    samples: list[float] = []
    deadline = time.perf_counter() + budget
    while len(samples) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def run_program(
    program: str, options: argparse.Namespace
) -> Iterator[tuple[str, dict[str, float]]]:
    """Each case's name, and the seconds that each of its contenders took."""
    time.sleep(0.3)  # OpenMP's threads spin for 0.2 s after PyTorch's last call
    command = [program, "--benchmark_format=json", f"--benchmark_filter={options.filter}"]
    command += [f"--threads={options.threads}", f"--seconds={options.seconds}"]
    if options.instruction_set:
        command.append(f"--instruction_set={options.instruction_set}")
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    cases: dict[str, dict[str, float]] = defaultdict(dict)
    for result in json.loads(output)["benchmarks"] if output else []:
        name, _, contender = result["name"].partition("/iterations:")[0].rpartition("/")
        if result.get("error_occurred"):
            sys.exit(f"{name}/{contender}: {result['error_message']}")
        cases[name][contender] = result["real_time"] * 1e-6
    return ((name, seconds) for name, seconds in cases.items() if "gradkern" in seconds)


def keep_freed_memory() -> None:
    """Stops glibc from returning PyTorch's results to the system, so they cost no page faults."""
    trim_threshold, mmap_max = -1, -4
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt:
        mallopt(trim_threshold, -1)
        mallopt(mmap_max, 0)


def ratio_cell(ratio: float | None) -> str:
    return f"{ratio:9.2f}x" if ratio else f"{'-':>10}"


def print_case(name: str, seconds: dict[str, float]) -> None:
    ours = seconds["gradkern"]
    over_floor = ours / seconds["floor"] if "floor" in seconds else None
    cells = [seconds["pytorch"] / ours, seconds.get("eigen", 0) / ours, over_floor]
    note = "  at the floor" if over_floor and over_floor <= FLOOR_MARGIN else ""
    times = f"{ours * 1e3:12.4f}{seconds['pytorch'] * 1e3:12.4f}"
    print(f"{name:62}{times}{''.join(map(ratio_cell, cells))}{note}", flush=True)


def print_means(rows: dict[str, list[dict[str, float]]]) -> None:
    print(f"\n{'speed-up':50}{'cases':>6}{'PyTorch':>10}{'least':>10}{'Eigen':>10}{'least':>10}")
    for row, cases in rows.items():
        cells: list[float | None] = []
        for peer in ("pytorch", "eigen"):
            ratios = [seconds[peer] / seconds["gradkern"] for seconds in cases if peer in seconds]
            cells += [statistics.geometric_mean(ratios), min(ratios)] if ratios else [None, None]
        print(f"{row:50}{len(cases):6}{''.join(map(ratio_cell, cells))}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", nargs="+", help="built benchmark programs")
    parser.add_argument("--filter", default=".", help="a regular expression over case names")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=0.15, help="for each contender")
    parser.add_argument("--instruction_set", help="gradkern's: baseline, avx2 or avx512")
    options = parser.parse_args()

    keep_freed_memory()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    print(f"PyTorch {torch.__version__}, {options.threads} threads")
    print(f"{'case':62}{'ms':>12}{'PyTorch ms':>12}{'PyTorch':>10}{'Eigen':>10}{'of floor':>10}")
    rows: dict[str, list[dict[str, float]]] = defaultdict(list)
    for program in options.programs:
        for name, seconds in run_program(program, options):
            case = Case.parse(name)
            calls = pytorch_calls(case)
            seconds["pytorch"] = min(median_seconds(call, options.seconds) for call in calls)
            print_case(name, seconds)
            rows[case.row()].append(seconds)
    if not rows:
        sys.exit(f"no case matches {options.filter}")
    print_means(rows)


if __name__ == "__main__":
    main()
