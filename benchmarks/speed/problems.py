"""A case's inputs, and its right answer. Every process makes the same inputs for itself."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import ml_dtypes  # noqa: F401 (it gives NumPy bfloat16)
import numpy as np

from .cases import SQUARE_ROOT, SQUARE_ROOTS, Case

Array = Any
LINE_BYTES = 64


def empty(shape: Sequence[int], dtype: Any) -> Array:
    """Aligned to a cache line, like the frameworks' own tensors."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + LINE_BYTES, np.uint8)
    return memory[-memory.ctypes.data % LINE_BYTES :][:size].view(dtype).reshape(shape)


@functools.cache
def normals(dtype: Any) -> Array:
    """Larger arrays repeat these. Their count is a prime, so no two rows are alike."""
    numbers = np.random.default_rng(0).standard_normal(2 * 1_000_003, np.float32)
    if dtype.kind == "c":
        return numbers.view(np.complex64).astype(dtype)
    return (abs(numbers[::2]) * 32 if dtype.kind == "u" else numbers[::2]).astype(dtype)


def random(shape: Sequence[int], dtype: Any, seed: int) -> Array:
    array, numbers = empty(shape, dtype), np.roll(normals(np.dtype(dtype)), 1009 * seed)
    for start in range(0, array.size, numbers.size):
        part = array.reshape(-1)[start : start + numbers.size]
        part[:] = numbers[: part.size]
    return array


def adjoint(matrices: Array) -> Array:
    return matrices.mT.conj()


def sampled(batch: int, size: int) -> Array:
    """The places in a batch that are checked, if each takes `size` work to check."""
    count = min(batch, max(2, min(64, (1 << 16) // size)))
    return np.linspace(0, batch - 1, count).astype(int)


def members(array: Array, axes: Sequence[int], size: int) -> Array:
    """The sampled members of the batch, in double. Each spans `axes`."""
    array = np.moveaxis(array, axes, range(-len(axes), 0))[None]
    batch = array.shape[: array.ndim - len(axes)]
    chosen = np.unravel_index(sampled(math.prod(batch), size), batch)
    return array[chosen].astype(complex if array.dtype.kind == "c" else float)


def thin(*arrays: Array) -> list[list[float]]:
    """Up to about 200 numbers of each array. An odd step visits every column."""
    parts = (array.reshape(-1)[:: array.size // 200 | 1] for array in arrays)
    return [np.ascontiguousarray(part).view(float).tolist() for part in parts]


class Problem:
    """`stored` is dense, and `x` is the case's view of it."""

    integers: tuple[int, ...] = ()  # the options, as the native libraries take them

    def __init__(self, case: Case) -> None:
        self.case, self.operation, self.dtype = case, case.operation, np.dtype(case.dtype)
        self.gradient = self.operation.endswith("_grad")
        shape = list(case.shape)
        if "broadcast" in case.options:
            shape[0] = 1
        if "transposed" in case.options:
            shape[-2:] = shape[:-3:-1]
        self.stored = random(shape, self.dtype, 0)
        self.x = self.view(np, self.stored)

    def view(self, library: Any, stored: Array) -> Array:
        x = stored.mT if "transposed" in self.case.options else stored
        return library.broadcast_to(x, self.case.shape) if "broadcast" in self.case.options else x

    def like_x(self) -> Array:
        """For a gradient, which frameworks lay out like its variable."""
        if "broadcast" in self.case.options:
            return empty(self.case.shape, self.dtype)
        return self.view(np, empty(self.stored.shape, self.dtype))

    def arrays(self) -> tuple[list[Array], list[Array], list[Array]]:
        """The arguments of a native library; those of them that it reads; and its results."""
        raise NotImplementedError

    def digest(self, *results: Array) -> list[list[float]]:
        """A sample of the results, free of any library's conventions."""
        raise NotImplementedError

    def expected(self) -> list[list[float]]:
        """The right digest, by NumPy in double."""
        raise NotImplementedError


class Scan(Problem):
    def __init__(self, case: Case) -> None:
        super().__init__(case)
        (self.axis,) = case.axes("axis", [-1])
        self.reverse, self.exclusive = "reverse" in case.options, "exclusive" in case.options
        self.integers = (self.axis, self.reverse, self.exclusive)
        self.dy = random(case.shape, self.dtype, 1)
        if "wide" in case.options:
            self.stored *= self.dtype.type(100)
        if "masked" in case.options:
            np.putmask(self.stored, random(self.stored.shape, np.float32, 2) < 0, -np.inf)

    def arrays(self) -> tuple[list[Array], list[Array], list[Array]]:
        y, dx = empty(self.x.shape, self.dtype), self.like_x()
        arguments = [self.x, y, self.dy, dx]
        if self.operation == "logcumsumexp":
            return arguments, [self.x], [y]
        if self.operation == "logcumsumexp_and_grad":
            return arguments, [self.x, self.x, self.dy], [y, dx]
        return arguments, [self.x, self.dy], [dx if self.gradient else y]

    def rows(self, array: Array) -> Array:
        rows = members(array, [self.axis], array.shape[self.axis])
        return rows[:, ::-1] if self.reverse else rows

    def digest(self, *results: Array) -> list[list[float]]:
        return thin(self.rows(results[-1]))

    def expected(self) -> list[list[float]]:
        def scan(rows: Array) -> Array:
            sums = rows.cumsum(1)
            return np.pad(sums[:, :-1], [(0, 0), (1, 0)]) if self.exclusive else sums

        # A double holds exp(x) to seven deviations of a wide input.
        terms = np.exp(self.rows(self.x))
        sums = scan(terms)
        if self.operation == "logcumsumexp":
            with np.errstate(divide="ignore"):
                return thin(np.log(sums))
        sums[sums == 0] = np.inf  # an output of -inf has no weight
        dy = self.rows(self.dy)
        if self.operation == "logcumsumexp_jvp":
            return thin(scan(terms * dy) / sums)
        return thin(terms * scan((dy / sums)[:, ::-1])[:, ::-1])


class Linear(Problem):
    """mean or diagonal. `axes` of x make up `y_axes` of y."""

    axes: tuple[int, ...]
    y_axes: tuple[int, ...]
    dy: Array

    def forward(self, x: Array) -> Array:
        """Of members."""
        raise NotImplementedError

    def backward(self, dy: Array, dx: Array) -> None:
        """Of members, into zeros."""
        raise NotImplementedError

    def arrays(self) -> tuple[list[Array], list[Array], list[Array]]:
        if self.gradient:
            dx = self.like_x()
            return [dx, self.dy], [self.dy], [dx]
        y = empty(self.dy.shape, self.dtype)
        return [self.x, y], [self.x], [y]

    def members(self, array: Array, axes: Sequence[int]) -> Array:
        return members(array, axes, math.prod(self.x.shape[axis] for axis in self.axes))

    def digest(self, *results: Array) -> list[list[float]]:
        if not self.gradient:
            return thin(self.members(results[0], self.y_axes))
        dx = self.members(results[0], self.axes)
        return thin(dx, self.forward(dx))

    def expected(self) -> list[list[float]]:
        x = self.members(self.x, self.axes)
        if not self.gradient:
            return thin(self.forward(x))
        dx = np.zeros(x.shape, x.dtype)
        self.backward(self.members(self.dy, self.y_axes), dx)
        dx = dx.astype(self.dtype).astype(x.dtype)  # float16 may underflow
        return thin(dx, self.forward(dx))


class Mean(Linear):
    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.integers = self.axes = case.axes("axes", range(len(case.shape)))
        self.y_axes = ()
        kept = [extent for axis, extent in enumerate(case.shape) if axis not in self.axes]
        self.dy = random(kept, self.dtype, 1)

    def forward(self, x: Array) -> Array:
        return x.reshape(len(x), -1).mean(1)

    def backward(self, dy: Array, dx: Array) -> None:
        dx.T[...] = dy / dx[0].size


class Diagonal(Linear):
    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.offset = int(case.options.get("offset", 0))
        self.axes, self.y_axes = case.axes("axes", [-2, -1]), (-1,)
        self.integers = (self.offset, *self.axes)
        self.dy = random(self.x.diagonal(*self.integers).shape, self.dtype, 1)

    def arrays(self) -> tuple[list[Array], list[Array], list[Array]]:
        arguments, read, results = super().arrays()
        return arguments, read if self.gradient else [self.x.diagonal(*self.integers)], results

    def forward(self, x: Array) -> Array:
        return x.diagonal(self.offset, 1, 2)

    def backward(self, dy: Array, dx: Array) -> None:
        steps = np.arange(dy.shape[1])
        dx[:, steps + max(0, -self.offset), steps + max(0, self.offset)] = dy


class Matrices(Problem):
    """The loss of eigh_grad is sum(dw w) + sum(weights |v|^2) / 2, which no phase changes."""

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.n, real = case.shape[-1], self.stored.real.dtype
        self.stored += adjoint(self.stored)
        self.dw = random(case.shape[:-1], real, 1)
        if self.case.takes_eigenvectors:
            # No derivative's time depends on the gaps, and wide ones let results be compared.
            self.stored += np.diag(16 * np.arange(self.n, dtype=real))

    @functools.cached_property
    def weights(self) -> Array:
        return random(self.x.shape, self.dw.dtype, 2)

    @functools.cached_property
    def direction(self) -> Array:
        """A tangent of a, or the gradient of a function of it."""
        matrices = random(self.x.shape, self.dtype, 3)
        matrices += adjoint(matrices)
        return matrices

    @functools.cached_property
    def gradient_inputs(self) -> list[Array]:
        """w, v and their cotangents, without solving the whole batch.

        Only the sampled members are solved. Each of the others repeats the next of those.
        """
        batch = self.case.matrices
        solved = np.searchsorted(sampled(batch, self.n**2), np.arange(batch))
        solved = solved.reshape(self.x.shape[:-2])
        values, vectors = np.linalg.eigh(self.members(self.x))
        w, v = values.astype(self.dw.dtype)[solved], self.like_x()
        v[...] = vectors.astype(self.dtype)[solved]
        if self.operation == "matrix_function_grad":
            return [w, v, self.direction]
        return [w, v, self.dw, *([self.weights * v] if self.operation == "eigh_grad" else [])]

    def arrays(self) -> tuple[list[Array], list[Array], list[Array]]:
        w = empty(self.dw.shape, self.dw.dtype)
        v, dv, da, out = (empty(self.x.shape, self.dtype) for _ in range(4))
        if self.case.takes_eigenvectors:
            v = self.like_x()
        if self.operation.endswith(("_jvp", "_and_grad", "function_grad")):
            dv = self.direction
        read, results = {
            "eigh": ([self.x], [w, v]),
            "eigvalsh": ([self.x], [w]),
            "eigh_grad": ([w, v, self.dw, dv], [da]),
            "eigvalsh_grad": ([v, self.dw], [da]),
            "eigh_jvp": ([w, v, dv], [self.dw, da]),
            "eigvalsh_jvp": ([v, dv], [self.dw]),
            "matrix_function": ([self.x], [w, v, out]),
            "matrix_function_grad": ([w, v, dv], [da]),
            "matrix_function_and_grad": ([self.x, v, dv], [w, v, out, da]),
        }[self.operation]
        return [self.x, w, v, self.dw, dv, da, out], read, results

    def members(self, array: Array) -> Array:
        return members(array, range(self.x.ndim - 2, array.ndim), self.n**2)

    def digest(self, *results: Array) -> list[list[float]]:
        first, *rest = map(self.members, results)
        if self.gradient:
            return thin(first + adjoint(first))
        if self.operation == "eigh_jvp":  # a complex tv has a part that follows the phase rule
            return thin(first, *map(abs, rest if self.dtype.kind == "f" else []))
        # The first column of V W V^H.
        return thin(first, *((v * (first * v[:, 0].conj())[:, None]).sum(2) for v in rest))

    def expected(self) -> list[list[float]]:
        a = self.members(self.x)
        if not self.case.takes_eigenvectors:
            return thin(np.linalg.eigvalsh(a), *([a[..., 0]] if self.operation == "eigh" else []))
        w, v = np.linalg.eigh(a)
        gaps = w[:, None] - w[..., None] + np.diag(np.full(self.n, np.inf))
        if not self.gradient:
            m = adjoint(v) @ self.members(self.direction) @ v
            return thin(m.diagonal(0, 1, 2).real, abs(v @ (m / gaps)))
        left = v * self.members(self.dw)[:, None]
        if self.operation == "eigh_grad":
            left += v @ (adjoint(v) @ (self.members(self.weights) * v) / gaps)
        da = left @ adjoint(v)
        return thin(da + adjoint(da))


def square_root(operation: str, w: Array, v: Array, dout: Array) -> tuple[Array, ...]:
    """Or its gradient, or both: with the fewest products, in operators that all libraries share."""
    roots, v_adjoint = w**0.5, adjoint(v)
    results = []
    if operation != "matrix_function_grad":
        results.append((v * roots[..., None, :]) @ v_adjoint)
    if operation != "matrix_function":
        inner = v_adjoint @ dout @ v / (roots[..., None] + roots[..., None, :])
        results.append(v @ inner @ v_adjoint)
    return tuple(results)


class SquareRoot(Matrices):
    def __init__(self, case: Case) -> None:
        super().__init__(case)
        # Positive definite: the eigenvalues were within about 4 sqrt(n) of 0.
        self.stored += np.diag(np.full(self.n, 12 + 5 * math.sqrt(self.n), self.dw.dtype))

    def digest(self, *results: Array) -> list[list[float]]:
        count = 2 if self.operation == SQUARE_ROOT else 1  # w and v may come before them
        return thin(*map(self.members, results[-count:]))

    def expected(self) -> list[list[float]]:
        w, v = np.linalg.eigh(self.members(self.x))
        return thin(*square_root(self.operation, w, v, self.members(self.direction)))


def make(case: Case) -> Problem:
    kinds = {"logcumsumexp": Scan, "mean": Mean, "diagonal": Diagonal, "eigh": Matrices}
    return SquareRoot(case) if case.operation in SQUARE_ROOTS else kinds[case.family](case)
