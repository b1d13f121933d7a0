"""The contenders that are C++: gradkern, plain Eigen and the floor. They time their own calls."""

import ctypes
import functools
import math
import subprocess
from collections.abc import Iterable, Sequence
from typing import Any

from . import problems
from .arguments import BUILD
from .cases import LAYOUTS, Case
from .problems import LINE_BYTES, Array, Problem
from .timing import Settings, UnsupportedError, Way

EIGEN, FLOOR = "eigen_all_float32", "floor_all_float32"


# These three mirror call.hpp.
class Integers(ctypes.Structure):
    _fields_ = (("values", ctypes.POINTER(ctypes.c_int64)), ("size", ctypes.c_size_t))


class NativeArray(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("shape", Integers), ("strides", Integers))


class Call(ctypes.Structure):
    _fields_ = (
        ("operation", ctypes.c_char_p),
        ("arrays", ctypes.POINTER(NativeArray)),
        ("options", Integers),
        ("instruction_set", ctypes.c_char_p),
        ("threads", ctypes.c_int),
        ("repeats", ctypes.c_int64),
    )


def integers(values: Sequence[int]) -> Integers:
    return Integers((ctypes.c_int64 * len(values))(*values), len(values))


def native_array(array: Array) -> NativeArray:
    strides = [stride // array.itemsize for stride in array.strides]
    return NativeArray(array.ctypes.data, integers(array.shape), integers(strides))


def our_library(case: Case) -> str:
    return f"gradkern_{case.family}_{case.dtype}"


def has_eigen(case: Case) -> bool:
    return case.dtype == "float32" and not any(layout in case.options for layout in LAYOUTS)


def build(cases: Iterable[Case], contenders: list[str]) -> None:
    targets = {FLOOR} if "floor" in contenders else set()
    for case in cases:
        with_eigen = "eigen" in contenders and has_eigen(case)
        if with_eigen:
            targets.add(EIGEN)
        if "gradkern" in contenders or (with_eigen and case.takes_eigenvectors):
            targets.add(our_library(case))
    if targets:
        subprocess.run(["cmake", "--build", BUILD, "--target", *sorted(targets)], check=True)


@functools.cache
def entry_point(library: str) -> Any:
    function = ctypes.CDLL(f"{BUILD}/benchmarks/cpu/lib{library}.so").time_calls
    function.restype = ctypes.c_double
    return function


class Kernel:
    def __init__(
        self,
        library: str,
        operation: str,
        arrays: list[Array],
        options: Sequence[int],
        settings: Settings,
    ) -> None:
        self.library, self.arrays = library, arrays  # the call has only their addresses
        self.call = Call(
            operation.encode(),
            (NativeArray * len(arrays))(*map(native_array, arrays)),
            integers(options),
            settings.instruction_set.encode(),
            settings.threads,
        )

    def __call__(self, repeats: int) -> float:
        self.call.repeats = repeats
        seconds: float = entry_point(self.library)(ctypes.byref(self.call))
        if seconds < 0:
            raise UnsupportedError
        return seconds


def prepare(problem: Problem, settings: Settings) -> tuple[list[Array], list[Array]]:
    """The arguments, and the results among them."""
    arguments, _, results = problem.arrays()
    for result in results:
        result.base.fill(0xFF)  # NaN, where the last case may have left the right answer
    if problem.case.takes_eigenvectors:
        Kernel(our_library(problem.case), "eigh", arguments, [], settings)(1)
    if isinstance(problem, problems.Matrices) and problem.operation == "eigh_grad":
        _, _, v, _, dv, *_ = arguments
        dv[...] = problem.weights * v
    return arguments, results


def thread_counts(arrays: list[Array], settings: Settings) -> list[Settings]:
    """Eigen and the floor always wake their threads, which a small case is faster without."""
    small = settings.threads > 1 and max(array.nbytes for array in arrays) < 4 << 20
    return [settings, *([Settings(1, "", settings.seconds)] if small else [])]


def gradkern(problem: Problem, settings: Settings) -> list[Way]:
    arguments, results = prepare(problem, settings)
    library = our_library(problem.case)
    kernel = Kernel(library, problem.operation, arguments, problem.integers, settings)
    return [Way(kernel, lambda: results)]


def eigen(problem: Problem, settings: Settings) -> list[Way]:
    if not has_eigen(problem.case):
        raise UnsupportedError
    arguments, results = prepare(problem, settings)
    return [
        Way(Kernel(EIGEN, problem.operation, arguments, problem.integers, each), lambda: results)
        for each in thread_counts(arguments, settings)
    ]


def touched_bytes(array: Array) -> int:
    """Memory moves in whole cache lines."""
    run, runs = array.itemsize, 1
    for stride, extent in sorted(zip(array.strides, array.shape, strict=True)):
        if stride <= max(run, LINE_BYTES):
            run += (extent - 1) * stride
        else:
            runs *= extent
    return int(runs * math.ceil(run / LINE_BYTES) * LINE_BYTES)


def floor(problem: Problem, settings: Settings) -> list[Way]:
    _, read, written = problem.arrays()
    sizes = [sum(map(touched_bytes, arrays)) for arrays in (read, written)]
    buffers = [problems.empty([size], "uint8") for size in sizes]
    buffers[0].fill(1)
    # Some processors move lines of zeros twice as fast as others.
    sparse = problem.operation == "diagonal_grad" and read[0].size * LINE_BYTES < sizes[1]
    return [
        Way(Kernel(FLOOR, "", buffers, [0 if sparse else 1], each), list)
        for each in thread_counts(buffers, settings)
    ]
