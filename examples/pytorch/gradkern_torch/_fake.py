"""The shapes, types and strides of the operators' results, for tracing."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _matrices(like: Tensor) -> Tensor:
    return like.new_empty(like.shape)


def _eigenvalues(like: Tensor) -> Tensor:
    return like.new_empty(like.shape[:-1], dtype=like.real.dtype)


_RESULTS: dict[str, Callable[..., Any]] = {
    "eigh": lambda a, *_: (_eigenvalues(a), _matrices(a)),
    "eigh_grad": lambda w, v, *_: _matrices(v),
    "eigh_jvp": lambda w, v, *_: (_eigenvalues(v), _matrices(v)),
    "eigvalsh": lambda a, *_: _eigenvalues(a),
    "eigvalsh_grad": lambda w, v, *_: _matrices(v),
    "eigvalsh_jvp": lambda w, v, *_: _eigenvalues(v),
    "_matrix_function": lambda a, *_: (_matrices(a), _eigenvalues(a), _matrices(a)),
    "matrix_function_grad": lambda a, w, v, *_: _matrices(v),
    "logcumsumexp": lambda x, *_: torch.empty_like(x),
    "logcumsumexp_grad": lambda x, *_: torch.empty_like(x),
    "logcumsumexp_jvp": lambda x, *_: torch.empty_like(x),
    "mean": lambda x, *options: x.new_empty(x.mean(*options).shape),
    "mean_grad": lambda dy, shape, *_: dy.new_empty(shape),
    "diagonal": lambda x, *options: x.new_empty(x.diagonal(*options).shape),
    "diagonal_grad": lambda dy, shape, *_: dy.new_empty(shape),
}

for _name, _results in _RESULTS.items():
    torch.library.register_fake(f"gradkern::{_name}", _results)
