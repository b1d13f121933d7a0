import gradkern_torch as gt
import pytest
import torch
from torch.testing import assert_close

ops = torch.ops.gradkern


def operator_calls(device):
    """Arguments for every operator. Transposed inputs test the fake kernels' strides."""

    def random(*shape, dtype=torch.float32, differentiable=True):
        x = torch.randn(*reversed(shape), dtype=dtype, device=device)
        return x.permute(*reversed(range(len(shape)))).requires_grad_(differentiable)

    square = random(2, 3, 3, dtype=torch.complex64, differentiable=False)
    a = (square @ square.mH + torch.eye(3, device=device)).mT.requires_grad_()
    w, v = gt.eigh(a.detach())
    x, scan = random(3, 4), (0, False, True)
    return {
        "eigh": (a, False, 0.0),
        "eigh_grad": (w, v, w, square, 0.0),
        "eigh_jvp": (w, v, square, 0.0),
        "eigvalsh": (a, True),
        "eigvalsh_grad": (w, v, w),
        "eigvalsh_jvp": (w, v, square),
        "_matrix_function": (a, "pow", 0.3, False),
        "matrix_function_grad": (a.detach(), w, v, square, "log", 0.0),
        "logcumsumexp": (x, *scan),
        "logcumsumexp_grad": (x, random(3, 4), *scan),
        "logcumsumexp_jvp": (x, random(3, 4), *scan),
        "mean": (random(2, 3, 4), [-2], True),
        "mean_grad": (x, [3, 5, 4], [1], False),
        "diagonal": (random(2, 3, 4), 1, 1, 2),
        "diagonal_grad": (x, [4, 3, 5], 0, 0, -1),
    }


OPERATORS = sorted(
    name.removeprefix("gradkern::")
    for name in torch._C._dispatch_get_all_op_names()
    if name.startswith("gradkern::")
)


@pytest.mark.parametrize("name", OPERATORS)
def test_opcheck(name, device):
    results = torch.library.opcheck(getattr(ops, name).default, operator_calls(device)[name])
    assert set(results.values()) == {"SUCCESS"}


def chain(a):
    """Every function, and nothing that would make Inductor run a C++ compiler."""
    root = gt.matrix_function(a, "sqrt")
    scanned = gt.logcumsumexp(gt.eigh(root).eigenvectors, -1)
    return gt.mean(gt.eigvalsh(scanned), 0), gt.diagonal(root, 0, -2, -1)


def covariances(batch, n, device):
    x = torch.randn(batch, n, 2 * n, dtype=torch.float64, device=device)
    return x @ x.mT


def test_inductor_with_changing_shapes(device):
    compiled = torch.compile(chain, fullgraph=True, dynamic=True)
    for batch, n in (2, 3), (5, 4):
        a = covariances(batch, n, device).requires_grad_()
        expected, results = chain(a), compiled(a)
        weights = [torch.randn_like(result) for result in results]
        assert_close(results, expected)
        assert_close(*(torch.autograd.grad(ys, a, weights) for ys in (results, expected)))


def test_compiled_forward_mode(device):
    def tangents(a, ta):
        return torch.func.jvp(chain, (a,), (ta,))[1]

    a, ta = covariances(2, 3, device), covariances(2, 3, device)
    compiled = torch.compile(tangents, fullgraph=True, backend="aot_eager")
    assert_close(compiled(a, ta), tangents(a, ta))


def test_compiled_autograd_tells_options_apart():
    for name in "log", "exp":
        a = covariances(2, 3, "cpu").requires_grad_()
        (expected,) = torch.autograd.grad(gt.matrix_function(a, name).sum(), a)
        with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager")):
            gt.matrix_function(a, name).sum().backward()
        assert_close(a.grad, expected)


@pytest.mark.parametrize(
    ("name", "unsafe"),
    [
        ("eigh", True),
        ("eigvalsh", True),
        ("_matrix_function", True),
        ("eigh_grad", False),
        ("logcumsumexp", False),
    ],
)
def test_operators_that_reach_cusolver_stay_out_of_cuda_graphs(name, unsafe):
    tags = getattr(torch.ops.gradkern, name).default.tags
    assert (torch.Tag.cudagraph_unsafe in tags) == unsafe
