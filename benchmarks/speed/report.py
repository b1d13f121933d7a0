"""What a run found: tables of ratios for the docs, and then the targets that it missed."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field

from .cases import DIAGONALS, HALVES, MEANS, SCANS, SQUARE_ROOTS, Case, gradient_of
from .devices import OTHER, Device

# A case this close to its floor is bound by memory, whatever the peers do.
FLOOR_MARGIN = 1.15

# The operations that are timed beside peers, and the largest orders of all their rows but the last.
CPU_ROWS: dict[str, list[int]] = {
    "logcumsumexp": [],
    "logcumsumexp_and_grad": [],
    "eigh": [8, 32, 128],
    "eigvalsh": [8, 32, 128],
    "eigh_grad": [128],
    "eigvalsh_grad": [],
    "matrix_function_and_grad": [32],
    "mean": [],
    "mean_grad": [],
    "diagonal": [],
    "diagonal_grad": [],
}
GPU_ROWS: dict[str, list[int]] = {
    **{operation: [] for operation in [*SCANS, "logcumsumexp_grad"]},
    **{operation: [8, 16, 32, 64] for operation in ("eigh", "eigvalsh")},
    **{operation: [64] for operation in ("eigh_grad", "eigvalsh_grad", *SQUARE_ROOTS)},
    **{operation: [] for operation in MEANS + DIAGONALS},
}
# No more than this many leave most of a card idle, so they go in a solver's last row.
FEW_MATRICES = 100

# For each of the CPU's rows: in float, over the fastest framework. Any other operation has 2.
TARGETS: dict[str, list[float]] = {
    "logcumsumexp": [20],
    "logcumsumexp_and_grad": [40],
    "eigh": [20, 10, 4, 1.5],
    "eigvalsh": [20, 10, 4, 1.5],
    "eigh_grad": [2, 1.2],
    "matrix_function_and_grad": [8, 1.5],
}


@dataclass
class Record:
    """What is known of a case. Records are saved, so that a run can be continued."""

    seconds: dict[str, float | None] = field(default_factory=dict)  # None: it has no way
    errors: dict[str, float] = field(default_factory=dict)  # of the wrong results; NaN: it failed
    expected: list[list[float]] = field(default_factory=list)

    def fastest(self, *contenders: str) -> float | None:
        return min(filter(None, map(self.seconds.get, contenders)), default=None)

    def ratio(self, *contenders: str) -> float | None:
        """The time of the fastest of these, over ours."""
        theirs, ours = self.fastest(*contenders), self.seconds.get("gradkern")
        return theirs / ours if theirs and ours else None

    def at_floor(self) -> bool:
        return (self.ratio("floor") or 0) * FLOOR_MARGIN >= 1


Results = list[tuple[Case, Record]]


@dataclass(frozen=True, order=True)
class Row:
    """Cases that share a geometric mean."""

    other_type: bool
    dtype: str
    position: int
    band: int
    operation: str
    label: str


def row_of(case: Case, device: Device) -> Row | None:
    rows = GPU_ROWS if device.is_gpu else CPU_ROWS
    if case.operation not in rows:
        return None
    limits, label = rows[case.operation], case.operation
    solves = case.family == "eigh" and not case.takes_eigenvectors
    few = solves and case.matrices <= (FEW_MATRICES if device.is_gpu else 1)
    band = len(limits) if few else sum(case.shape[-1] > limit for limit in limits)
    if band < len(limits):
        label += f", n <= {limits[band]}"
    elif limits:
        label += f", n > {limits[-1]}"
        if solves:
            label += f" or up to {FEW_MATRICES} matrices" if device.is_gpu else " or one matrix"
    position = list(rows).index(case.operation)
    return Row(case.dtype != "float32", case.dtype, position, band, case.operation, label)


def rows_of(results: Results, device: Device) -> dict[Row, list[Record]]:
    rows = defaultdict(list)
    for case, record in results:
        if (row := row_of(case, device)) and record.ratio(*device.rivals, OTHER):
            rows[row].append(record)
    return dict(sorted(rows.items()))


def mean_ratio(records: list[Record], *contenders: str) -> float | None:
    ratios = [ratio for record in records if (ratio := record.ratio(*contenders))]
    return statistics.geometric_mean(ratios) if ratios else None


def number(value: float | None) -> str:
    if not value:
        return "-"
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    """In Markdown, with the columns lined up."""
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n{title}\n")
    for first, *rest in [header, ["-" * width for width in widths], *rows]:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print(f"| {' | '.join(cells)} |")


def columns_of(results: Results, device: Device) -> dict[str, str]:
    """The contenders that have a ratio on any case."""
    return {
        name: title
        for name, title in (device.peers | {OTHER: "Other headers"}).items()
        if any(record.ratio(name) for _, record in results)
    }


def print_cases(results: Results, device: Device) -> None:
    columns, lines = columns_of(results, device), []
    for case, record in results:
        ours, floor = record.seconds.get("gradkern"), record.ratio("floor")
        peers = [number(record.ratio(peer)) + "!" * (peer in record.errors) for peer in columns]
        fastest = number(record.ratio(*device.rivals))
        memory = number(floor and (100 * floor if device.is_gpu else 1 / floor))
        lines.append([case.name, number(ours and ours * 1e3), fastest, *peers, memory])
    print_table(
        "Each peer's time over ours; ! marks a wrong result."
        + ("" if device.is_gpu else " Floor is our time over that of moving the same bytes."),
        [
            "Case",
            "ms",
            "Fastest",
            *columns.values(),
            "% of bandwidth" if device.is_gpu else "Floor",
        ],
        lines,
    )


def print_rows(results: Results, device: Device) -> None:
    columns, lines = columns_of(results, device), []
    for row, records in rows_of(results, device).items():
        ratios = filter(None, (record.ratio(*device.rivals) for record in records))
        fastest = [mean_ratio(records, *device.rivals), min(ratios, default=None)]
        figures = fastest + [mean_ratio(records, peer) for peer in columns]
        lines.append([row.label, row.dtype, str(len(records)), *map(number, figures)])
    print_table(
        "Geometric means. Fastest and Worst take the fastest peer on each case.",
        ["Row", "Type", "Cases", "Fastest", "Worst", *columns.values()],
        lines,
    )


def twins_of(results: Results) -> list[tuple[Case, float]]:
    """The time of a jvp over its gradient's, and of a 16-bit type over float's."""
    ours = {case.name: record.seconds.get("gradkern") for case, record in results}
    twins = []
    for case, _ in results:
        twin = gradient_of(case).name
        if twin == case.name and case.dtype in HALVES:
            twin = case.name.replace(case.dtype, "float32")
        if twin != case.name and (own := ours[case.name]) and (other := ours.get(twin)):
            twins.append((case, own / other))
    return twins


def print_errors(results: Results) -> None:
    def text(error: float) -> str:
        return (
            "failed" if math.isnan(error) else "not finite" if error == math.inf else f"{error:.2g}"
        )

    print_table(
        "Wrong results: the largest error in a sample, over its largest value.",
        ["Case", "Contender", "Error"],
        [
            [case.name, contender, text(error)]
            for case, record in results
            for contender, error in record.errors.items()
        ],
    )


def print_losses(results: Results, device: Device) -> None:
    print_table(
        f"Slower than a peer, and not within {FLOOR_MARGIN} of the floor.",
        ["Case", "Peer", "Ratio"],
        [
            [case.name, title, number(ratio)]
            for case, record in results
            for peer, title in device.peers.items()
            if (ratio := record.ratio(peer)) and ratio < 1 and not record.at_floor()
        ],
    )


def misses(records: list[Record], target: float, *contenders: str) -> bool:
    """The geometric mean must reach the target. Every case must reach half the target, and 1."""
    ratios = [
        max(ratio, target) if record.at_floor() else ratio
        for record in records
        if (ratio := record.ratio(*contenders))
    ]
    if not ratios:
        return False
    # The mean of equal numbers may round below them.
    mean_met = statistics.geometric_mean(ratios) >= target * (1 - 1e-9)
    return not mean_met or min(ratios) < max(target / 2, 1)


def print_missed_targets(results: Results, device: Device) -> None:
    lines = []
    for row, records in rows_of(results, device).items():
        target = TARGETS.get(row.operation, [2])[row.band]
        if row.dtype not in ("float32", "uint8", *HALVES):
            target = min(target, max(target / 2, 1.5))
        for title, peers, least in (
            ("the fastest framework", device.rivals, target),
            ("Eigen", device.references, max(target / 4, 1.5)),
        ):
            if misses(records, least, *peers):
                mean = number(mean_ratio(records, *peers))
                lines.append([f"{row.label}, {row.dtype}, over {title}", mean, f">= {least:g}"])
    for case, ratio in twins_of(results):
        if ratio > (most := 2 if case.operation.endswith("_jvp") else 1):
            lines.append([case.name, number(ratio), f"<= {most}"])
    print_table(
        "For developers: missed targets. A row also misses if one case is under half its target,\n"
        f"or under 1. A case within {FLOOR_MARGIN} of its floor has met its target.",
        ["Row or case", "Ratio", "Target"],
        lines,
    )


def print_report(results: Results, device: Device) -> None:
    print_cases(results, device)
    print_rows(results, device)
    print_table(
        "The time of a 16-bit type over float32's, and of a jvp over its gradient's.",
        ["Case", "Ratio"],
        [[case.name, number(ratio)] for case, ratio in twins_of(results)],
    )
    print_errors(results)
    print_losses(results, device)
    if not device.is_gpu:
        print_missed_targets(results, device)
    print()
