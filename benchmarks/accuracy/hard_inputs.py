"""Inputs that break libraries, with answers that are known exactly."""

from collections.abc import Callable
from math import inf, log, nan, sqrt
from typing import Any

import numpy as np
from ml_dtypes import bfloat16
from numpy import complex64, float16, float32, float64

from ..speed.frameworks import Framework, Function
from ..speed.problems import Array
from ..speed.timing import UnsupportedError
from .row import Row, listed


def known(
    title: str,
    compute: Callable[[Framework], Array],
    exact: Any,
    answer: str = "",
    dtype: Any = float32,
) -> Row:
    """An error is relative to its own entry, or to the largest where that is zero."""

    def oracle() -> tuple[Array, Array]:
        values = np.asarray(exact)
        largest = abs(values[np.isfinite(values)]).max(initial=0)
        return values, np.where(values == 0, largest or 1, abs(values))

    suffix = "" if dtype in (float32, complex64) else f", in {np.dtype(dtype).name}"
    return Row((title + suffix, answer or listed(exact)), dtype, compute, oracle)


def scan(library: Framework, x: Array) -> Array:
    return library.scan(x, 0)


def exclusive_scan(library: Framework, x: Array) -> Array:
    return library.scan(x, 0, exclusive=True)


def scan_value(x: Any, y: Any, dtype: Any = float32, function: Function = scan) -> Row:
    title = f"{'exclusive ' * (function is not scan)}y of {listed(x)}"
    return known(title, lambda lib: lib.value(function, np.array(x, dtype)), y, dtype=dtype)


def scan_gradient(x: Any, dy: Any, dx: Any, dtype: Any = float32, function: Function = scan) -> Row:
    def compute(library: Framework) -> Array:
        return library.gradient(function, np.array(x, dtype), np.array(dy, dtype))

    title = f"{'exclusive ' * (function is not scan)}dx of {listed(x)} for dy = {listed(dy)}"
    return known(title, compute, dx, dtype=dtype)


def last_of_zeros(name: str, count: int, dtype: Any) -> Row:
    def compute(library: Framework) -> Array:
        return library.value(scan, np.zeros(count, dtype))[-1:]

    return known(f"the last y of {name} zeros", compute, [log(count)], dtype=dtype)


THIRDS = [11 / 6, 5 / 6, 1 / 3]
SCANS = [
    scan_gradient([-inf, 0, 0], [0, 1, 1], [0, 1.5, 0.5]),
    scan_gradient([-1e9, -1e9, 0], [1, 1, 1], [1.5, 0.5, 1]),
    scan_gradient([1e6] * 3, [1, 1, 1], THIRDS),
    scan_gradient([200] * 3, [1, 1, 1], THIRDS, bfloat16),
    scan_gradient([0, 0], [1, nan], [nan, nan]),
    scan_value([0, 800], [0, 800]),
    scan_gradient([0, 800], [1, 1], [1, 1]),
    known(
        "ty of 0, 800 for tx = 1, 1",
        lambda lib: lib.tangent(scan, float32([0, 800]), float32([1, 1])),
        [1, 1],
    ),
    scan_gradient([0, 80], [1e4, 1], [1e4, 1]),
    scan_value([0.1, 600], [0.1, 600], float64),
    scan_value([-inf, -inf, 0], [-inf, -inf, 0]),
    scan_value([inf, inf, 1], [inf, inf, inf]),
    scan_value([1, nan, 2], [1, nan, nan]),
    scan_value([0, 0, 0], [-inf, 0, log(2)], function=exclusive_scan),
    scan_gradient([0, 0, 0], [0, 1, 1], [1.5, 0.5, 0], function=exclusive_scan),
    scan_gradient([5], [1], [0], function=exclusive_scan),
    last_of_zeros("2^25", 2**25, float32),
    last_of_zeros("4096", 4096, float16),
]


def eigvalsh(library: Framework, a: Array) -> Array:
    return library.eigvalsh(a)


def eigenvalues(library: Framework, a: Array) -> Array:
    return library.eigh(a)[0]


def eigenvectors(library: Framework, a: Array) -> Array:
    return library.eigh(a)[1]


def spectrum(title: str, a: Any, w: Any, answer: str = "", function: Function = eigenvalues) -> Row:
    return known(title, lambda lib: lib.value(function, float32(a)), w, answer)


def orthonormal(title: str, a: Array) -> Row:
    def compute(library: Framework) -> Array:
        v = float64(library.value(eigenvectors, float32(a)))
        return v.T @ v

    return known(f"V^T V of {title}", compute, np.eye(len(a)), "I")


def matrix_gradient(title: str, function: Function, a: Array, dy: Any, da: Any, text: str) -> Row:
    def compute(library: Framework) -> Array:
        return library.hermitian_gradient(function, a, float32(dy))

    return known(title, compute, da, text)


def top_sum_squared(library: Framework, a: Array) -> Array:
    return eigenvectors(library, a)[:, -1].sum() ** 2


def top_first_squared(library: Framework, a: Array) -> Array:
    return abs(eigenvectors(library, a)[0, -1]) ** 2


def phase_gradient(library: Framework) -> Array:
    a = complex64([[1, 2j], [-2j, 4]])
    da = library.hermitian_gradient(eigenvectors, a, complex64([[0, 1 + 1j], [0, 0]]))
    if abs(np.angle(library.value(eigenvectors, a)[1, 1])) > 1e-3:
        raise UnsupportedError  # another phase has another answer
    return da


def function_of(name: str) -> Function:
    return lambda library, a: library.matrix_function(a, name)


PAIR, WITH_NAN = np.array([[2, 1], [1, 2]]), [np.diag(d) for d in ([1, 2], [nan, nan], [3, 4])]
TWO_COPIES, TWO_DW = float32([np.diag([1, 2])] * 2), [[1, 2], [3, 4]]
MATRICES = [
    known(
        "eigvalsh of diag(NaN, NaN), between good matrices",
        lambda lib: lib.value(eigvalsh, float32(WITH_NAN))[1],
        [nan, nan],
    ),
    spectrum(
        "w of a 3x3 of NaN and diag(1, 2, 3)",
        [np.full((3, 3), nan), np.diag([1, 2, 3])],
        [[nan] * 3, [1, 2, 3]],
    ),
    spectrum("w of [[2, 1], [1, 2]] times 1e-30", PAIR * 1e-30, [1e-30, 3e-30]),
    spectrum("w of [[2, 1], [1, 2]] times 1e30", PAIR * 1e30, [1e30, 3e30]),
    orthonormal("26x26 zeros", np.zeros((26, 26))),
    spectrum("w of 64x64 ones", np.ones((64, 64)), [0] * 63 + [64], "63 zeros, 64"),
    orthonormal("64x64 ones", np.ones((64, 64))),
    known(
        "abs(V) of [[1, 2], [2, 4]]",
        lambda lib: abs(lib.value(eigenvectors, float32([[1, 2], [2, 4]]))),
        PAIR / sqrt(5),
        "[[2, 1], [1, 2]] / sqrt 5",
    ),
    spectrum(
        "w of 70,000 copies of diag(3, 1, 2)",
        [np.diag([3, 1, 2])] * 70_000,
        [[1, 2, 3]] * 70_000,
        "1, 2, 3",
    ),
    matrix_gradient(
        "da of the lower triangle of [[2, 99], [1, 2]] for dw = 0, 1",
        *(eigvalsh, float32([[2, 99], [1, 2]]), [0, 1], np.full((2, 2), 0.5), "0.5 everywhere"),
    ),
    *(
        matrix_gradient(
            f"{name}'s da of two copies of diag(1, 2) for dw = [[1, 2], [3, 4]]",
            *(function, TWO_COPIES, TWO_DW, list(map(np.diag, TWO_DW)), "diag(1, 2), diag(3, 4)"),
        )
        for name, function in (("eigvalsh", eigvalsh), ("eigh", eigenvalues))
    ),
    matrix_gradient(
        "da of diag(1, 1, 2) for (the sum of the top eigenvector)^2",
        *(top_sum_squared, float32(np.diag([1, 1, 2])), 1, [[0, 0, 1], [0, 0, 1], [1, 1, 0]]),
        "[[0, 0, 1], [0, 0, 1], [1, 1, 0]]",
    ),
    matrix_gradient(
        "da of diag(2^24, 2^25) for the same loss",
        *(top_sum_squared, float32(np.diag([2**24, 2**25])), 1, (1 - np.eye(2)) / 2**24),
        "2^-24 off the diagonal",
    ),
    matrix_gradient(
        "da of [[2, i], [-i, 2]] for abs(V[0][1])^2",
        *(top_first_squared, complex64([[2, 1j], [-1j, 2]]), 1, np.diag([0.25, -0.25])),
        "diag(0.25, -0.25)",
    ),
    known(
        "da of [[1, 2i], [-2i, 4]] for dv[0][1] = 1 + i, with V[1][1] real and positive",
        phase_gradient,
        np.array([[0.16, 0.25 + 0.12j], [0.25 - 0.12j, -0.16]]) / sqrt(5),
        "[[0.16, 0.25 + 0.12i], [0.25 - 0.12i, -0.16]] / sqrt 5",
    ),
    *(
        matrix_gradient(
            f"da of {name} at 4I (2x2) for dout of ones",
            *(function_of(name), float32(4 * np.eye(2)), np.ones((2, 2)), np.full((2, 2), 0.25)),
            "0.25 everywhere",
        )
        for name in ("sqrt", "log")
    ),
    known(
        "sqrt of 16x16 ones, which is singular; squared",
        lambda lib: np.linalg.matrix_power(
            float64(lib.value(function_of("sqrt"), np.ones((16, 16), float32))), 2
        ),
        np.ones((16, 16)),
        "ones",
    ),
]


def mean(*axes: int) -> Function:
    return lambda library, x: library.mean(x, axes)


def diagonal(*options: int) -> Function:
    return lambda library, x: library.diagonal(x, options)


def mean_gradient(title: str, count: int, dy: float) -> Row:
    def compute(library: Framework) -> Array:
        return library.gradient(mean(0), np.ones(count, float16), np.array(dy, float16))[-1:]

    return known(title, compute, [float(float16(dy / count))], dtype=float16)


def diagonals(title: str, shape: tuple[int, ...], *choices: tuple[int, int, int]) -> Row:
    x = np.arange(np.prod(shape), dtype=float32).reshape(shape)

    def compute(library: Framework) -> Array:
        return np.concatenate([library.value(diagonal(*each), x).ravel() for each in choices])

    exact = np.concatenate([x.diagonal(*each).ravel() for each in choices])
    return known(title, compute, exact, "NumPy's")


def end_of_a_huge_diagonal(library: Framework) -> Array:
    x = np.zeros((46341, 46341), np.uint8)
    x[-1, -1] = 7
    return library.value(diagonal(0, 0, 1), x)[-1:]


LINEAR = [
    known("mean of 3e38, 3e38", lambda lib: lib.value(mean(0), float32([3e38] * 2)), 3e38),
    known(
        "mean of [2^25, 2] ones over axis 0",
        lambda lib: lib.value(mean(0), np.ones((2**25, 2), float32)),
        [1, 1],
    ),
    known(
        "mean of 70,000 ones",
        lambda lib: lib.value(mean(0), np.ones(70_000, float16)),
        1,
        dtype=float16,
    ),
    mean_gradient("its dx for dy = 1", 70_000, 1),
    mean_gradient("dx of a mean of 2^26 for dy = 1024", 2**26, 1024),
    known(
        "mean of shape [2, 0, 4] over axis 1",
        lambda lib: lib.value(mean(1), np.ones((2, 0, 4), float32)),
        np.full((2, 4), nan),
        "2x4 of NaN",
    ),
    diagonals(
        "diagonals of 3x5 at offsets 1, 4, 5, 9, -2, -3",
        (3, 5),
        *((offset, 0, 1) for offset in (1, 4, 5, 9, -2, -3)),
    ),
    diagonals(
        "diagonals of [4, 2, 4, 4] at offset -2, axes (3, 0) and (0, 3)",
        *((4, 2, 4, 4), (-2, 3, 0), (-2, 0, 3)),
    ),
    known("the last diagonal element of 46341x46341 bytes", end_of_a_huge_diagonal, [7]),
]
