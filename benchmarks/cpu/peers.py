"""The contenders that are frameworks. Each is imported only in a process of its own.

A gradient is the framework's own backward pass, with whatever its forward pass saved.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .problems import (
    Array,
    Diagonal,
    Linear,
    Matrices,
    Mean,
    Problem,
    Scan,
    SquareRoot,
    square_root_and_gradient,
)
from .timing import Settings, UnsupportedError, Way

Call = Callable[[], Any]  # returns a tuple of tensors


class Framework:
    """PyTorch's spelling, which the others mostly share."""

    library: Any

    def tensor(self, array: Array) -> Array:
        raise NotImplementedError

    def numpy(self, tensor: Array) -> Array:
        raise NotImplementedError

    def calls(self, problem: Problem) -> list[Call]:
        raise NotImplementedError

    def scan(self, x: Array, axis: int, reverse: bool) -> Array:
        if reverse:
            return self.library.logcumsumexp(x.flip([axis]), axis).flip([axis])
        return self.library.logcumsumexp(x, axis)

    def eigh(self, a: Array) -> tuple[Array, ...]:
        return tuple(self.library.linalg.eigh(a))

    def eigvalsh(self, a: Array) -> Array:
        return self.library.linalg.eigvalsh(a)

    def forward(self, problem: Problem, x: Array) -> tuple[Array, ...]:
        if isinstance(problem, Scan):
            return (self.scan(x, problem.axis, problem.reverse),)
        if isinstance(problem, Mean):
            return (x.mean(problem.axes),)
        if isinstance(problem, Diagonal):
            return (x.diagonal(*problem.integers),)
        return (self.eigvalsh(x),) if problem.operation.startswith("eigvalsh") else self.eigh(x)

    def square_root(self, a: Array, dout: Array) -> tuple[Array, ...]:
        """And its gradient, which is faster by the formula than by the framework's autograd."""
        w, v = self.eigh(a)
        return square_root_and_gradient(w, v, dout)

    def cotangents(self, problem: Problem, outputs: tuple[Array, ...]) -> list[Array]:
        if isinstance(problem, Matrices):
            return [problem.dw, *(problem.weights * self.numpy(v) for v in outputs[1:])]
        assert isinstance(problem, Scan | Linear)
        return [problem.dy]

    def way(self, call: Call) -> Way:
        def run(repeats: int) -> float:
            start = time.perf_counter()
            for _ in range(repeats):
                last.clear()  # so that its memory is used again
                last.extend(call())
            return time.perf_counter() - start

        last: list[Array] = []
        return Way(run, lambda: [self.numpy(tensor) for tensor in last])

    def __call__(self, problem: Problem, _: Settings) -> list[Way]:
        return [self.way(call) for call in self.calls(problem)]


class Eager(Framework):
    def variable(self, x: Array) -> Array:
        raise NotImplementedError

    def calls(self, problem: Problem) -> list[Call]:
        x = problem.view(self.library, self.tensor(problem.stored))
        if problem.operation == "diagonal":  # a view would be no work
            return [lambda: (self.forward(problem, x)[0].contiguous(),)]
        if isinstance(problem, SquareRoot):
            dout = self.tensor(problem.direction)
            return [lambda: self.square_root(x, dout)]
        if not problem.gradient:
            return [lambda: self.forward(problem, x)]
        x = self.variable(x)
        outputs = self.forward(problem, x)
        cotangents = [self.tensor(array) for array in self.cotangents(problem, outputs)]
        grad = self.library.autograd.grad
        if problem.operation.endswith("_and_grad"):
            return [lambda: grad(self.forward(problem, x), [x], cotangents)]
        return [lambda: grad(outputs, [x], cotangents, retain_graph=True)]


class PyTorch(Eager):
    def __init__(self) -> None:
        import torch

        self.library = torch

    def tensor(self, array: Array) -> Array:
        if array.dtype.name == "bfloat16":
            return self.library.from_numpy(array.view(np.int16)).view(self.library.bfloat16)
        return self.library.from_numpy(array)

    def numpy(self, tensor: Array) -> Array:
        if tensor.dtype == self.library.bfloat16:
            return tensor.detach().view(self.library.int16).numpy().view("bfloat16")
        return tensor.numpy(force=True)

    def variable(self, x: Array) -> Array:
        return x.requires_grad_()

    def calls(self, problem: Problem) -> list[Call]:
        if not isinstance(problem, Linear) or problem.operation == "mean":
            return super().calls(problem)
        # Writing into a tensor that exists is faster than autograd, and takes any type.
        x, y = map(self.tensor, problem.arrays()[0][:2])
        if problem.operation == "diagonal":
            return [lambda: (y.copy_(x.diagonal(*problem.integers)),)]
        if problem.operation == "diagonal_grad":
            return [lambda: (x.zero_().diagonal(*problem.integers).copy_(y), x)[1:]]
        dy = y.reshape([1 if axis in problem.axes else n for axis, n in enumerate(x.shape)])
        count = x.numel() // dy.numel()
        return [
            lambda: (x.copy_(dy / count),),
            lambda: (self.library.div(dy.expand_as(x), count, out=x),),
        ]


class Paddle(Eager):
    def __init__(self) -> None:
        import paddle

        self.library = paddle

    def tensor(self, array: Array) -> Array:
        # PaddlePaddle takes uint16 for bfloat16.
        is_bfloat16 = array.dtype.name == "bfloat16"
        return self.library.to_tensor(array.view(np.uint16) if is_bfloat16 else array)

    def numpy(self, tensor: Array) -> Array:
        array = tensor.numpy()
        return array.view("bfloat16") if array.dtype == np.uint16 else array

    def variable(self, x: Array) -> Array:
        x.stop_gradient = False
        return x

    def calls(self, problem: Problem) -> list[Call]:
        # Its eigh takes seconds for one matrix of order 1024, and its gradient needs that first.
        if isinstance(problem, Matrices) and problem.x.size * problem.n > 512**3:
            raise UnsupportedError("too slow")
        return super().calls(problem)


class Jax(Framework):
    """Its arrays have no strides, so a view is part of the compiled function."""

    def __init__(self) -> None:
        import jax

        self.jax, self.library = jax, jax.numpy

    def tensor(self, array: Array) -> Array:
        return self.library.array(array)

    def numpy(self, tensor: Array) -> Array:
        return np.asarray(tensor)

    def scan(self, x: Array, axis: int, reverse: bool) -> Array:
        return self.jax.lax.cumlogsumexp(x, axis, reverse)

    def eigh(self, a: Array) -> tuple[Array, ...]:
        return tuple(self.library.linalg.eigh(a, symmetrize_input=False))

    def eigvalsh(self, a: Array) -> Array:
        return self.library.linalg.eigvalsh(a, symmetrize_input=False)

    def compiled(self, function: Any, *arguments: Any) -> list[Call]:
        program = self.jax.jit(function).lower(*arguments).compile()
        return [lambda: self.jax.block_until_ready(program(*arguments))]

    def calls(self, problem: Problem) -> list[Call]:
        self.jax.config.update("jax_enable_x64", problem.case.dtype in ("float64", "complex128"))
        stored = self.tensor(problem.stored)

        def forward(stored: Array) -> tuple[Array, ...]:
            return self.forward(problem, problem.view(self.library, stored))

        def linearize(stored: Array) -> Any:
            x = problem.view(self.library, stored)
            return self.jax.vjp(lambda x: self.forward(problem, x), x)

        def backward(pull_back: Any, cotangents: tuple[Array, ...]) -> Any:
            return pull_back(cotangents)

        def square_root(stored: Array, dout: Array) -> tuple[Array, ...]:
            return self.square_root(problem.view(self.library, stored), dout)

        if isinstance(problem, SquareRoot):
            return self.compiled(square_root, stored, self.tensor(problem.direction))
        if not problem.gradient:
            return self.compiled(forward, stored)
        if problem.operation.endswith("_and_grad"):

            def both(stored: Array, cotangents: tuple[Array, ...]) -> Any:
                outputs, pull_back = linearize(stored)
                return *outputs, *pull_back(cotangents)

            return self.compiled(both, stored, self.conjugates(problem, ()))
        outputs, pull_back = self.jax.jit(linearize)(stored)
        return self.compiled(backward, pull_back, self.conjugates(problem, outputs))

    # JAX's gradients are the conjugates of the others'.

    def conjugates(self, problem: Problem, outputs: tuple[Array, ...]) -> tuple[Array, ...]:
        return tuple(self.tensor(array.conj()) for array in self.cotangents(problem, outputs))

    def __call__(self, problem: Problem, settings: Settings) -> list[Way]:
        (way,) = super().__call__(problem, settings)
        if not problem.gradient or problem.dtype.kind != "c" or isinstance(problem, SquareRoot):
            return [way]
        return [Way(way.run, lambda: [result.conj() for result in way.results()])]
