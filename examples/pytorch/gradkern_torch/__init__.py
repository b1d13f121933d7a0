"""gradkern's kernels as differentiable PyTorch operators. Arguments are named as PyTorch's are."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

torch.ops.load_library(Path(__file__).with_name("libgradkern_torch.so"))

from . import _derivatives, _fake, _vmap  # noqa: E402, F401  they add to the loaded operators

__all__ = ["Eigh", "diagonal", "eigh", "eigvalsh", "logcumsumexp", "matrix_function", "mean"]

_ops = torch.ops.gradkern

# The eigensolver takes none of the 16-bit types that autocast's products give.
for _name, _device in product(["eigh", "eigvalsh", "_matrix_function"], ["cpu", "cuda"]):
    torch.library.register_autocast(f"gradkern::{_name}", _device, torch.float32)


class Eigh(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


def _is_upper(operation: str, uplo: str) -> bool:
    if uplo not in ("L", "U", "l", "u"):
        raise RuntimeError(f"gradkern::{operation}: UPLO is {uplo!r}, expected 'L' or 'U'")
    return uplo in ("U", "u")


def eigh(a: Tensor, UPLO: str = "L", *, broadening: float = 0.0) -> Eigh:  # noqa: N803
    """Ascending eigenvalues and eigenvectors of Hermitian matrices.

    With `broadening` b, derivatives take gap / (gap^2 + b^2) for 1 / gap between eigenvalues.
    """
    return Eigh(*_ops.eigh.default(a, _is_upper("eigh", UPLO), broadening))


def eigvalsh(a: Tensor, UPLO: str = "L") -> Tensor:  # noqa: N803
    """Ascending eigenvalues of Hermitian matrices."""
    return _ops.eigvalsh.default(a, _is_upper("eigvalsh", UPLO))


def matrix_function(
    a: Tensor,
    function: str,
    exponent: float | None = None,
    *,
    UPLO: str = "L",  # noqa: N803
) -> Tensor:
    """V f(W) V^H for Hermitian matrices, with derivatives that hold at repeated eigenvalues.

    `function` is "sqrt", "inv_sqrt", "log", "exp", or "pow" with an `exponent`.
    """
    if (function == "pow") != (exponent is not None):
        raise RuntimeError(
            f"gradkern::matrix_function: got {function!r} and exponent {exponent}, "
            "expected an exponent with 'pow' and with nothing else"
        )
    if isinstance(exponent, Tensor):  # PyTorch would take its value, and drop its derivative
        raise TypeError("gradkern::matrix_function: exponent is a Tensor, expected a number")
    upper = _is_upper("matrix_function", UPLO)
    return _ops._matrix_function.default(a, function, exponent or 0.0, upper)[0]


def logcumsumexp(x: Tensor, dim: int, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    """log(cumsum(exp(x))). `exclusive` leaves each element out of its own sum."""
    return _ops.logcumsumexp.default(x, dim, exclusive, reverse)


def mean(x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    """The average over `dim`, or over all dimensions if it is None or empty."""
    dims = [] if dim is None else dim if isinstance(dim, Sequence) else [dim]
    return _ops.mean.default(x, dims, keepdim)


def diagonal(x: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy of a diagonal, as the last dimension."""
    return _ops.diagonal.default(x, offset, dim1, dim2)
