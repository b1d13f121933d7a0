"""Which C++ library a contender needs for a case, and building those."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

from .cases import LAYOUTS, Case
from .devices import CUSOLVER, OTHER, Device

CARD = "peer_card"


def library_of(contender: str, device: Device, case: Case) -> str | None:
    """A target of ../CMakeLists.txt. None for a framework, or for a case that is left out."""
    packed = not any(layout in case.options for layout in LAYOUTS)
    if contender in ("gradkern", OTHER):
        return f"{contender}_{device.name}_{case.family}_{case.dtype}"
    if contender == "floor":
        return CARD if device.is_gpu else "peer_floor"
    if contender == "eigen":  # slow to compile, so the other types have the frameworks alone
        return "peer_eigen" if case.dtype == "float32" and packed else None
    if case.operation not in ("eigh", "eigvalsh"):
        return None
    if contender == "no_libraries":  # smaller matrices of any type never go to cuSOLVER
        return library_of("gradkern", device, case) if case.shape[-1] > 64 else None
    if contender not in CUSOLVER or not packed:
        return None
    # Outside these ranges, each is several times slower than XsyevBatched.
    n = case.shape[-1]
    in_range = {"syevjBatched": n <= 64, "Xsyevd": case.matrices <= (8 if n > 128 else 1)}
    return "peer_cusolver" if in_range.get(contender, True) else None


def build(
    device: Device, cases: Iterable[Case], contenders: list[str], other_headers: Path | None = None
) -> None:
    targets: set[str | None] = {CARD} if device.is_gpu else set()
    for case in cases:
        needed = {library_of(contender, device, case) for contender in contenders}
        if case.takes_eigenvectors and "peer_eigen" in needed:  # it is given ours
            needed.add(library_of("gradkern", device, case))
        targets |= needed
    if other_headers:
        option = f"-DGRADKERN_OTHER_HEADERS={other_headers.resolve()}"
        subprocess.run(["cmake", option, device.build], check=True, stdout=subprocess.DEVNULL)
    if names := sorted(filter(None, targets)):
        subprocess.run(["cmake", "--build", device.build, "--target", *names], check=True)
