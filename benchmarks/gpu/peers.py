"""Time PyTorch and jitted JAX on the cases that the GPU benchmarks printed, and compare.

Usage: peers.py [--only REGEX] [--peer NAME] ROWS.csv...

A case's options may be axes=0:2 (mean); offset, axis1 and axis2 (diagonal); axis, flatten,
exclusive and reverse (logcumsumexp); and transposed=1, which swaps the last two axes of x in
memory. Rows with any other operation or option are passed over. A gradient's time is that of the
backward pass alone, with whatever the forward pass saved. eigh and eigvalsh have only their
gradients timed here; their own benchmark calls cuSOLVER.
"""

import argparse
import csv
import fileinput
import importlib
import math
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

OPTIONS = {
    "mean": {"axes", "transposed"},
    "diagonal": {"offset", "axis1", "axis2", "transposed"},
    "logcumsumexp": {"axis", "flatten", "exclusive", "reverse", "transposed"},
}
EIGEN_GRADIENTS = {"eigh_grad", "eigvalsh_grad"}
CYCLE_BYTES = 256 << 20  # as in harness.cuh: inputs are used in turn, and leave L2 meanwhile
MOST_COPIES = 8
SAMPLES = 3


@dataclass(frozen=True)
class Case:
    """One row of a benchmark's output."""

    label: str
    operation: str
    backward: bool
    dtype: str
    shape: tuple[int, ...]
    options: dict[str, str]
    microseconds: float
    percent_of_floor: float

    def option(self, name: str, default: int = 0) -> int:
        """Return an integer option."""
        return int(self.options.get(name, default))

    def axes(self) -> tuple[int, ...]:
        """Return the axes of a mean."""
        return tuple(int(axis) for axis in self.options["axes"].split(":"))

    def diagonal(self) -> tuple[int, int, int]:
        """Return a diagonal's offset and axes."""
        return self.option("offset"), self.option("axis1"), self.option("axis2", 1)

    def stored_shape(self) -> tuple[int, ...]:
        """Return the shape of x in the order of memory."""
        if self.option("transposed"):
            return (*self.shape[:-2], self.shape[-1], self.shape[-2])
        return self.shape

    def copies(self, element_bytes: int) -> int:
        """Return how many inputs take turns."""
        return min(CYCLE_BYTES // (math.prod(self.shape) * element_bytes) + 2, MOST_COPIES)


def read_cases(lines: Iterable[str]) -> list[Case]:
    """Parse the rows that a peer can run."""
    cases = []
    for row in csv.reader(line for line in lines if not line.startswith("#")):
        operation = row[0].removesuffix("_grad") if row else ""
        if operation not in OPTIONS and EIGEN_GRADIENTS.isdisjoint(row[:1]):
            continue
        name, dtype, shape, text, microseconds, _, percent = row
        options = dict(pair.split("=") for pair in text.split())
        if options.keys() <= OPTIONS.get(operation, set()):
            cases.append(
                Case(
                    label=f"{name} | {dtype} | {shape} {text}",
                    operation=operation,
                    backward=name != operation,
                    dtype=dtype,
                    shape=tuple(int(extent) for extent in shape.split("x")),
                    options=options,
                    microseconds=float(microseconds),
                    percent_of_floor=float(percent),
                )
            )
    return cases


def torch_eigen_gradient(case: Case, v: Any) -> Callable[[], Any]:
    """Return the products of PyTorch's backward formula, whose forward pass takes minutes here."""
    w, dw, dv = v.real[:, 0].clone(), v.real[:, -1].clone(), v.clone()
    if case.operation == "eigvalsh":
        return lambda: (v * dw[:, None]) @ v.mH

    def backward() -> Any:
        products = v.mH @ dv
        couplings = (0.5 * (products - products.mH)).div_(w[:, None] - w[..., None])
        couplings.diagonal(0, 1, 2).copy_(dw)
        return v @ couplings @ v.mH

    return backward


def time_torch(case: Case) -> float:
    """Return microseconds per call, between events queued behind a busy device."""
    torch = importlib.import_module("torch")

    def forward(x: Any) -> Any:
        if case.operation == "mean":
            return x.mean(case.axes())
        if case.operation == "diagonal":
            return torch.diagonal_copy(x, *case.diagonal())
        # An exclusive scan is charged as an inclusive one: the shift could be a view.
        x, axis = (x.flatten(), 0) if case.option("flatten") else (x, case.option("axis", -1))
        if case.option("reverse"):
            return x.flip(axis).logcumsumexp(axis).flip(axis)
        return x.logcumsumexp(axis)

    dtype = getattr(torch, case.dtype)

    def make_call() -> Callable[[], Any]:
        x = (4 * torch.rand(case.stored_shape(), device="cuda") - 2).to(dtype)
        x = x.mT if case.option("transposed") else x
        if case.operation not in OPTIONS:
            return torch_eigen_gradient(case, x)
        if not case.backward:
            return lambda: forward(x)
        y = forward(x.requires_grad_())
        dy = torch.rand_like(y) - 0.5
        return lambda: torch.autograd.grad(y, x, dy, retain_graph=True)

    calls = [make_call() for _ in range(case.copies(dtype.itemsize))]
    calls[0]()
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(SAMPLES):
        torch.cuda._sleep(1_000_000 * len(calls))  # half a millisecond for the host to queue each
        start.record()
        for call in calls:
            call()
        stop.record()
        stop.synchronize()
        times.append(1e3 * float(start.elapsed_time(stop)) / len(calls))
    return statistics.median(times)


def time_jax(case: Case) -> float:
    """Return microseconds per call. JAX has no events, so this times a queue of many calls."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", case.dtype in {"float64", "complex128"})
    jax.config.update("jax_default_matmul_precision", "highest")  # not TensorFloat-32

    def forward(x: Any) -> Any:
        x = x.mT if case.option("transposed") else x
        if case.operation == "mean":
            return x.mean(case.axes())
        if case.operation == "diagonal":
            return jax.numpy.diagonal(x, *case.diagonal())
        if case.operation not in OPTIONS:
            w, v = jax.numpy.linalg.eigh(x)
            return (w, v) if case.operation == "eigh" else w
        x, axis = (x.ravel(), 0) if case.option("flatten") else (x, case.option("axis", -1))
        return jax.lax.cumlogsumexp(x, axis % x.ndim, reverse=bool(case.option("reverse")))

    def random(like: Any) -> Any:
        # Made flat and cut to size, so that few generators are compiled.
        count = math.prod(like.shape)
        values = jax.random.uniform(jax.random.key(0), (1 << count.bit_length(),), "float32", -2, 2)
        return jax.jit(lambda flat: flat[:count].reshape(like.shape).astype(like.dtype))(values)

    x = random(jax.ShapeDtypeStruct(case.stored_shape(), case.dtype))
    function, arguments = jax.jit(forward), [x]
    if case.backward:
        # What the forward pass saves is made up: its values don't change the backward pass's time.
        saved = jax.eval_shape(lambda x: jax.vjp(forward, x), x)
        y, pull_back = jax.tree.map(random, saved)
        function, arguments = jax.jit(lambda pull, dy: pull(dy)), [pull_back, y]
    copies = [jax.device_put(arguments, may_alias=False) for _ in range(case.copies(x.itemsize))]

    def queue(calls: int) -> float:
        start = time.perf_counter()
        for turn in range(calls):
            result = function(*copies[turn % len(copies)])
        jax.block_until_ready(result)
        return 1e6 * (time.perf_counter() - start) / calls

    queue(1)
    calls = min(math.ceil(10_000 / queue(1)), 32)  # enough to hide the first launch and the wait
    return statistics.median(queue(calls) for _ in range(SAMPLES))


PEERS = {"PyTorch": time_torch, "JAX": time_jax}


def try_peer(name: str, case: Case) -> float:
    """Return the peer's time, or infinity if it is missing or refuses the case."""
    try:
        return PEERS[name](case)
    except (ImportError, RuntimeError, TypeError) as error:
        print(f"{name} failed on {case.label}: {error!s:.200}", file=sys.stderr)
        return math.inf


def main() -> None:
    """Print a Markdown table, then each operation's geometric mean."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", help="the benchmarks' output; by default, stdin")
    parser.add_argument("--only", default="", help="time only the rows that match this pattern")
    parser.add_argument("--peer", choices=list(PEERS), help="time only this peer")
    arguments = parser.parse_args()
    peers = [arguments.peer] if arguments.peer else list(PEERS)
    with fileinput.input(arguments.files) as lines:
        cases = read_cases(line for line in lines if re.search(arguments.only, line))

    columns = ["Operation", "Type", "Case", "Ours, us", "% of bandwidth"]
    columns += [*(f"{name}, us" for name in peers), "Speed-up"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    ratios: dict[str, list[float]] = {}
    for case in cases:
        times = [try_peer(name, case) for name in peers]
        ratio = min(times) / case.microseconds
        figures = [case.microseconds, case.percent_of_floor, *times]
        cells = [f"{value:.1f}" if math.isfinite(value) else "-" for value in figures]
        cells.append(f"{ratio:.2f}x" if math.isfinite(ratio) else "-")
        print(f"| {case.label} | " + " | ".join(cells) + " |", flush=True)
        if math.isfinite(ratio):
            ratios.setdefault(case.label.split()[0], []).append(ratio)
    print()
    for name, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(
            f"{name}: {mean:.2f}x the best peer over {len(values)} cases, least {min(values):.2f}x"
        )


if __name__ == "__main__":
    main()
