"""Agreement with PyTorch on the samples with which it tests itself."""

import gradkern_torch as gt
import pytest
import torch
from torch.testing import assert_close
from torch.testing._internal.common_methods_invocations import op_db

MATRIX_TYPES = [torch.float32, torch.float64, torch.complex64, torch.complex128]
HALF_TYPES = [torch.float16, torch.bfloat16]


def eigenvalues_and_projectors(eigh):
    """What doesn't depend on the eigenvectors' phases, which the two libraries choose apart."""

    def call(*arguments, **options):
        w, v = eigh(*arguments, **options)
        return w, v.unsqueeze(-2) * v.conj().unsqueeze(-3)

    return call


def mean_without_dtype(x, *arguments, dtype=None, **options):
    return gt.mean(x.to(dtype), *arguments, **options)


# Each OpInfo's name: our function, PyTorch's, and the types that we take.
OPERATORS = {
    "linalg.eigh": (*map(eigenvalues_and_projectors, (gt.eigh, torch.linalg.eigh)), MATRIX_TYPES),
    "linalg.eigvalsh": (gt.eigvalsh, torch.linalg.eigvalsh, MATRIX_TYPES),
    "logcumsumexp": (gt.logcumsumexp, torch.logcumsumexp, HALF_TYPES + MATRIX_TYPES[:2]),
    "mean": (mean_without_dtype, torch.mean, HALF_TYPES + MATRIX_TYPES),
    "diagonal": (
        gt.diagonal,
        torch.diagonal,
        [torch.bool, torch.int64, *HALF_TYPES, *MATRIX_TYPES],
    ),
}
CASES = [(name, dtype) for name, (_, _, dtypes) in OPERATORS.items() for dtype in dtypes]


def opinfo(name):
    (info,) = (info for info in op_db if info.name == name and not info.variant_test_name)
    return info


def samples(name, device, dtype):
    found = list(opinfo(name).reference_inputs(device, dtype))
    assert found
    return found + [sample.noncontiguous() for sample in found]


def bind(function, sample):
    return lambda x: function(x, *sample.args, **sample.kwargs)


@pytest.mark.parametrize(("name", "dtype"), CASES, ids=str)
def test_results(name, dtype, device):
    ours, theirs, _ = OPERATORS[name]
    for sample in samples(name, device, dtype):
        x = sample.input
        expected = bind(theirs, sample)(x.float() if dtype in HALF_TYPES else x)
        if dtype in HALF_TYPES:  # we round once
            expected = expected.to(sample.kwargs.get("dtype", dtype))
        assert_close(bind(ours, sample)(x), expected, equal_nan=True)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [case for case in CASES if case[1] in (torch.float64, torch.complex128)],
    ids=str,
)
def test_derivatives(name, dtype, device):
    for sample in samples(name, device, dtype):
        ours, theirs = (bind(function, sample) for function in OPERATORS[name][:2])
        x, tangent = sample.input, torch.randn_like(sample.input)
        y, their_vjp = torch.func.vjp(theirs, x)
        dy = tuple(map(torch.randn_like, y)) if isinstance(y, tuple) else torch.randn_like(y)
        assert_close(torch.func.vjp(ours, x)[1](dy), their_vjp(dy))

        if name.startswith("linalg"):
            tangent = tangent + tangent.mH
        if name == "logcumsumexp":  # PyTorch's forward mode loses half the digits of these samples
            expected = torch.tensordot(torch.func.jacrev(theirs)(x), tangent, x.ndim)
        else:
            expected = torch.func.jvp(theirs, (x,), (tangent,))[1]
        assert_close(torch.func.jvp(ours, (x,), (tangent,))[1], expected)


@pytest.mark.parametrize("name", ["logcumsumexp", "diagonal"])
def test_what_pytorch_refuses_is_refused(name, device):
    errors = list(opinfo(name).error_inputs(device))
    assert errors
    for error in errors:
        with pytest.raises(RuntimeError, match=f"gradkern::{name}"):
            bind(OPERATORS[name][0], error.sample_input)(error.sample_input.input)


@pytest.mark.parametrize("dtype", MATRIX_TYPES, ids=str)
def test_matrix_functions(dtype, device):
    for sample in samples("linalg.eigh", device, dtype):
        hermitian = (sample.input + sample.input.mH) / 20
        a = torch.linalg.matrix_exp(hermitian)
        root = torch.linalg.matrix_exp(hermitian / 2)
        assert_close(gt.matrix_function(hermitian, "exp"), a)
        assert_close(gt.matrix_function(a, "log"), hermitian)
        assert_close(gt.matrix_function(a, "sqrt"), root)
        assert_close(gt.matrix_function(a, "inv_sqrt"), torch.linalg.inv(root))
        assert_close(gt.matrix_function(a, "pow", 1.5), a @ root)
