"""torch.vmap, and so jacrev and jacfwd, in one call: every kernel takes a leading batch axis."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

# (the operator, *its arguments with a leading batch axis) -> its results with one
Rule = Callable[..., Any]


def _register(rule: Rule, *names: str) -> None:
    for name in names:
        operator = getattr(torch.ops.gradkern, name).default

        def batched(info: Any, axes: Sequence[Any], *arguments: Any, call: Any = operator) -> Any:
            def batch_first(argument: Any, axis: Any) -> Any:
                if not isinstance(argument, Tensor):
                    return argument
                if axis is None:
                    return argument.expand(info.batch_size, *argument.shape)
                return argument.movedim(axis, 0)

            return rule(call, *map(batch_first, arguments, axes)), 0

        torch.library.register_vmap(operator, batched)


def _past_batch(operator: Any, dim: int, rank: int) -> int:
    """Where axis `dim` of a sample of that rank is in the batch. A scalar counts as a vector."""
    rank = max(rank, 1)
    if not -rank <= dim < rank:
        raise RuntimeError(f"{operator.name()}: got axis {dim}, expected {-rank} to {rank - 1}")
    return dim % rank + 1


def _matrices(operator: Any, *arguments: Any) -> Any:
    if max(argument.ndim for argument in arguments if isinstance(argument, Tensor)) < 3:
        raise RuntimeError(f"{operator.name()}: got samples of rank 0 or 1, expected matrices")
    return operator(*arguments)


def _scan(operator: Any, *arguments: Any) -> Tensor:
    *tensors, dim, exclusive, reverse = arguments
    axis = _past_batch(operator, dim, tensors[0].ndim - 1)
    # The axis at the end is for scalars to be scanned along.
    return operator(*(tensor[..., None] for tensor in tensors), axis, exclusive, reverse)[..., 0]


def _averaged_axes(operator: Any, dims: Sequence[int], rank: int) -> list[int]:
    return [_past_batch(operator, dim, rank) for dim in dims or range(max(rank, 1))]


def _mean(operator: Any, x: Tensor, dims: Sequence[int], keepdim: bool) -> Tensor:
    axes = _averaged_axes(operator, dims, x.ndim - 1)
    return operator(x, axes, keepdim) if x.ndim > 1 else operator(x[:, None], axes, False)


def _mean_grad(
    operator: Any, dy: Tensor, shape: Sequence[int], dims: Sequence[int], keepdim: bool
) -> Tensor:
    axes = _averaged_axes(operator, dims, len(shape))
    if not shape:
        return operator(dy, [dy.shape[0], 1], axes, False)[:, 0]
    return operator(dy, [dy.shape[0], *shape], axes, keepdim)


def _diagonal(operator: Any, x: Tensor, offset: int, *dims: int) -> Tensor:
    return operator(x, offset, *(_past_batch(operator, dim, x.ndim - 1) for dim in dims))


def _diagonal_grad(
    operator: Any, dy: Tensor, shape: Sequence[int], offset: int, *dims: int
) -> Tensor:
    axes = (_past_batch(operator, dim, len(shape)) for dim in dims)
    return operator(dy, [dy.shape[0], *shape], offset, *axes)


_register(_matrices, "eigh", "eigh_grad", "eigh_jvp", "eigvalsh", "eigvalsh_grad", "eigvalsh_jvp")
_register(_matrices, "_matrix_function", "matrix_function_grad")
_register(_scan, "logcumsumexp", "logcumsumexp_grad", "logcumsumexp_jvp")
_register(_mean, "mean")
_register(_mean_grad, "mean_grad")
_register(_diagonal, "diagonal")
_register(_diagonal_grad, "diagonal_grad")
