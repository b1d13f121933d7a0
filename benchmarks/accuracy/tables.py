"""Each library computes every row in a process of its own."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from ..speed import frameworks
from ..speed.frameworks import Framework
from ..speed.timing import UnsupportedError
from . import hard_inputs, random_inputs
from .row import Row

LIBRARIES: dict[str, Callable[[], Framework]] = {
    "gradkern": frameworks.Extension,
    "PyTorch": frameworks.PyTorch,
    "JAX": lambda: frameworks.Jax(x64=True),
    "PaddlePaddle": frameworks.Paddle,
}
HARD, RANDOM = ["Input", "Exact"], ["Input", "Type"]
TABLES = [
    ("logcumsumexp", HARD, hard_inputs.SCANS),
    ("eigh and matrix functions", HARD, hard_inputs.MATRICES),
    ("mean and diagonal", HARD, hard_inputs.LINEAR),
    ("Random inputs", RANDOM, random_inputs.RANDOM),
    ("Close eigenvalues", RANDOM, random_inputs.GAPS),
]
ROWS = [row for _, _, rows in TABLES for row in rows]


def cell(name: str, library: Framework, row: Row) -> str:
    try:
        result = row.compute(library)
    except UnsupportedError:
        return "-"
    except (RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())[:160]
        print(f"{name}, {row.labels[0]}: {reason}", file=sys.stderr)
        lacks_the_type = "(NotFound) The kernel with key" in reason  # PaddlePaddle's words
        return "-" if lacks_the_type else "**raises**"
    return row.cell(result)


def column(name: str) -> list[str]:
    library = LIBRARIES[name]()
    return [cell(name, library, row) for row in ROWS]


def main() -> None:
    os.environ.update(PYTHONWARNINGS="ignore")
    columns = []
    for name in LIBRARIES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            columns.append(process.submit(column, name).result())

    print(*frameworks.versions(), sep="; ")
    cells = zip(*columns, strict=True)
    for title, labels, rows in TABLES:
        heads = [*labels, *LIBRARIES]
        print(f"\n## {title}\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
        for row in rows:
            print(f"| {' | '.join(row.labels + next(cells))} |")
    if any(text.startswith("**") for text in columns[0]):
        sys.exit("gradkern gave a wrong result")
