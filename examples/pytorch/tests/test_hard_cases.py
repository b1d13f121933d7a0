"""Inputs on which PyTorch 2.14's own operators are wrong, with answers worked out exactly."""

from math import inf, nan

import gradkern_torch as gt
import pytest
import torch
from torch.func import jvp, vjp
from torch.testing import assert_close


def tensor(values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype)


def scan(x):
    return gt.logcumsumexp(x, 0)


@pytest.mark.parametrize(
    ("x", "dy", "dx", "dtype"),
    [
        ([-inf, 0, 0], [0, 1, 1], [0, 1.5, 0.5], torch.float32),
        ([-1e9, -1e9, 0], [1, 1, 1], [1.5, 0.5, 1], torch.float32),
        ([1e6] * 3, [1, 1, 1], [11 / 6, 5 / 6, 1 / 3], torch.float32),
        ([200] * 3, [1, 1, 1], [11 / 6, 5 / 6, 1 / 3], torch.bfloat16),
        ([0, 0], [1, nan], [nan, nan], torch.float32),
    ],
)
def test_logcumsumexp_gradient(x, dy, dx, dtype):
    (result,) = vjp(scan, tensor(x, dtype))[1](tensor(dy, dtype))
    assert_close(result, tensor(dx, dtype), equal_nan=True)


def test_logcumsumexp_tangent_across_a_wide_range():
    assert_close(jvp(scan, (tensor([0, 800]),), (tensor([1, 1]),))[1], tensor([1, 1]))


def test_nan_stays_in_its_own_matrix():
    a = torch.diag_embed(tensor([[2, 1], [nan, nan], [4, 3]]))
    expected = tensor([[1, 2], [nan, nan], [3, 4]])
    assert_close(gt.eigvalsh(a), expected, equal_nan=True)
    assert_close(gt.eigh(a).eigenvalues, expected, equal_nan=True)


def test_a_repeat_that_the_loss_does_not_use():
    a = torch.diag(tensor([1, 1, 2])).requires_grad_()
    gt.eigh(a).eigenvectors[:, 2].sum().square().backward()
    assert_close(a.grad, tensor([[0, 0, 1], [0, 0, 1], [1, 1, 0]]))


def test_a_loss_that_depends_on_the_phase():
    a = tensor([[1, 2j], [-2j, 4]], torch.complex64).requires_grad_()
    gt.eigh(a).eigenvectors.backward(tensor([[0, 1 + 1j], [0, 0]], torch.complex64))
    expected = tensor([[0.16, 0.25 + 0.12j], [0.25 - 0.12j, -0.16]], torch.complex64) / 5**0.5
    assert_close(a.grad, expected)


@pytest.mark.parametrize("name", ["sqrt", "log"])
def test_matrix_function_at_a_repeated_eigenvalue(name):
    def function(a):
        return gt.matrix_function(a, name)

    a, ones = 4 * torch.eye(2), torch.ones(2, 2)
    assert_close(vjp(function, a)[1](ones)[0], ones / 4)
    assert_close(jvp(function, (a,), (ones,))[1], ones / 4)


def test_eigvalsh_tangent_at_a_repeated_eigenvalue():
    trace = jvp(lambda a: gt.eigvalsh(a).sum(), (torch.eye(3),), (torch.ones(3, 3),))[1]
    assert_close(trace, tensor(3))


def test_mean_whose_sum_overflows():
    assert_close(gt.mean(tensor([3e38, 3e38])), tensor(3e38))
