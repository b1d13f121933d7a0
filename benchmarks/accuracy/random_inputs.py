"""Seeded inputs. The oracles use long double (64 bits of precision), and mpmath at 50 digits."""

import functools
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
from numpy import float32, float64, longdouble

from ..speed.frameworks import Framework
from ..speed.problems import Array
from .hard_inputs import eigenvalues, eigenvectors, eigvalsh, function_of, mean, scan
from .row import Row

mpmath.mp.dps = 50
FUNCTIONS = {"sqrt": mpmath.sqrt, "log": mpmath.log}


def normal(seed: int, *shape: int) -> Array:
    return np.random.default_rng(seed).standard_normal(shape)


def row(title: str, x: Array, compute: Callable[[Framework], Array], oracle: Any) -> Row:
    return Row((title, x.dtype.name), x.dtype, compute, oracle)


def scan_rows(title: str, x: Array) -> list[Row]:
    t = normal(1, *x.shape).astype(x.dtype)

    @functools.cache
    def terms() -> tuple[Array, Array, Array]:
        """long double holds exp(x - max x) at every deviation used here."""
        shift = longdouble(x).max(0)
        exponentials = np.exp(x - shift)
        return shift, exponentials, exponentials.cumsum(0)

    def y() -> tuple[Array, Array]:
        shift, _, sums = terms()
        exact = shift + np.log(sums)
        return exact, np.maximum(1, abs(exact))

    def dx() -> tuple[Array, Array]:
        _, exponentials, sums = terms()
        exact, scale = (exponentials * (dy / sums)[::-1].cumsum(0)[::-1] for dy in (t, abs(t)))
        return exact, scale + np.finfo(x.dtype).eps * abs(t).max()

    def ty() -> tuple[Array, Array]:
        _, exponentials, sums = terms()
        exact, scale = ((exponentials * tx).cumsum(0) / sums for tx in (t, abs(t)))
        return exact, scale

    return [
        row(f"logcumsumexp, {title}", x, lambda lib: lib.value(scan, x), y),
        row("its gradient", x, lambda lib: lib.gradient(scan, x, t), dx),
        row("its jvp", x, lambda lib: lib.tangent(scan, x, t), ty),
    ]


def mean_row(title: str, x: Array, axis: int) -> Row:
    def oracle() -> tuple[Array, Array]:
        rows = np.ascontiguousarray(np.moveaxis(x, axis, -1), longdouble)  # summed pairwise
        return rows.mean(-1), abs(rows).mean(-1)

    return row(title, x, lambda lib: lib.value(mean(axis), x), oracle)


def widen(numbers: Any) -> Array:
    return np.vectorize(lambda number: longdouble(str(number)))(numbers)


@functools.cache
def exact_eigh(rows: tuple[tuple[float, ...], ...]) -> tuple[list[Any], Array]:
    w, v = mpmath.eigsy(mpmath.matrix(rows))
    return list(w), widen(v.tolist())


def exact_derivative(a: Array, change: Array, coupling: Callable[..., Any]) -> tuple[Array, Array]:
    """V (K * V^T change V) V^T, where K[i][j] = coupling(w[i], w[j]); and its largest entry."""
    w, v = exact_eigh(tuple(map(tuple, a.tolist())))
    exact = v @ (widen([[coupling(x, y) for y in w] for x in w]) * (v.T @ change @ v)) @ v.T
    return exact, abs(exact).max()


def symmetric(a: Array, dtype: Any) -> Array:
    return ((a + a.mT) / 2).astype(dtype)


def eigh_rows(batch: int, n: int, dtype: Any) -> list[Row]:
    a = symmetric(normal(2, batch, n, n), dtype)

    def residual(library: Framework) -> Array:
        w, v = (longdouble(library.value(part, a)) for part in (eigenvalues, eigenvectors))
        return abs(a @ v - v * w[:, None]).max((1, 2)) / abs(w).max(1)

    def orthogonality(library: Framework) -> Array:
        v = longdouble(library.value(eigenvectors, a))
        return v.mT @ v - np.eye(n)

    return [
        row(f"eigh, {batch} of n = {n}: AV - VW", a, residual, lambda: (0, 1)),
        row("V^T V - I", a, orthogonality, lambda: (0, 1)),
    ]


def eigenvalue_rows(n: int, dtype: Any) -> list[Row]:
    a, t = symmetric(normal(3, n, n), dtype), symmetric(normal(4, n, n), dtype)
    dw, weights = normal(5, n).astype(dtype), normal(6, n, n).astype(dtype)

    def oracle(formula: Callable[[Array, Array, Array], Array]) -> Any:
        def exact() -> tuple[Array, Array]:
            values, v = exact_eigh(tuple(map(tuple, a.tolist())))
            w = widen(values)
            result = formula(w, v, 1 / (w - w[:, None] + np.diag(np.full(n, np.inf))))
            return result, abs(result).max()

        return exact

    def squares(library: Framework, a: Array) -> Array:
        """Free of the eigenvectors' signs."""
        return eigenvectors(library, a) ** 2

    def d_squares(_: Array, v: Array, inverse_gaps: Array) -> Array:
        return symmetric(v @ (inverse_gaps * (v.T @ (2 * weights * v))) @ v.T, longdouble)

    return [
        row(title, a, compute, oracle(formula))
        for title, compute, formula in (
            (f"eigvalsh, n = {n}", lambda lib: lib.value(eigvalsh, a), lambda w, *_: w),
            (
                "its gradient",
                lambda lib: lib.hermitian_gradient(eigvalsh, a, dw),
                lambda w, v, _: v * dw @ v.T,
            ),
            (
                "its jvp",
                lambda lib: lib.tangent(eigvalsh, a, t),
                lambda w, v, _: (v.T @ t @ v).diagonal(),
            ),
            (
                "gradient of V's squared entries",
                lambda lib: lib.hermitian_gradient(squares, a, weights),
                d_squares,
            ),
            (
                "their jvp",
                lambda lib: lib.tangent(squares, a, t),
                lambda w, v, inverse_gaps: 2 * v * (v @ (inverse_gaps * (v.T @ t @ v))),
            ),
        )
    ]


def gap_row(name: str, gap: float, dtype: Any) -> Row:
    q = np.linalg.qr(normal(7, 6, 6)).Q
    a = symmetric(q * [1, 2, 3, 3 + gap, 5, 6] @ q.T, dtype)
    dout, f = symmetric(normal(8, 6, 6), dtype), FUNCTIONS[name]

    def divided_difference(x: Any, y: Any) -> Any:
        # Either side of this gap, half of the 50 digits are right.
        return (f(x) - f(y)) / (x - y) if abs(x - y) > 1e-25 else mpmath.diff(f, x)

    return row(
        f"{name}, gap {gap:g}".replace("e-0", "e-"),
        a,
        lambda lib: lib.hermitian_gradient(function_of(name), a, dout),
        lambda: exact_derivative(a, dout, divided_difference),
    )


def other_rows(dtype: Any) -> list[Row]:
    return [
        mean_row("mean of 1 + x, [2^20, 4] over axis 0", 1 + normal(0, 2**20, 4).astype(dtype), 0),
        *eigh_rows(256, 8, dtype),
        *eigh_rows(1, 256, dtype),
        *eigenvalue_rows(16, dtype),
    ]


RANDOM = [
    *scan_rows("4096x64 along axis 0", float32(normal(0, 4096, 64))),
    *scan_rows("the same times 100", float32(100 * normal(0, 4096, 64))),
    *scan_rows("one row of 2^20", float32(normal(0, 2**20))),
    *other_rows(float32),
    *scan_rows("4096x64 along axis 0", normal(0, 4096, 64)),
    *other_rows(float64),
]

GAPS = [
    *(gap_row("sqrt", gap, float32) for gap in (1, 1e-2, 1e-4, 1e-6, 0)),
    *(gap_row("log", gap, float64) for gap in (1, 1e-4, 1e-8, 1e-12, 0)),
]
