"""The devices, and who is timed on each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import cases

# Contenders, by their names on the command line and in the tables.
FRAMEWORKS = {"pytorch": "PyTorch", "jax": "JAX", "paddle": "Paddle"}
CUSOLVER = {routine: routine for routine in ("XsyevBatched", "syevjBatched", "Xsyevd")}
# gradkern from the headers that --against names.
OTHER = "other"


@dataclass(frozen=True)
class Device:
    name: str
    build: Path
    standard_cases: Callable[[], list[str]]
    rivals: dict[str, str]  # the fastest of these on a case gives its ratio
    references: dict[str, str]  # these only have their own columns
    seconds: float  # of timing in each turn of a contender

    @property
    def is_gpu(self) -> bool:
        return self.name != "cpu"

    @property
    def peers(self) -> dict[str, str]:
        return self.rivals | self.references

    @property
    def contenders(self) -> list[str]:
        return ["gradkern", OTHER, "floor", *self.peers]

    def path_of(self, library: str) -> str:
        return f"{self.build}/benchmarks/lib{library}.so"


CPU = Device(
    "cpu", Path("build/benchmarks"), cases.standard_for_cpu, FRAMEWORKS, {"eigen": "Eigen"}, 0.025
)
CUDA = Device(
    "cuda",
    Path("build/benchmarks-cuda"),
    cases.standard_for_gpu,
    CUSOLVER | FRAMEWORKS,
    {"no_libraries": "No libraries"},  # our own solver for the matrices that we give to cuSOLVER
    0.01,
)
DEVICES = {device.name: device for device in (CPU, CUDA)}
