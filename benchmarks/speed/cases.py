"""The cases: their names, the standard lists, and random draws."""

import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

SCANS = ["logcumsumexp", "logcumsumexp_and_grad"]
MATRICES = ["eigh", "eigvalsh", "eigh_grad", "eigvalsh_grad"]
SQUARE_ROOT = "matrix_function_and_grad"
SQUARE_ROOTS = [SQUARE_ROOT, "matrix_function", "matrix_function_grad"]
MEANS = ["mean", "mean_grad"]
DIAGONALS = ["diagonal", "diagonal_grad"]

HALVES = ["float16", "bfloat16"]
REALS = ["float32", "float64"]
COMPLEXES = ["complex64", "complex128"]

# For each family: its operations, element types and options.
FAMILIES = {
    "logcumsumexp": (
        [*SCANS, "logcumsumexp_grad", "logcumsumexp_jvp"],
        HALVES + REALS,
        ["axis", "reverse", "exclusive", "masked", "wide"],
    ),
    "eigh": ([*MATRICES, "eigh_jvp", "eigvalsh_jvp", *SQUARE_ROOTS], REALS + COMPLEXES, []),
    "mean": (MEANS, HALVES + REALS + COMPLEXES, ["axes"]),
    "diagonal": (DIAGONALS, ["uint8", *HALVES, *REALS, *COMPLEXES], ["offset", "axes"]),
}
LAYOUTS = ["transposed", "broadcast"]

NAME_HELP = """\
A case is named operation/type/shape/option/..., as in mean/float32/64x256x32x32/axes=2,3.
The shape is that of x, or of a. The options are:
  axis=N               of a scan; the default is the last axis
  reverse, exclusive   of a scan
  masked, wide         half of a scan's input is -inf; its deviation is 100, not 1
  axes=N,...           of a mean (default: all) or a diagonal (default: the last two)
  offset=N             of a diagonal
  transposed           the last two axes of x are swapped in memory
  broadcast            the first axis of x has a stride of 0
"""


@dataclass(frozen=True)
class Case:
    name: str
    family: str
    operation: str
    dtype: str
    shape: tuple[int, ...]
    options: dict[str, str]

    @property
    def takes_eigenvectors(self) -> bool:
        solvers = ("eigh", "eigvalsh", "matrix_function", SQUARE_ROOT)
        return self.family == "eigh" and self.operation not in solvers

    @property
    def matrices(self) -> int:
        return math.prod(self.shape[:-2])

    def axes(self, option: str, default: range | list[int]) -> tuple[int, ...]:
        given = self.options.get(option)
        axes = [int(axis) for axis in given.split(",")] if given else default
        rank = len(self.shape)
        valid = {axis % rank for axis in axes if -rank <= axis < rank}
        if len(valid) < len(axes):
            raise ValueError(f"{self.name}: {option} is {given}, expected distinct axes of {rank}")
        return tuple(axis % rank for axis in axes)


def parse(name: str) -> Case:
    def require(what: str, given: str, choices: list[str]) -> None:
        if given not in choices:
            raise ValueError(f"{name}: the {what} is '{given}', expected {', '.join(choices)}")

    if not re.fullmatch(r"\w+/\w+/[1-9]\d*(x[1-9]\d*)*(/\w+(=-?\d+(,-?\d+)*)?)*", name):
        raise ValueError(f"the case is '{name}', expected operation/type/shape/option/...")
    operation, dtype, shape, *options = name.split("/")
    families = {known: family for family, (listed, _, _) in FAMILIES.items() for known in listed}
    require("operation", operation, list(families))
    _, types, known_options = FAMILIES[families[operation]]
    require("type", dtype, types)
    values = {key: value for key, _, value in (option.partition("=") for option in options)}
    for option in values:
        require("option", option, known_options + LAYOUTS)
    extents = tuple(int(extent) for extent in shape.split("x"))
    case = Case(name, families[operation], operation, dtype, extents, values)
    if len(extents) < 2 and (case.family in ("eigh", "diagonal") or "transposed" in values):
        raise ValueError(f"{name}: the shape has one axis, expected two or more")
    if case.family == "eigh" and extents[-1] != extents[-2]:
        raise ValueError(f"{name}: the shape is {shape}, expected square matrices")
    if case.family == "eigh" and "broadcast" in values and len(extents) == 2:
        raise ValueError(f"{name}: the shape is {shape}, expected a batch to broadcast over")
    axes = case.axes("axis" if "axis" in values else "axes", [])
    if case.family == "diagonal" and len(axes) not in (0, 2):
        raise ValueError(f"{name}: axes is {list(axes)}, expected two")
    return case


def gradient_of(case: Case) -> Case:
    """Of a jvp, which is compared with its gradient. Any other case is returned as it is."""
    return parse(case.name.replace("_jvp", "_grad"))


def combine(operations: list[str], types: list[str], shapes: list[str]) -> list[str]:
    return [f"{op}/{dtype}/{shape}" for op in operations for dtype in types for shape in shapes]


def batches(*sizes: tuple[int, int]) -> list[str]:
    return [f"{count}x{n}x{n}" for count, n in sizes]


def standard_for_cpu() -> list[str]:
    scans = ["4096x1024/axis=1", "4096x1024/axis=0", "262144x16/axis=1", "4194304/axis=0"]
    small = batches((65536, 3), (16384, 8), (4096, 16), (1024, 32), (256, 64), (64, 128))
    large = batches((8, 256), (1, 1024), (1, 2048))
    one_of_each_size = batches((4096, 8), (512, 24), (32, 96), (1, 512))
    means = ["64x256x32x32/axes=2,3", "4096x4096/axes=0"]
    more_means = ["64x256x32x32/axes=0,2,3", "4194304x4/axes=1"]
    diagonals = ["16x1024x1024", "262144x8x8"]
    return [
        *combine(SCANS, ["float32"], scans),
        *combine(MATRICES, ["float32"], small + large),
        *combine([SQUARE_ROOT], ["float32"], small + large[:2]),
        *combine(["logcumsumexp_jvp"], ["float32"], scans),
        *combine(["eigh_jvp", "eigvalsh_jvp"], ["float32"], small + large[:2]),
        *combine(MEANS, ["float32"], means + more_means),
        *combine(DIAGONALS, ["float32"], diagonals),
        *combine(SCANS, [*HALVES, "float64"], scans[:2]),
        *combine(MATRICES, ["float64", "complex64"], one_of_each_size),
        *combine(MEANS, [*HALVES, "float64"], means),
        *combine(DIAGONALS, ["float16", "float64"], diagonals),
    ]


def standard_for_gpu() -> list[str]:
    """Each type has the first shapes of a list, and float has them all."""
    scans = [
        "65536x1024/axis=1", "8192x8192/axis=0", "4194304x16/axis=1", "1335x50257/axis=1",
        "67108864/axis=0", "8192x8192/axis=1/transposed",
        # Longer rows, strided axes, short inner axes, odd sizes, and the options.
        "8192x8192/axis=1", "256x262144/axis=1", "16x4194304/axis=1",
        "65536x1024/axis=0", "64x1024x1024/axis=1", "4096x16x1024/axis=1",
        "22369621x3/axis=1", "22369621x3/axis=0", "4096x4096x4/axis=1",
        "671088x100/axis=1", "65536x1001/axis=1", "1024x65x1001/axis=1",
        "65536x1024/axis=1/exclusive/reverse",
    ]  # fmt: skip
    means = [
        "512x256x32x32/axes=2,3", "16384x8192/axes=0", "512x256x32x32/axes=0,2,3",
        "33554432x4/axes=1", "1024x2048x7x7/axes=2,3",
        # Few outputs, few terms, odd sizes, and another layout.
        "134217728/axes=0", "16x8388608/axes=1", "33554432x4/axes=0", "44739243x3/axes=0",
        "4x33554432/axes=0", "44739243x3/axes=1", "1048576x16x8/axes=1",
        "1024x2048x7x7/axes=0,2,3", "131071x1001/axes=1", "131071x1001/axes=0",
        "1301x1001x101/axes=1", "16384x8192/axes=0/transposed",
    ]  # fmt: skip
    diagonals = [
        "128x1024x1024", "2097152x8x8",
        # Odd sizes, and other places for the two axes.
        "14913081x3x3", "13157x101x101/offset=-2", "11585x11585/offset=1",
        "64x64x32768/axes=0,1", "131072x32x32/transposed",
    ]  # fmt: skip

    def full(*orders: int, entries: int = 1 << 24) -> list[str]:
        """Batches that fill the card."""
        return batches(*((min(entries // n**2, 10**6), n) for n in orders))

    solved = [*full(3, 8, 16, 32, 64, 128, 256, 512), "1x32x32"]
    few = batches(*((count, n) for n in (4, 16, 32, 64, 128, 256) for count in (1, 8, 100)))
    more_solved = full(2, 5, 11, 23, 45, 90, 181) + few + batches((1, 512), (1, 1024), (1, 2048))
    derived = [*full(8, 64, 256, 32), "1x1024x1024", "1x128x128"]
    derived += full(3, 13, 16, 50, 96, 128, 512)
    # Smaller, since a framework may solve the matrices one by one.
    functions = full(8, 32, 64, 256, entries=1 << 20)
    scan_and_gradient = ["logcumsumexp", "logcumsumexp_grad"]
    solvers, gradients = MATRICES[:2], [*MATRICES[2:], "matrix_function_grad"]
    return [
        *combine(scan_and_gradient, ["float32"], scans),
        *combine(solvers, ["float32"], solved + more_solved),
        *combine(gradients, ["float32"], derived),
        *combine(["matrix_function", SQUARE_ROOT], ["float32"], functions),
        *combine(["logcumsumexp_and_grad", "logcumsumexp_jvp"], ["float32"], scans[:4]),
        *combine(["eigh_jvp", "eigvalsh_jvp"], ["float32"], derived[:5]),
        *combine(MEANS, ["float32"], means),
        *combine(DIAGONALS, ["float32"], diagonals),
        *combine(scan_and_gradient, ["float16"], scans[:6]),
        *combine(scan_and_gradient, ["bfloat16", "float64"], scans[:2]),
        *combine(solvers, ["float64", *COMPLEXES], solved),
        *combine(gradients, ["float64", *COMPLEXES], derived[:3]),
        *combine(MEANS, ["float16"], means[:5]),
        *combine(MEANS, ["bfloat16", "float64", "complex64"], means[:2]),
        *combine(DIAGONALS, ["float16", "float64"], diagonals[:2]),
    ]


class Draw(random.Random):
    """Sizes are spread evenly over their logarithms."""

    def size(self, least: int, most: int) -> int:
        return round(math.exp(self.uniform(math.log(least), math.log(max(least, most)))))

    def shape(self, least_rank: int, most_elements: int) -> list[int]:
        rank, left = self.randint(least_rank, 4), self.size(1 << 10, most_elements)
        extents = []
        for _ in range(rank - 1):
            short = self.random() < 0.4
            extents.append(self.randint(2, 9) if short else self.size(2, left // 2))
            left = max(2, left // extents[-1])
        return self.sample([*extents, left], rank)

    def sometimes(self, *options: str) -> list[str]:
        return [option for option in options if self.random() < 0.15]

    def scan(self) -> tuple[list[int], list[str]]:
        shape = self.shape(1, 1 << 22)
        axis = f"axis={self.randrange(len(shape))}"
        return shape, [axis, *self.sometimes("reverse", "masked", "wide")]

    def matrices(self) -> tuple[list[int], list[str]]:
        n = self.size(1, 2048)
        most = min(10**6, (1 << 22) // n**2, (1 << 28) // n**3)  # a peer takes about a second
        return [1 if self.random() < 0.15 else self.size(1, most), n, n], []

    def mean(self) -> tuple[list[int], list[str]]:
        shape = self.shape(1, 1 << 24)
        axes = self.sample(range(len(shape)), self.randint(1, max(1, len(shape) - 1)))
        return shape, ["axes=" + ",".join(map(str, sorted(axes)))]

    def diagonal(self) -> tuple[list[int], list[str]]:
        shape = self.shape(2, 1 << 24)
        rows, columns = self.sample(range(len(shape)), 2)
        if self.random() < 0.6:
            shape[rows] = shape[columns] = math.isqrt(shape[rows] * shape[columns])
        offset = self.randint(1 - shape[rows], shape[columns] - 1) if self.random() < 0.3 else 0
        return shape, [f"axes={rows},{columns}", *([f"offset={offset}"] if offset else [])]

    def case(self) -> str:
        operations, make = self.choice(
            [(SCANS, self.scan), (MEANS, self.mean), (DIAGONALS, self.diagonal)]
            + 2 * [(MATRICES, self.matrices)]
        )
        operation = self.choice(
            [*operations, SQUARE_ROOT] if operations is MATRICES else operations
        )
        types = FAMILIES[operations[0]][1]
        dtype = "float32" if self.random() < 0.4 else self.choice(types)
        shape, options = make()
        if len(shape) > 1:
            reads_x = operation not in (MEANS[1], DIAGONALS[1], *MATRICES[2:], SQUARE_ROOT)
            options += self.sometimes(*LAYOUTS[: 1 + reads_x])[:1]
        return "/".join([operation, dtype, "x".join(map(str, shape)), *options])


def drawn(seed: int) -> Iterator[str]:
    draw = Draw(seed)
    while True:
        yield draw.case()
