"""Layouts, lazy bits and bad arguments."""

from functools import partial

import gradkern_torch as gt
import pytest
import torch
from functions import ALL
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

ops = torch.ops.gradkern


def results_and_gradient(call, x, disguise):
    """`disguise` changes how the input and the results' gradients are stored, not their values."""
    x = disguise(x).requires_grad_()
    results = tree_leaves(call(x))
    weights = [disguise(result.detach().nan_to_num().cos()) for result in results]
    return results, torch.autograd.grad(results, x, weights)


def strided(x):
    backwards = list(reversed(range(x.ndim)))
    return torch.stack([x.permute(backwards)] * 2, -1)[..., 1].permute(backwards)


def negative_bit(x):
    return torch._neg_view(-x)


def conjugate_bit(x):
    return x.conj_physical().conj().detach()


@pytest.mark.parametrize("disguise", [strided, negative_bit, conjugate_bit])
@pytest.mark.parametrize("function", ALL)
def test_storage_does_not_change_results(function, disguise, device):
    x = function.input(device)
    assert_close(*(results_and_gradient(function.call, x, d) for d in (disguise, torch.clone)))


@pytest.mark.parametrize(
    "call", [gt.eigh, gt.eigvalsh, partial(gt.logcumsumexp, dim=1), gt.mean, gt.diagonal]
)
def test_only_results_are_allocated(call):
    x = strided(torch.randn(8, 8)).expand(16, 8, 8)
    with torch.profiler.profile(profile_memory=True) as profile:
        results = tree_leaves(call(x))
    allocated = sum(max(event.self_cpu_memory_usage, 0) for event in profile.events())
    assert allocated == sum(result.nbytes for result in results)


def test_inference_mode():
    with torch.inference_mode():
        assert_close(gt.eigvalsh(torch.tensor([[2.0, 1], [1, 2]])), torch.tensor([1.0, 3]))


@pytest.mark.parametrize(
    "call", [lambda a: gt.eigh(a)[0], gt.eigvalsh, partial(gt.matrix_function, function="exp")]
)
def test_autocast_widens_matrices(call, device):
    a = torch.randn(3, 3, device=device)
    with torch.autocast(device):
        narrow = a @ a.T
        assert narrow.itemsize == 2
        assert_close(call(narrow), call(narrow.float()))
        assert call(narrow.double()).dtype == torch.float64


X = torch.ones(2, 3)
A = torch.eye(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gt.eigh(X), r"eigh: a has shape \[2, 3\], expected"),
        (lambda: gt.eigvalsh(X[0, 0]), r"eigvalsh: a has shape \[\], expected"),
        (lambda: gt.eigh(A.half()), "eigh: a has type Half, expected Float or Double or Complex"),
        (lambda: gt.eigh(A, "lower"), "eigh: UPLO is 'lower'"),
        (lambda: gt.matrix_function(A, "sin"), "function is 'sin', expected sqrt"),
        (lambda: gt.matrix_function(A, "pow"), "expected an exponent with 'pow'"),
        (lambda: gt.matrix_function(A, "log", 2), "expected an exponent with 'pow'"),
        (lambda: gt.logcumsumexp(X, 2), "logcumsumexp: axis is 2, expected an axis from -2 to 1"),
        (lambda: gt.logcumsumexp(X + 0j, 0), "logcumsumexp: x has type ComplexFloat"),
        (lambda: gt.mean(X, (1, -1)), "mean: axes .* repeats axis 1"),
        (lambda: gt.mean(X.long()), "mean: x has type Long"),
        (lambda: gt.mean(torch.ones([1] * 17)), "more than 16"),
        (lambda: ops.logcumsumexp_grad(X, X.double(), 0, False, False), "dy has type Double"),
        (lambda: ops.logcumsumexp_grad(X, X.T, 0, False, False), r"dy has shape \[3, 2\]"),
        (lambda: torch.vmap(gt.eigvalsh)(A), "expected matrices"),
        (lambda: torch.vmap(partial(gt.mean, dim=-2))(A), "got axis -2, expected -1 to 0"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(RuntimeError, match=message):
        call()


def test_an_exponent_is_not_differentiable():
    with pytest.raises(TypeError, match="exponent is a Tensor"):
        gt.matrix_function(A, "pow", torch.tensor(0.5, requires_grad=True))
