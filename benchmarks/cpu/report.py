"""What a run found: the ratios, and how they stand to the targets."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field

from .cases import HALVES, Case, gradient_of

FRAMEWORKS = {"pytorch": "PyTorch", "jax": "JAX", "paddle": "Paddle"}
PEERS = {**FRAMEWORKS, "eigen": "Eigen"}
# A case this close to its floor is bound by memory, whatever the peers do.
FLOOR_MARGIN = 1.15

# For float, over the fastest framework: (the largest order, the target).
SOLVER_TARGETS = [(8, 20.0), (32, 10.0), (128, 4.0), (math.inf, 1.5)]
TARGETS: dict[str, list[tuple[float, float]]] = {
    "logcumsumexp": [(math.inf, 20)],
    "logcumsumexp_and_grad": [(math.inf, 40)],
    "eigh": SOLVER_TARGETS,
    "eigvalsh": SOLVER_TARGETS,
    "eigh_grad": [(128, 2), (math.inf, 1.2)],
    "eigvalsh_grad": [(math.inf, 2)],
    "matrix_function_and_grad": [(32, 8), (math.inf, 1.5)],
    "mean": [(math.inf, 2)],
    "mean_grad": [(math.inf, 2)],
    "diagonal": [(math.inf, 2)],
    "diagonal_grad": [(math.inf, 2)],
}


@dataclass
class Record:
    """What is known of a case. Records are saved, so that a run can be continued."""

    seconds: dict[str, float | None] = field(default_factory=dict)  # None: it has no way
    errors: dict[str, float] = field(default_factory=dict)  # of the wrong results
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
    """Cases that share a target."""

    other_type: bool
    dtype: str
    position: tuple[int, int]
    label: str
    target: float

    @property
    def eigen_target(self) -> float:
        return max(self.target / 4, 1.5)


def row_of(case: Case) -> Row | None:
    if case.operation not in TARGETS:
        return None
    bands = TARGETS[case.operation]
    solves = case.family == "eigh" and not case.takes_eigenvectors
    one_matrix = solves and math.prod(case.shape[:-2]) == 1
    band = -1 if one_matrix else [case.shape[-1] <= limit for limit, _ in bands].index(True)
    limit, target = bands[band]
    label = case.operation
    if limit < math.inf:
        label += f", n <= {limit}"
    elif len(bands) > 1:
        label += f", n > {bands[-2][0]}" + (" or one matrix" if solves else "")
    if case.dtype not in ("float32", "uint8", *HALVES):
        target = min(target, max(target / 2, 1.5))
    position = list(TARGETS).index(case.operation), band % len(bands)
    return Row(case.dtype != "float32", case.dtype, position, label, target)


def rows_of(results: Results) -> dict[Row, list[Record]]:
    rows = defaultdict(list)
    for case, record in results:
        if (row := row_of(case)) and record.ratio(*FRAMEWORKS):
            rows[row].append(record)
    return dict(sorted(rows.items()))


def mean_ratio(records: list[Record], *contenders: str) -> float | None:
    ratios = [ratio for record in records if (ratio := record.ratio(*contenders))]
    return statistics.geometric_mean(ratios) if ratios else None


def verdict(records: list[Record], target: float, *contenders: str) -> str:
    """The geometric mean must reach the target, and every case half of it and 1."""
    ratios = [
        max(ratio, target) if record.at_floor() else ratio
        for record in records
        if (ratio := record.ratio(*contenders))
    ]
    if not ratios:
        return "-"
    # The mean of equal numbers may round below them.
    mean_met = statistics.geometric_mean(ratios) >= target * (1 - 1e-9)
    return "met" if mean_met and min(ratios) >= max(target / 2, 1) else "MISSED"


def number(value: float | None) -> str:
    if value is None:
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


def print_cases(results: Results) -> None:
    def badness(result: tuple[Case, Record]) -> tuple[bool, float]:
        case, record = result
        row = row_of(case)
        return record.at_floor(), (record.ratio(*FRAMEWORKS) or math.inf) / (
            row.target if row else 1
        )

    lines = []
    for case, record in sorted(results, key=badness):
        ours, floor, row = record.seconds.get("gradkern"), record.ratio("floor"), row_of(case)
        peers = [number(record.ratio(peer)) + "!" * (peer in record.errors) for peer in PEERS]
        best = [number(record.ratio(*FRAMEWORKS)), f"{row.target:g}" if row else "-"]
        lines.append(
            [case.name, number(ours and ours * 1e3), *best, *peers, number(floor and 1 / floor)]
        )
    print_table(
        "Each peer's time over ours, furthest from the target first; ! marks a wrong result.\n"
        "Floor is our time over that of moving the same bytes.",
        ["Case", "ms", "Fastest", "Target", *PEERS.values(), "Floor"],
        lines,
    )


def print_rows(results: Results) -> None:
    lines = []
    for row, records in rows_of(results).items():
        worst = min(record.ratio(*FRAMEWORKS) or math.inf for record in records)
        counts = [str(len(records)), str(sum(record.at_floor() for record in records))]
        frameworks = [number(mean_ratio(records, *FRAMEWORKS)), number(worst), f"{row.target:g}"]
        frameworks.append(verdict(records, row.target, *FRAMEWORKS))
        eigen = [number(mean_ratio(records, "eigen")), f"{row.eigen_target:g}"]
        eigen.append(verdict(records, row.eigen_target, "eigen"))
        lines.append([row.label, row.dtype, *counts, *frameworks, *eigen])
    print_table(
        f"Geometric means. A case within {FLOOR_MARGIN} of its floor has met its target.",
        [
            "Row",
            "Type",
            "Cases",
            "At floor",
            "Fastest",
            "Worst",
            "Target",
            "",
            "Eigen",
            "Target",
            "",
        ],
        lines,
    )


def print_twins(results: Results) -> None:
    """Cases whose target is another case of ours."""
    ours = {case.name: record.seconds.get("gradkern") for case, record in results}
    lines = []
    for case, _ in results:
        twin, limit = twin_of(case)
        if twin != case.name and (own := ours[case.name]) and (other := ours.get(twin)):
            met = "met" if own <= limit * other else "MISSED"
            lines.append([case.name, number(own / other), f"{limit:g}", met])
    print_table(
        "The time of a 16-bit type over float32's, and of a jvp over its gradient's.",
        ["Case", "Ratio", "At most", ""],
        sorted(lines, key=lambda line: -float(line[1]) / float(line[2])),
    )


def twin_of(case: Case) -> tuple[str, float]:
    if case.operation.endswith("_jvp"):
        return gradient_of(case).name, 2
    return case.name.replace(case.dtype, "float32") if case.dtype in HALVES else case.name, 1


def print_report(results: Results) -> None:
    print_cases(results)
    print_rows(results)
    print_twins(results)
    print_table(
        "Wrong results: the largest error in a sample, over its largest value.",
        ["Case", "Contender", "Error"],
        [
            [case.name, contender, "not finite" if error == math.inf else f"{error:.2g}"]
            for case, record in results
            for contender, error in record.errors.items()
        ],
    )
    print()
    for title, peers in (("a framework", FRAMEWORKS), ("Eigen", ["eigen"])):
        timed = [(case, record) for case, record in results if record.ratio(*peers)]
        lost = [c.name for c, r in timed if (r.ratio(*peers) or 1) < 1 and not r.at_floor()]
        print(
            f"Slower than {title} and off the floor: {len(lost)} of {len(timed)}", *lost, sep="\n  "
        )
