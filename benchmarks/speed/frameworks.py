"""One adapter for each framework, on any device. Each is imported only in a process of its own.

An adapter spells the operations, differentiates them for scripts/accuracy, and turns a problem into
calls to time. A timed gradient is the framework's own backward pass, with whatever its forward pass
saved, except where `by_formula` says otherwise.
"""

import functools
import importlib.metadata
import itertools
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import problems
from .problems import Array, Diagonal, Linear, Matrices, Mean, Problem, Scan, SquareRoot, adjoint
from .timing import Settings, UnsupportedError, Way, copies_to_rotate

Call = Callable[[], Any]  # returns a tuple of tensors
Function = Callable[["Framework", Array], Array]  # of a framework and one of its tensors

MOST_COPIES = 8  # each has its own forward pass


class Framework:
    """PyTorch's spelling, which the others mostly share."""

    module: str
    library: Any
    has_events = False

    def __init__(self, device: str = "cpu") -> None:
        self.device, self.on_gpu = device, device != "cpu"
        self.library = importlib.import_module(self.module)

    def tensor(self, array: Array) -> Array:
        raise NotImplementedError

    def numpy(self, tensor: Array) -> Array:
        raise NotImplementedError

    # The operations, on tensors.

    def scan(self, x: Array, axis: int, reverse: bool = False, exclusive: bool = False) -> Array:
        if exclusive:
            raise UnsupportedError
        if reverse:
            return self.library.logcumsumexp(x.flip([axis]), axis).flip([axis])
        return self.library.logcumsumexp(x, axis)

    def mean(self, x: Array, axes: Sequence[int]) -> Array:
        return x.mean(axes)

    def diagonal(self, x: Array, options: Sequence[int]) -> Array:
        return x.diagonal(*options)

    def eigh(self, a: Array) -> tuple[Array, ...]:
        return tuple(self.library.linalg.eigh(a))

    def eigvalsh(self, a: Array) -> Array:
        return self.library.linalg.eigvalsh(a)

    def matrix_function(self, a: Array, name: str) -> Array:
        w, v = self.eigh(a)
        return (v * getattr(self.library, name)(w)) @ v.T

    def with_diagonal(self, matrices: Array, diagonal: Array) -> Array:
        matrices.diagonal(0, -2, -1)[...] = diagonal
        return matrices

    # A function's value and derivatives, on NumPy's arrays.

    def value(self, function: Function, x: Array) -> Array:
        return self.numpy(function(self, self.tensor(x)))

    def gradient(self, function: Function, x: Array, dy: Array) -> Array:
        raise NotImplementedError

    def tangent(self, function: Function, x: Array, tx: Array) -> Array:
        raise UnsupportedError

    def hermitian_gradient(self, function: Function, a: Array, dy: Array) -> Array:
        """The other part has no effect on a Hermitian change, and libraries differ in it."""
        da = self.gradient(function, a, dy)
        return (da + adjoint(da)) / 2

    # A problem's calls.

    def forward(self, problem: Problem, x: Array) -> tuple[Array, ...]:
        if isinstance(problem, Scan):
            return (self.scan(x, problem.axis, problem.reverse, problem.exclusive),)
        if isinstance(problem, Mean):
            return (self.mean(x, problem.axes),)
        if isinstance(problem, Diagonal):
            return (self.diagonal(x, problem.integers),)
        return (self.eigvalsh(x),) if problem.operation.startswith("eigvalsh") else self.eigh(x)

    def cotangents(self, problem: Problem, outputs: tuple[Array, ...]) -> list[Array]:
        if isinstance(problem, Matrices):
            return [problem.dw, *(problem.weights * self.numpy(v) for v in outputs[1:])]
        assert isinstance(problem, Scan | Linear)
        return [problem.dy]

    def square_root(self, problem: Problem, a: Array, dout: Array) -> tuple[Array, ...]:
        w, v = self.eigh(a)
        return problems.square_root(problem.operation, w, v, dout)

    def by_formula(self, problem: Problem) -> bool:
        """A square root's gradient is faster by its formula than by autograd.

        On a GPU the other gradients of matrices go by their formulas too, since the forward pass
        that autograd needs can take minutes there.
        """
        return isinstance(problem, SquareRoot) or (self.on_gpu and isinstance(problem, Matrices))

    def formula(self, problem: Problem, w: Array, v: Array, *cotangents: Array) -> Any:
        if isinstance(problem, SquareRoot):
            return problems.square_root(problem.operation, w, v, *cotangents)
        if problem.operation == "eigvalsh_grad":
            return ((v * cotangents[0][..., None, :]) @ adjoint(v),)
        dw, dv = cotangents
        products = adjoint(v) @ dv
        couplings = 0.5 * (products - adjoint(products)) / (w[..., None, :] - w[..., None])
        return (v @ self.with_diagonal(couplings, dw) @ adjoint(v),)

    def rotations(self, problem: Problem, copies: int) -> Sequence[Sequence[Call]]:
        """For each way to compute the problem, a call on each copy of its inputs."""
        raise NotImplementedError

    def seconds(self, calls: Iterator[Call], repeats: int, last: list[Array]) -> float:
        """Makes so many of the calls, and leaves the last one's results in `last`."""
        start = time.perf_counter()
        for call in itertools.islice(calls, repeats):
            last.clear()  # so that its memory is used again
            last.extend(call())
        if self.on_gpu:
            self.wait(last)
        return time.perf_counter() - start

    def wait(self, results: list[Array]) -> None:
        raise NotImplementedError

    def results(self, problem: Problem, tensors: list[Array]) -> list[Array]:
        return [self.numpy(tensor) for tensor in tensors]

    def ways(self, problem: Problem, _: Settings) -> list[Way]:
        def way(rotation: Sequence[Call]) -> Way:
            last: list[Array] = []
            run = functools.partial(self.seconds, itertools.cycle(rotation), last=last)
            return Way(run, lambda: self.results(problem, last), sample)

        # Without events, only a long queue of calls hides the first launch and the last wait.
        sample = 0.01 if self.on_gpu and not self.has_events else Way.shortest_sample
        copies = copies_to_rotate(problem.x, MOST_COPIES) if self.on_gpu else 1
        return [way(rotation) for rotation in self.rotations(problem, copies)]


class Eager(Framework):
    def variable(self, x: Array) -> Array:
        raise NotImplementedError

    def gradient(self, function: Function, x: Array, dy: Array) -> Array:
        variable = self.variable(self.tensor(x))
        y, weights = function(self, variable), self.tensor(np.asarray(dy))
        return self.numpy(self.library.autograd.grad([y], [variable], [weights])[0])

    def rotations(self, problem: Problem, copies: int) -> Sequence[Sequence[Call]]:
        return list(zip(*(self.calls(problem) for _ in range(copies)), strict=True))

    def calls(self, problem: Problem) -> list[Call]:
        """One for each way, on a new copy of the inputs."""
        if self.by_formula(problem) and problem.case.takes_eigenvectors:
            assert isinstance(problem, Matrices)
            inputs = [self.tensor(array) for array in problem.gradient_inputs]
            return [lambda: self.formula(problem, *inputs)]
        x = problem.view(self.library, self.tensor(problem.stored))
        if problem.operation == "diagonal":  # a view would be no work
            return [lambda: (self.forward(problem, x)[0].contiguous(),)]
        if isinstance(problem, SquareRoot):
            dout = self.tensor(problem.direction)
            return [lambda: self.square_root(problem, x, dout)]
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
    module, has_events = "torch", True

    def tensor(self, array: Array) -> Array:
        if array.dtype.name == "bfloat16":
            return self.tensor(array.view(np.int16)).view(self.library.bfloat16)
        return self.library.from_numpy(array).to(self.device)

    def numpy(self, tensor: Array) -> Array:
        if tensor.dtype == self.library.bfloat16:
            return self.numpy(tensor.detach().view(self.library.int16)).view("bfloat16")
        return tensor.numpy(force=True)

    def variable(self, x: Array) -> Array:
        return x.requires_grad_()

    def tangent(self, function: Function, x: Array, tx: Array) -> Array:
        primals, tangents = (self.tensor(x),), (self.tensor(tx),)
        return self.numpy(self.library.func.jvp(lambda x: function(self, x), primals, tangents)[1])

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

    def seconds(self, calls: Iterator[Call], repeats: int, last: list[Array]) -> float:
        if not self.on_gpu:
            return super().seconds(calls, repeats, last)
        # Between events, as in events.cuh. The device sleeps while the host queues the calls.
        cuda, cycles_to_queue_a_call = self.library.cuda, 1_000_000
        start, stop = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        cuda._sleep(repeats * cycles_to_queue_a_call)
        start.record()
        for call in itertools.islice(calls, repeats):
            last.clear()
            last.extend(call())
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / 1e3


class Extension(PyTorch):
    """gradkern, through examples/pytorch."""

    def __init__(self, device: str = "cpu") -> None:
        super().__init__(device)
        self.ours = importlib.import_module("gradkern_torch")

    def scan(self, x: Array, axis: int, reverse: bool = False, exclusive: bool = False) -> Array:
        return self.ours.logcumsumexp(x, axis, exclusive=exclusive, reverse=reverse)

    def mean(self, x: Array, axes: Sequence[int]) -> Array:
        return self.ours.mean(x, axes)

    def diagonal(self, x: Array, options: Sequence[int]) -> Array:
        return self.ours.diagonal(x, *options)

    def eigh(self, a: Array) -> tuple[Array, ...]:
        return tuple(self.ours.eigh(a))

    def eigvalsh(self, a: Array) -> Array:
        return self.ours.eigvalsh(a)

    def matrix_function(self, a: Array, name: str) -> Array:
        return self.ours.matrix_function(a, name)

    def calls(self, problem: Problem) -> list[Call]:
        """Always through autograd, without the short cuts that PyTorch is allowed as a peer."""
        return Eager.calls(self, problem)


class Paddle(Eager):
    module = "paddle"

    def __init__(self, device: str = "cpu") -> None:
        super().__init__(device)
        self.library.set_device("gpu" if self.on_gpu else "cpu")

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

    def scan(self, x: Array, axis: int, reverse: bool = False, exclusive: bool = False) -> Array:
        if not exclusive:
            return super().scan(x, axis, reverse)
        flatten = False  # only the kernel has all of these options
        return self.library._C_ops.logcumsumexp(x, axis, flatten, exclusive, reverse)

    def calls(self, problem: Problem) -> list[Call]:
        # Its eigh takes seconds for one matrix of order 1024, and its gradient needs that first.
        large = isinstance(problem, Matrices) and problem.x.size * problem.n > 512**3
        if large and not self.on_gpu:
            raise UnsupportedError("too slow")
        return super().calls(problem)

    def wait(self, results: list[Array]) -> None:
        self.library.device.synchronize()


class Jax(Framework):
    """Its arrays have no strides, so a view is part of the compiled function.

    Its gradients are the conjugates of the others'.
    """

    module = "jax"

    def __init__(self, device: str = "cpu", x64: bool = False) -> None:
        os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false")  # the contenders share the card
        super().__init__(device)
        self.jax, self.library = self.library, self.library.numpy
        self.jax.config.update("jax_platforms", device)
        self.jax.config.update("jax_enable_x64", x64)
        if self.on_gpu:
            self.jax.config.update("jax_default_matmul_precision", "highest")  # not TensorFloat-32

    def tensor(self, array: Array) -> Array:
        return self.library.array(array)

    def numpy(self, tensor: Array) -> Array:
        return np.asarray(tensor)

    def scan(self, x: Array, axis: int, reverse: bool = False, exclusive: bool = False) -> Array:
        if exclusive:
            raise UnsupportedError
        return self.jax.lax.cumlogsumexp(x, axis, reverse)

    def eigh(self, a: Array) -> tuple[Array, ...]:
        return tuple(self.library.linalg.eigh(a, symmetrize_input=False))

    def eigvalsh(self, a: Array) -> Array:
        return self.library.linalg.eigvalsh(a, symmetrize_input=False)

    def with_diagonal(self, matrices: Array, diagonal: Array) -> Array:
        on_diagonal = self.library.eye(matrices.shape[-1], dtype=bool)
        return self.library.where(on_diagonal, diagonal[..., None], matrices)

    def jitted(self, function: Callable[..., Array], *arrays: Array) -> Array:
        return self.numpy(self.jax.jit(function)(*map(self.tensor, arrays)))

    def value(self, function: Function, x: Array) -> Array:
        return self.jitted(lambda x: function(self, x), x)

    def gradient(self, function: Function, x: Array, dy: Array) -> Array:
        def conjugate(x: Array, dy: Array) -> Array:
            return self.jax.vjp(lambda x: function(self, x), x)[1](dy.conj())[0].conj()

        return self.jitted(conjugate, x, dy)

    def tangent(self, function: Function, x: Array, tx: Array) -> Array:
        def ty(x: Array, tx: Array) -> Array:
            return self.jax.jvp(lambda x: function(self, x), (x,), (tx,))[1]

        return self.jitted(ty, x, tx)

    def rotations(self, problem: Problem, copies: int) -> Sequence[Sequence[Call]]:
        self.jax.config.update("jax_enable_x64", problem.case.dtype in ("float64", "complex128"))
        function, *arguments = self.program(problem)
        program = self.jax.jit(function).lower(*arguments).compile()
        if not self.on_gpu:
            return [[lambda: self.jax.block_until_ready(program(*arguments))]]
        more = [self.jax.device_put(arguments, may_alias=False) for _ in range(copies - 1)]
        return [[functools.partial(program, *each) for each in (arguments, *more)]]

    def program(self, problem: Problem) -> tuple[Any, ...]:
        """The function to compile, and then its arguments."""
        if self.by_formula(problem) and problem.case.takes_eigenvectors:
            assert isinstance(problem, Matrices)
            inputs = map(self.tensor, problem.gradient_inputs)
            return functools.partial(self.formula, problem), *inputs

        def forward(stored: Array) -> tuple[Array, ...]:
            return self.forward(problem, problem.view(self.library, stored))

        def linearize(stored: Array) -> Any:
            x = problem.view(self.library, stored)
            return self.jax.vjp(lambda x: self.forward(problem, x), x)

        def backward(pull_back: Any, cotangents: tuple[Array, ...]) -> Any:
            return pull_back(cotangents)

        def both(stored: Array, cotangents: tuple[Array, ...]) -> Any:
            outputs, pull_back = linearize(stored)
            return *outputs, *pull_back(cotangents)

        def square_root(stored: Array, dout: Array) -> tuple[Array, ...]:
            return self.square_root(problem, problem.view(self.library, stored), dout)

        def conjugates(outputs: tuple[Array, ...]) -> tuple[Array, ...]:
            return tuple(self.tensor(array.conj()) for array in self.cotangents(problem, outputs))

        stored = self.tensor(problem.stored)
        if isinstance(problem, SquareRoot):
            return square_root, stored, self.tensor(problem.direction)
        if not problem.gradient:
            return forward, stored
        if problem.operation.endswith("_and_grad"):
            return both, stored, conjugates(())
        outputs, pull_back = self.jax.jit(linearize)(stored)
        return backward, pull_back, conjugates(outputs)

    def wait(self, results: list[Array]) -> None:
        self.jax.block_until_ready(results)

    def results(self, problem: Problem, tensors: list[Array]) -> list[Array]:
        arrays = super().results(problem, tensors)
        conjugated = problem.gradient and problem.dtype.kind == "c" and not self.by_formula(problem)
        return [array.conj() for array in arrays] if conjugated else arrays


ADAPTERS: dict[str, type[Framework]] = {"pytorch": PyTorch, "jax": Jax, "paddle": Paddle}


def versions() -> list[str]:
    """Of those that are installed."""
    packages = ("torch", "jax", "paddlepaddle", "paddlepaddle-gpu")
    found = (each for name in packages for each in importlib.metadata.distributions(name=name))
    return [f"{each.name} {each.version}" for each in found]
