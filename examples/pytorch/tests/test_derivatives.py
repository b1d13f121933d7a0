from itertools import product

import gradkern_torch as gt
import pytest
import torch
from functions import ALL, ONCE_DIFFERENTIABLE, SMOOTH
from torch.autograd import forward_ad, gradcheck
from torch.autograd.gradcheck import gradgradcheck
from torch.func import grad, jacfwd, jacrev, jvp, vmap
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves


def flat(results):
    return torch.cat([torch.view_as_real(r + 0j).flatten() for r in tree_leaves(results)])


def as_real_vectors(function):
    """The function from and to real vectors, as jacrev needs, and an input."""
    x = function.input()
    if not x.is_complex():
        return lambda x: flat(function(x)), x
    return lambda x: flat(function(torch.complex(x[0], x[1]))), torch.stack([x.real, x.imag])


@pytest.mark.parametrize("function", ALL)
def test_gradcheck(function, device):
    x = function.input(device).requires_grad_()
    assert gradcheck(function, x, check_forward_ad=True, check_batched_grad=True)


@pytest.mark.parametrize("function", ALL)
def test_torch_func_agrees_with_autograd(function):
    f, x = as_real_vectors(function)
    expected = torch.autograd.functional.jacobian(f, x)
    assert_close(jacrev(f)(x), expected)
    assert_close(jacfwd(f)(x), expected)
    assert_close(jvp(f, (x,), (x,))[1], expected.reshape(len(expected), -1) @ x.flatten())


@pytest.mark.parametrize("function", ALL)
def test_autograd_reaches_through_transforms(function):
    f, x = as_real_vectors(function)
    x.requires_grad_()
    expected = torch.autograd.grad(f(x).square().sum(), x)
    for y in vmap(f)(x[None]), jvp(f, (x,), (torch.ones_like(x),))[0]:
        assert_close(torch.autograd.grad(y.square().sum(), x), expected)


@pytest.mark.parametrize("function", ALL)
def test_vmap_agrees_with_a_loop(function):
    samples = [function.input() for _ in range(3)]
    results = vmap(function, in_dims=-1)(torch.stack(samples, -1))
    for index, sample in enumerate(samples):
        assert_close([r[index] for r in tree_leaves(results)], tree_leaves(function(sample)))


@pytest.mark.parametrize("function", SMOOTH)
def test_second_derivatives(function, device):
    x = function.input(device).requires_grad_()
    assert gradgradcheck(function, x, check_fwd_over_rev=True)


@pytest.mark.parametrize(("outer", "inner"), list(product([jacfwd, jacrev], repeat=2)))
def test_hessians_in_every_order_of_modes(outer, inner):
    def hessian(library):
        def f(x):  # every operator gets a tangent that depends on x
            y = library.logcumsumexp(x.sin(), 0)
            return library.mean(library.diagonal(y.square()).sin(), 0).square()

        return outer(inner(f))(x)

    x = torch.randn(3, 3, dtype=torch.float64)
    assert_close(hessian(gt), hessian(torch))


@pytest.mark.parametrize("function", ONCE_DIFFERENTIABLE)
def test_a_second_derivative_raises(function):
    vector_function, x = as_real_vectors(function)
    t = torch.randn_like(x)

    def f(x):  # linear, so that only the saved tensors tie the first derivative to x
        return vector_function(x).sum()

    def slope(x):
        return jvp(f, (x,), (t,))[1]

    def backward_twice():
        leaf = x.clone().requires_grad_()
        (first,) = torch.autograd.grad(f(leaf), leaf, create_graph=True)
        (first.sum() + leaf.sum()).backward()

    def backward_of_duals():
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x.clone().requires_grad_(), t)
            torch.autograd.grad(f(dual), dual)

    def backward_of_a_tangent():
        leaf = x.clone().requires_grad_()
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(f(forward_ad.make_dual(leaf, t))).tangent
        (tangent + leaf.sum()).backward()

    for second_derivative in (
        backward_twice,
        backward_of_duals,
        backward_of_a_tangent,
        lambda: jvp(grad(f), (x,), (t,)),
        lambda: jvp(slope, (x,), (t,)),
        lambda: grad(slope)(x),
        lambda: grad(lambda x: grad(f)(x).sum())(x),
    ):
        with pytest.raises(NotImplementedError, match="differentiated only once"):
            second_derivative()


def test_a_saved_tensor_that_was_overwritten_raises():
    x = torch.randn(4, requires_grad=True) * 1
    y = gt.logcumsumexp(x, 0)
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_broadening_reaches_both_modes():
    def top_vector_sum(a):
        return gt.eigh(a, broadening=2.0).eigenvectors[:, 1].sum()

    a = torch.diag(torch.tensor([0.0, 1.0]))
    expected = torch.tensor([[0, 0.1], [0.1, 0]])  # half of gap / (gap^2 + 4)
    assert_close(jacrev(top_vector_sum)(a), expected)
    assert_close(jacfwd(top_vector_sum)(a), expected)
