"""Gives an operator both modes of differentiation.

torch.library.register_autograd has no forward mode, and drops tangents without a word. An
autograd.Function around the operator has one, which torch.compile refuses to trace. So this
registers a kernel at the Autograd key, as PyTorch does for its own operators. torch.func and
torch.compile then work through the dispatcher, which calls that kernel once for each transform.
The private names that it takes are all in this file.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor, _unpack_dual
from torch._C import _AutoDispatchBelowAutograd
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd.forward_ad import _set_fwd_grad_enabled
from torch.autograd.function import _SingleLevelFunction

Formula = Callable[..., Any]

_library = torch.library.Library("gradkern", "IMPL")


class Linearization(NamedTuple):
    """An operator's results, and two formulas for each of its tensor arguments, which come first.

    A formula takes its tensors as arguments. One that captured them would hide them from autograd.
    """

    results: Sequence[Tensor]
    saved: Sequence[Tensor]
    # (*saved, *gradients of the results) -> the argument's gradient. Some of those may be None.
    reverse: Sequence[Formula]
    # (*saved, the argument's tangent) -> its part of the results' tangents
    forward: Sequence[Formula]
    # Further results, which carry no derivative.
    constants: Sequence[Tensor] = ()


class Gradkern(_SingleLevelFunction):  # type: ignore[misc]
    """Attaches derivatives to results that are already computed."""

    _compiled_autograd_key = staticmethod(torch.autograd.Function._compiled_autograd_key)

    @staticmethod
    def forward(ctx: Any, linearization: Linearization, *_arguments: Tensor) -> tuple[Tensor, ...]:
        ctx.reverse_formulas, ctx.forward_formulas = linearization.reverse, linearization.forward
        ctx.save_for_backward(*linearization.saved)
        ctx.save_for_forward(*linearization.saved)
        ctx.set_materialize_grads(False)
        return tuple(linearization.results)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        used = any(gradient is not None for gradient in gradients)
        return None, *(
            formula(*saved, *gradients) if used and needed else None
            for formula, needed in zip(ctx.reverse_formulas, ctx.needs_input_grad[1:], strict=True)
        )

    @staticmethod
    def jvp(ctx: Any, _linearization: None, *tangents: Tensor | None) -> Any:
        # PyTorch turns forward mode off here, so an enclosing torch.func.jvp would see zeros.
        with _set_fwd_grad_enabled(True):
            saved = [_unpack_dual(tensor, 0).primal for tensor in ctx.saved_tensors]
            parts = (
                formula(*saved, tangent)
                for formula, tangent in zip(ctx.forward_formulas, tangents, strict=True)
                if tangent is not None
            )
            return reduce(torch.add, parts)


def _is_differentiated(tensor: Tensor) -> bool:
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return _unpack_dual(tensor, 0).tangent is not None


def differentiate(name: str) -> Callable[[Callable[..., Linearization]], None]:
    """Registers a function from the operator's arguments to its Linearization."""
    operator = getattr(torch.ops.gradkern, name).default

    def register(linearize: Callable[..., Linearization]) -> None:
        def kernel(*arguments: Any) -> Any:
            tensors = [argument for argument in arguments if isinstance(argument, Tensor)]
            differentiated = any(map(_is_differentiated, tensors))
            with _AutoDispatchBelowAutograd():
                if not differentiated:
                    return operator(*arguments)
                linearization = linearize(*arguments)
            with enable_single_level_autograd_function():
                results = *Gradkern.apply(linearization, *tensors), *linearization.constants
            return results if len(results) > 1 else results[0]

        _library.impl(name, kernel, "Autograd")

    return register
