"""The example of docs/pytorch.md."""

import gradkern_torch as gt
import torch


def test_whitening():
    x = torch.randn(64, 100, 8, requires_grad=True)  # 64 sets of 100 points
    centred = x - gt.mean(x, 1, keepdim=True)
    covariance = centred.mT @ centred / 100
    white = centred @ gt.matrix_function(covariance, "inv_sqrt")
    white.square().sum().backward()

    torch.testing.assert_close(white.mT @ white / 100, torch.eye(8).expand(64, 8, 8))
    # That loss is a constant, so the gradient's two paths must cancel.
    torch.testing.assert_close(x.grad, torch.zeros_like(x), rtol=0, atol=1e-4)
