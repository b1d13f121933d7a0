"""Times the alignment recipe beside Kabsch's method through PyTorch's batched SVD.

Both go from the same 3x3 covariances to rotations, in double, on the same number of threads. The
script fails if their results differ. It needs PyTorch, and builds the C++ side with CMake.
"""

import argparse
import ctypes
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/recipes"
TURNS = 3  # the contenders alternate, so that a drift in the machine's speed reaches both
# Among many random matrices some have close singular values, where the SVD's gradient loses digits.
TOLERANCE = 1e-8


@dataclass
class Problem:
    covariances: torch.Tensor
    d_rotations: torch.Tensor | None  # None leaves out the gradient


@dataclass
class Result:
    rotations: torch.Tensor
    d_covariances: torch.Tensor | None
    seconds: list[float]


def build_recipe() -> ctypes.CDLL:
    configure = ["--preset", "cpu", "-B", str(BUILD), "-DGRADKERN_BUILD_TESTS=OFF"]
    for arguments in configure, ["--build", str(BUILD), "--target", "gradkern_time_alignment"]:
        subprocess.run(["cmake", *arguments], cwd=ROOT, check=True, stdout=sys.stderr)
    return ctypes.CDLL(str(BUILD / "examples/recipes/time_alignment.so"))


def by_horn(library: ctypes.CDLL, problem: Problem, runs: int) -> Result:
    def pointer(tensor: torch.Tensor | None) -> ctypes.c_void_p:
        return ctypes.c_void_p(None if tensor is None else tensor.data_ptr())

    rotations = torch.empty_like(problem.covariances)
    d_covariances = None if problem.d_rotations is None else torch.empty_like(rotations)
    seconds = (ctypes.c_double * runs)()
    arrays = map(pointer, [problem.covariances, problem.d_rotations, rotations, d_covariances])
    count = ctypes.c_size_t(len(rotations))
    library.time_alignment(torch.get_num_threads(), count, *arrays, runs, seconds)
    return Result(rotations, d_covariances, list(seconds))


def kabsch(covariances: torch.Tensor) -> torch.Tensor:
    u, _, vh = torch.linalg.svd(covariances)
    with torch.no_grad():  # turns a reflection into the nearest rotation
        signs = torch.ones_like(u[:, :1])
        signs[:, 0, 2] = torch.linalg.det(u @ vh).sign()
    return (u * signs) @ vh


def by_svd(problem: Problem, runs: int) -> Result:
    covariances = problem.covariances.detach().requires_grad_(problem.d_rotations is not None)
    d_covariances, seconds = None, []
    for _ in range(runs):
        start = time.perf_counter()
        rotations = kabsch(covariances)
        if problem.d_rotations is not None:
            (d_covariances,) = torch.autograd.grad(rotations, covariances, problem.d_rotations)
        seconds.append(time.perf_counter() - start)
    return Result(rotations.detach(), d_covariances, seconds)


def check_agreement(name: str, horn: torch.Tensor, svd: torch.Tensor) -> None:
    error = ((horn - svd).norm(dim=(1, 2)) / svd.norm(dim=(1, 2))).max().item()
    if not error <= TOLERANCE:
        sys.exit(f"the {name} differ by {error:.1e}, expected at most {TOLERANCE}")


def compare(library: ctypes.CDLL, name: str, problem: Problem, runs: int) -> None:
    horn_seconds, svd_seconds = [], []
    for _ in range(TURNS):
        # The first run of a turn warms the caches and sizes the workspace.
        horn = by_horn(library, problem, 1 + runs)
        svd = by_svd(problem, 1 + runs)
        horn_seconds += horn.seconds[1:]
        svd_seconds += svd.seconds[1:]
        time.sleep(0.3)  # PyTorch's threads spin for up to 0.2 s after a call
    check_agreement("rotations", horn.rotations, svd.rotations)
    if problem.d_rotations is not None:
        check_agreement("gradients", horn.d_covariances, svd.d_covariances)
    ours, theirs = statistics.median(horn_seconds), statistics.median(svd_seconds)
    print(f"{name}: Horn {1e3 * ours:.3g} ms, SVD {1e3 * theirs:.3g} ms, {theirs / ours:.2g}x")


def show_gradients_at_identity(library: ctypes.CDLL) -> None:
    d_rotations = torch.arange(9.0).reshape(1, 3, 3)
    problem = Problem(torch.eye(3)[None], d_rotations)
    horn, svd = by_horn(library, problem, 1), by_svd(problem, 1)
    check_agreement("gradients at I", horn.d_covariances, (d_rotations - d_rotations.mT) / 2)
    for name, gradient in ("Horn", horn.d_covariances), ("SVD", svd.d_covariances):
        print(f"Gradient at a covariance of I, {name}: {torch.flatten(gradient).tolist()}")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"got {text}, expected 1 or more")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=positive, default=16384, help="matrices in the batch")
    parser.add_argument("--runs", type=positive, default=10, help="timed runs in each turn")
    parser.add_argument("--threads", type=positive, default=torch.get_num_threads())
    arguments = parser.parse_args()

    library = build_recipe()
    torch.set_num_threads(arguments.threads)
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    covariances, d_rotations = torch.randn(2, arguments.count, 3, 3)
    print(f"{arguments.count} matrices, {arguments.threads} threads, PyTorch {torch.__version__}")
    compare(library, "Rotations", Problem(covariances, None), arguments.runs)
    compare(library, "With the gradient", Problem(covariances, d_rotations), arguments.runs)
    show_gradients_at_identity(library)


if __name__ == "__main__":
    main()
