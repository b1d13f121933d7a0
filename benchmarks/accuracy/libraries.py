"""Values and derivatives as NumPy arrays, through the benchmark's adapters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..cpu import peers
from ..cpu.extension import Extension
from ..cpu.problems import Array, adjoint
from ..cpu.timing import UnsupportedError

# Of a library and one of its tensors.
Function = Callable[["Library", Array], Array]


class Library:
    """As PyTorch spells things. The others say where they differ."""

    def __init__(self, framework: Any) -> None:
        self.framework, self.module = framework, framework.library

    def mean(self, x: Array, axes: Sequence[int]) -> Array:
        return self.module.mean(x, axes)

    def diagonal(self, x: Array, options: Sequence[int]) -> Array:
        return self.module.diagonal(x, *options)

    def exclusive_scan(self, x: Array) -> Array:
        raise UnsupportedError

    def matrix_function(self, a: Array, name: str) -> Array:
        w, v = self.framework.eigh(a)
        return (v * getattr(self.module, name)(w)) @ v.T

    def value(self, function: Function, x: Array) -> Array:
        return self.framework.numpy(function(self, self.framework.tensor(x)))

    def gradient(self, function: Function, x: Array, dy: Array) -> Array:
        variable = self.framework.variable(self.framework.tensor(x))
        y, weights = function(self, variable), self.framework.tensor(np.asarray(dy))
        return self.framework.numpy(self.module.autograd.grad([y], [variable], [weights])[0])

    def hermitian_gradient(self, function: Function, a: Array, dy: Array) -> Array:
        """The other part has no effect on a Hermitian change, and libraries differ in it."""
        da = self.gradient(function, a, dy)
        return (da + adjoint(da)) / 2

    def tangent(self, function: Function, x: Array, tx: Array) -> Array:
        primals, tangents = (self.framework.tensor(x),), (self.framework.tensor(tx),)
        _, ty = self.module.func.jvp(lambda x: function(self, x), primals, tangents)
        return self.framework.numpy(ty)


class Gradkern(Library):
    def mean(self, x: Array, axes: Sequence[int]) -> Array:
        return self.framework.ours.mean(x, axes)

    def diagonal(self, x: Array, options: Sequence[int]) -> Array:
        return self.framework.ours.diagonal(x, *options)

    def exclusive_scan(self, x: Array) -> Array:
        return self.framework.ours.logcumsumexp(x, 0, exclusive=True)

    def matrix_function(self, a: Array, name: str) -> Array:
        return self.framework.ours.matrix_function(a, name)


class Paddle(Library):
    def exclusive_scan(self, x: Array) -> Array:
        axis, flatten, exclusive, reverse = 0, False, True, False  # only the kernel has them all
        return self.module._C_ops.logcumsumexp(x, axis, flatten, exclusive, reverse)

    def tangent(self, function: Function, x: Array, tx: Array) -> Array:
        raise UnsupportedError


class Jax(Library):
    def __init__(self) -> None:
        super().__init__(peers.Jax())
        self.jax = self.framework.jax
        self.jax.config.update("jax_enable_x64", True)

    def jitted(self, function: Callable[..., Array], *arrays: Array) -> Array:
        return self.framework.numpy(self.jax.jit(function)(*map(self.framework.tensor, arrays)))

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


LIBRARIES: dict[str, Callable[[], Library]] = {
    "gradkern": lambda: Gradkern(Extension()),
    "PyTorch": lambda: Library(peers.PyTorch()),
    "JAX": Jax,
    "PaddlePaddle": lambda: Paddle(peers.Paddle()),
}
