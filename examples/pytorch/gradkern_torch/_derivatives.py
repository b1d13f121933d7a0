"""Which operators are the derivatives of which."""

from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor

from ._autograd import Formula, Linearization, differentiate

ops = torch.ops.gradkern


@differentiate("eigh")
def _(a: Tensor, upper: bool, broadening: float) -> Linearization:
    def reverse(w: Tensor, v: Tensor, dw: Tensor | None, dv: Tensor | None) -> Tensor:
        if dv is None:
            return ops.eigvalsh_grad(w, v, dw)
        return ops.eigh_grad(w, v, torch.zeros_like(w) if dw is None else dw, dv, broadening)

    def forward(w: Tensor, v: Tensor, ta: Tensor) -> Any:
        return ops.eigh_jvp(w, v, ta, broadening)

    results = ops.eigh(a, upper, broadening)
    return Linearization(results, results, [reverse], [forward])


@differentiate("eigvalsh")
def _(a: Tensor, upper: bool) -> Linearization:
    w, v = ops.eigh(a, upper, 0.0)
    return Linearization([w], [w, v], [ops.eigvalsh_grad], [ops.eigvalsh_jvp])


@differentiate("_matrix_function")
def _(a: Tensor, function: str, exponent: float, upper: bool) -> Linearization:
    def self_adjoint(*tensors: Tensor) -> Tensor:
        return ops.matrix_function_grad(*tensors, function, exponent)

    out, w, v = ops._matrix_function(a, function, exponent, upper)
    return Linearization([out], [a, w, v], [self_adjoint], [self_adjoint], constants=[w, v])


def _refuse_second_derivative(name: str) -> None:
    def refuse(*_tensors: Tensor) -> NoReturn:
        raise NotImplementedError(
            f"gradkern::{name} has no derivative: eigh, eigvalsh and matrix_function can be "
            "differentiated only once"
        )

    @differentiate(name)
    def _(*arguments: Any) -> Linearization:
        results = getattr(ops, name)(*arguments)
        formulas = [refuse for argument in arguments if isinstance(argument, Tensor)]
        return Linearization(
            [results] if isinstance(results, Tensor) else results, [], formulas, formulas
        )


for _name in ("eigh_grad", "eigh_jvp", "eigvalsh_grad", "eigvalsh_jvp", "matrix_function_grad"):
    _refuse_second_derivative(_name)


class _Scan:
    """Products with the Jacobian J[j][i] = exp(x[i] - y[j]), and with its change along t."""

    def __init__(self, options: Sequence[Any]) -> None:
        self.options = options

    def jvp(self, x: Tensor, t: Tensor) -> Tensor:
        return ops.logcumsumexp_jvp(x, t, *self.options)

    def grad(self, x: Tensor, dy: Tensor) -> Tensor:
        return ops.logcumsumexp_grad(x, dy, *self.options)

    def change_in_jvp(self, x: Tensor, tx: Tensor, t: Tensor) -> Tensor:
        return self.jvp(x, tx * t) - self.jvp(x, tx) * self.jvp(x, t)

    def change_in_grad(self, x: Tensor, dy: Tensor, t: Tensor) -> Tensor:
        """A product with the Hessian of <dy, y>, and so its own adjoint."""
        return t * self.grad(x, dy) - self.grad(x, dy * self.jvp(x, t))


@differentiate("logcumsumexp")
def _(x: Tensor, *options: Any) -> Linearization:
    scan = _Scan(options)
    return Linearization([ops.logcumsumexp(x, *options)], [x], [scan.grad], [scan.jvp])


@differentiate("logcumsumexp_grad")
def _(x: Tensor, dy: Tensor, *options: Any) -> Linearization:
    scan = _Scan(options)
    reverse: list[Formula] = [scan.change_in_grad, lambda x, _, t: scan.jvp(x, t)]
    forward: list[Formula] = [scan.change_in_grad, lambda x, _, t: scan.grad(x, t)]
    return Linearization([scan.grad(x, dy)], [x, dy], reverse, forward)


@differentiate("logcumsumexp_jvp")
def _(x: Tensor, tx: Tensor, *options: Any) -> Linearization:
    scan = _Scan(options)
    reverse: list[Formula] = [
        lambda x, tx, dy: scan.change_in_grad(x, dy, tx),
        lambda x, _, dy: scan.grad(x, dy),
    ]
    forward: list[Formula] = [scan.change_in_jvp, lambda x, _, t: scan.jvp(x, t)]
    return Linearization([scan.jvp(x, tx)], [x, tx], reverse, forward)


def _linear_pair(name: str) -> None:
    """A linear operator and its gradient: each is its own forward mode and the other's reverse."""
    operator, adjoint = getattr(ops, name).default, getattr(ops, f"{name}_grad").default

    def maps(shape: Sequence[int], options: Sequence[Any]) -> tuple[Formula, Formula]:
        return lambda x: operator(x, *options), lambda dy: adjoint(dy, shape, *options)

    @differentiate(name)
    def _(x: Tensor, *options: Any) -> Linearization:
        there, back = maps(x.shape, options)
        return Linearization([there(x)], [], [back], [there])

    @differentiate(f"{name}_grad")
    def _(dy: Tensor, shape: Sequence[int], *options: Any) -> Linearization:
        there, back = maps(shape, options)
        return Linearization([back(dy)], [], [there], [back])


_linear_pair("mean")
_linear_pair("diagonal")
