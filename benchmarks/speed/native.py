"""The contenders that are C++, in cpp/. They time their own calls."""

import ctypes
import dataclasses
import functools
import math
import weakref
from collections.abc import Sequence
from typing import Any

from . import problems
from .build import CARD, library_of
from .cases import COMPLEXES, REALS
from .devices import CUDA, CUSOLVER
from .problems import LINE_BYTES, Array, Problem
from .timing import Settings, UnsupportedError, Way, copies_to_rotate, median_seconds

UNSUPPORTED = -1  # any other negative time is a failure
MOST_COPIES = 4096  # this leaves arrays of a few kilobytes in a GPU's cache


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
        ("variant", ctypes.c_char_p),
        ("threads", ctypes.c_int),
        ("repeats", ctypes.c_int64),
        ("copies", ctypes.c_size_t),
        ("pitch", ctypes.c_size_t),
        ("first_copy", ctypes.c_size_t),
    )


def integers(values: Sequence[int]) -> Integers:
    return Integers((ctypes.c_int64 * len(values))(*values), len(values))


def native_array(array: Array, address: int) -> NativeArray:
    strides = [stride // array.itemsize for stride in array.strides]
    return NativeArray(address, integers(array.shape), integers(strides))


@functools.cache
def function_of(path: str, name: str, returns: Any) -> Any:
    function = ctypes.CDLL(path)[name]
    function.restype = returns
    return function


class HostMemory:
    """The CPU works on NumPy's own arrays."""

    copies, pitch = 1, 0

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def fetch(self, arrays: list[Array]) -> list[Array]:
        """Brings these up to date with what the calls wrote."""
        return arrays


class CardMemory(HostMemory):
    """Copies of a set of arrays, with the same strides, in one allocation on the card."""

    def __init__(self, arrays: list[Array], copies: int) -> None:
        alignment = 512  # that of PyTorch's tensors
        self.copies, self.offsets = copies, {}
        for array in arrays:
            self.offsets[id(array)] = self.pitch
            self.pitch += (self.extent(array) // alignment + 1) * alignment
        start = ctypes.c_void_p()
        self.call("allocate", ctypes.byref(start), ctypes.c_size_t(copies * self.pitch))
        weakref.finalize(self, self.function("release"), start)
        self.start = start.value or 0
        for array in arrays:
            self.copy(self.address(array), array.ctypes.data, self.extent(array))
        done = 1
        while done < copies:
            more = min(done, copies - done)
            self.copy(self.start + done * self.pitch, self.start, more * self.pitch)
            done += more

    def address(self, array: Array) -> int:
        return self.start + self.offsets[id(array)]

    def fetch(self, arrays: list[Array]) -> list[Array]:
        for array in arrays:
            self.copy(array.ctypes.data, self.address(array), self.extent(array))
        return arrays

    def copy(self, to: int, source: int, size: int) -> None:
        self.call("copy", ctypes.c_void_p(to), ctypes.c_void_p(source), ctypes.c_size_t(size))

    def call(self, name: str, *arguments: Any) -> None:
        if error := self.function(name)(*arguments):
            raise RuntimeError(self.function("describe", ctypes.c_char_p)(error).decode())

    @staticmethod
    def function(name: str, returns: Any = ctypes.c_int) -> Any:
        return function_of(CUDA.path_of(CARD), name, returns)

    @staticmethod
    def extent(array: Array) -> int:
        """The bytes from the start of the first element to the end of the last."""
        last = sum((n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True))
        return int(last + array.itemsize if array.size else 0)


class Kernel:
    """A library's operation on these arrays. A call of it returns the seconds for `repeats`."""

    def __init__(
        self,
        library: str,
        operation: str,
        arrays: list[Array],
        options: Sequence[int],
        settings: Settings,
        variant: str = "",
    ) -> None:
        self.time_calls = function_of(
            settings.device.path_of(library), "time_calls", ctypes.c_double
        )
        self.arrays, self.memory = arrays, HostMemory()  # the call has only their addresses
        if settings.device.is_gpu:
            self.memory = CardMemory(arrays, copies_to_rotate(arrays[0], MOST_COPIES))
        placed = [native_array(array, self.memory.address(array)) for array in arrays]
        self.call = Call(
            operation.encode(),
            (NativeArray * len(arrays))(*placed),
            integers(options),
            (variant or settings.instruction_set).encode(),
            settings.threads,
            copies=self.memory.copies,
            pitch=self.memory.pitch,
        )

    def __call__(self, repeats: int) -> float:
        self.call.repeats = repeats
        seconds: float = self.time_calls(ctypes.byref(self.call))
        self.call.first_copy += repeats
        if seconds < 0:
            raise UnsupportedError if seconds == UNSUPPORTED else RuntimeError("its call failed")
        return seconds


def prepare(problem: Problem, settings: Settings, solver: str) -> tuple[list[Array], list[Array]]:
    """The arguments, and the results among them. The contender `solver` gives any eigenvectors."""
    arguments, _, results = problem.arrays()
    for result in results:
        result.base.fill(0xFF)  # NaN, where the last case may have left the right answer
    if problem.case.takes_eigenvectors and (
        library := library_of(solver, settings.device, problem.case)
    ):
        eigh = Kernel(library, "eigh", arguments[:3], [], settings)
        eigh(1)
        eigh.memory.fetch(arguments[1:3])
    if isinstance(problem, problems.Matrices) and problem.operation == "eigh_grad":
        _, _, v, _, dv, *_ = arguments
        dv[...] = problem.weights * v
    return arguments, results


def thread_counts(arrays: list[Array], settings: Settings) -> list[Settings]:
    """Eigen and the floor always wake their threads, which a small case is faster without."""
    small = settings.threads > 1 and max(array.nbytes for array in arrays) < 4 << 20
    return [settings, *([dataclasses.replace(settings, threads=1)] if small else [])]


def ways(contender: str, problem: Problem, settings: Settings) -> list[Way]:
    library = library_of(contender, settings.device, problem.case)
    if not library:
        raise UnsupportedError
    if contender == "floor":
        return card_floor(problem) if settings.device.is_gpu else floor(library, problem, settings)
    arguments, results = prepare(
        problem, settings, "gradkern" if contender == "eigen" else contender
    )
    if contender in CUSOLVER:
        case = problem.case
        options = case.matrices, case.shape[-1], (REALS + COMPLEXES).index(case.dtype)
        solve = Kernel(library, case.operation, arguments[:3], options, settings, contender)

        def fetch() -> list[Array]:
            """cuSOLVER takes a row-major matrix for its transpose, which is its conjugate."""
            w, *v = solve.memory.fetch(results)
            return [w, *map(problems.adjoint, v)]

        return [Way(solve, fetch)]
    variant = contender if contender == "no_libraries" else ""
    kernels = [
        Kernel(library, problem.operation, arguments, problem.integers, each, variant)
        for each in (thread_counts(arguments, settings) if contender == "eigen" else [settings])
    ]
    return [Way(kernel, functools.partial(kernel.memory.fetch, results)) for kernel in kernels]


def touched_bytes(array: Array) -> int:
    """Memory moves in whole cache lines."""
    run, runs = array.itemsize, 1
    for stride, extent in sorted(zip(array.strides, array.shape, strict=True)):
        if stride <= max(run, LINE_BYTES):
            run += (extent - 1) * stride
        else:
            runs *= extent
    return int(runs * math.ceil(run / LINE_BYTES) * LINE_BYTES)


def floor(library: str, problem: Problem, settings: Settings) -> list[Way]:
    _, read, written = problem.arrays()
    sizes = [sum(map(touched_bytes, arrays)) for arrays in (read, written)]
    buffers = [problems.empty([size], "uint8") for size in sizes]
    buffers[0].fill(1)
    # Some processors move lines of zeros twice as fast as others.
    sparse = problem.operation == "diagonal_grad" and read[0].size * LINE_BYTES < sizes[1]
    return [
        Way(Kernel(library, "", buffers, [0 if sparse else 1], each), list)
        for each in thread_counts(buffers, settings)
    ]


@functools.cache
def bandwidth(operation: str) -> float:
    """The bytes a second that the card reads and writes, to "copy" or to "fill"."""
    size = 512 << 20
    buffers = [problems.random([size], "uint8", 0), problems.empty([size], "uint8")]
    kernel = Kernel(CARD, operation, buffers, [], Settings(1, "", CUDA.seconds, CUDA))
    moved = 2 * size if operation == "copy" else size
    return moved / median_seconds(Way(kernel, list), CUDA.seconds)


def card_floor(problem: Problem) -> list[Way]:
    """Each input is read once and each output written once, at the card's bandwidth."""
    _, read, written = problem.arrays()
    size = sum(min(array.nbytes, CardMemory.extent(array)) for array in read + written)
    mostly_writes = isinstance(problem, problems.Linear) and problem.gradient
    seconds = max(size, 1) / bandwidth("fill" if mostly_writes else "copy")
    return [Way(lambda repeats: repeats * seconds, list, shortest_sample=CUDA.seconds)]


def describe_card() -> str:
    rates = (f"{operation} {bandwidth(operation) / 1e9:.0f} GB/s" for operation in ("copy", "fill"))
    return ", ".join([CardMemory.function("card_name", ctypes.c_char_p)().decode(), *rates])
