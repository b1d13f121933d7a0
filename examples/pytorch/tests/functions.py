"""Each public function with some options, and an input at which it is smooth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import gradkern_torch as gt
import pytest
import torch

REAL, BOTH = [torch.float64], [torch.float64, torch.complex128]


@dataclass
class Function:
    call: Callable
    shape: tuple
    dtype: torch.dtype
    on_matrices: bool

    def input(self, device="cpu"):
        x = torch.randn(self.shape, dtype=self.dtype, device=device)
        if self.on_matrices:  # positive eigenvalues, well apart
            x = 0.1 * x + torch.diag(torch.arange(1, self.shape[-1] + 1, device=device))
        return x

    def __call__(self, x):
        """Finite differences must keep a matrix Hermitian."""
        return self.call((x + x.mH) / 2 if self.on_matrices else x)


def cases(name, call, shape, dtypes, on_matrices=False):
    return [
        pytest.param(Function(call, shape, dtype, on_matrices), id=f"{name}-{str(dtype)[6:]}")
        for dtype in dtypes
    ]


def matrix_cases(name, call):
    return cases(name, call, (2, 3, 3), BOTH, on_matrices=True)


ONCE_DIFFERENTIABLE = [
    *matrix_cases("eigh", lambda a: tuple(gt.eigh(a))),
    *matrix_cases("eigh_values", lambda a: gt.eigh(a, "U").eigenvalues),
    *matrix_cases("eigh_vectors", lambda a: gt.eigh(a).eigenvectors),
    *matrix_cases("eigvalsh", gt.eigvalsh),
    *matrix_cases("sqrt", partial(gt.matrix_function, function="sqrt")),
    *matrix_cases("inv_sqrt", partial(gt.matrix_function, function="inv_sqrt")),
    *matrix_cases("log", partial(gt.matrix_function, function="log", UPLO="U")),
    *matrix_cases("exp", partial(gt.matrix_function, function="exp")),
    *matrix_cases("pow", partial(gt.matrix_function, function="pow", exponent=-0.25)),
]

SMOOTH = [
    *cases("scan", partial(gt.logcumsumexp, dim=0), (4, 2), REAL),
    *cases("scan_reverse", partial(gt.logcumsumexp, dim=-1, reverse=True), (2, 4), REAL),
    *cases("scan_exclusive", lambda x: gt.logcumsumexp(x, 1, exclusive=True)[:, 1:], (2, 4), REAL),
    *cases("scan_scalar", partial(gt.logcumsumexp, dim=0), (), REAL),
    *cases("mean", gt.mean, (2, 3), BOTH),
    *cases("mean_axes", partial(gt.mean, dim=(-1, 0), keepdim=True), (2, 3, 2), REAL),
    *cases("mean_scalar", partial(gt.mean, dim=-1, keepdim=True), (), REAL),
    *cases("diagonal", partial(gt.diagonal, offset=-1, dim1=-1, dim2=0), (2, 2, 3), BOTH),
]

ALL = ONCE_DIFFERENTIABLE + SMOOTH
