"""A row of an accuracy table, and what goes in its cells."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from ..speed.frameworks import Framework
from ..speed.problems import Array

# An error is put down to rounding below this many epsilons, the loosest bound of a scan,
ROUNDING = 128
# and below this fraction, which is fewer epsilons of a 16-bit type.
LARGEST_ROUNDING = 0.05
# From this fraction on, an error shows in the digits that are printed.
VISIBLE = 1e-3


@dataclass
class Row:
    labels: tuple[str, ...]
    dtype: Any
    compute: Callable[[Framework], Array]
    # The exact result, and what an error is relative to.
    oracle: Callable[[], tuple[Array, Array]]

    @functools.cached_property
    def truth(self) -> tuple[Array, Array]:
        return self.oracle()

    def error(self, result: Array) -> float:
        """The largest. NaN and infinities must be where the exact result has them."""
        exact, scale = (np.broadcast_to(part, result.shape) for part in self.truth)
        finite = np.isfinite(exact)
        if not np.array_equal(result[~finite], exact[~finite], equal_nan=True):
            return float("nan")
        errors = abs(result[finite] - exact[finite]) / scale[finite]
        return float(errors.max(initial=0))

    def cell(self, result: Array) -> str:
        result = result.astype(np.clongdouble if result.dtype.kind == "c" else np.longdouble)
        if np.ndim(self.truth[0]) and result.shape != self.truth[0].shape:
            return f"**shape {list(result.shape)}**"
        error = self.error(result)
        epsilons = error / float(ml_dtypes.finfo(self.dtype).eps)
        text = f"{epsilons:.0f}" if epsilons < 1e4 else f"{epsilons:.1e}"
        if epsilons < ROUNDING and error < LARGEST_ROUNDING:
            return f"{epsilons:.1f}".removesuffix(".0") if epsilons < 10 else text
        if np.isnan(result).all():
            return "**NaN**"
        if result.size <= 4 and result.dtype.kind != "c" and not error < VISIBLE:
            return f"**{listed(result)}**"
        return f"**{tidy(text)}**"


def tidy(numbers: str) -> str:
    return re.sub(r"e\+?(-?)0?", r"e\1", numbers).replace("nan", "NaN")


def listed(values: Array) -> str:
    return tidy(", ".join(f"{value:.5g}" for value in np.ravel(values).astype(float)))
