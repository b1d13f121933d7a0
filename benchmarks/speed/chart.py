"""The README's chart: each float row's speed-up, on a logarithmic axis."""

import math
from html import escape

from .devices import CPU
from .report import Results, mean_ratio, rows_of

WIDTH, LEFT, RIGHT, TOP, PITCH = 900, 410, 870, 78, 22
TICKS = [1, 2, 5, 10, 20, 50, 100, 200, 500]
BAR = "#c6dbef"
# Colour and shape, so that neither alone has to tell the peers apart.
MARKS = {
    "pytorch": ("#d55e00", "m-4,0a4,4 0 1,0 8,0a4,4 0 1,0 -8,0"),
    "jax": ("#7b3294", "m0,-5 5,5 -5,5 -5,-5z"),
    "paddle": ("#0072b2", "m0,-5 5,9h-10z"),
    "eigen": ("#008a63", "m-3.5,-3.5h7v7h-7z"),
}


def position(ratio: float) -> float:
    clamped = min(max(ratio, 0.8), TICKS[-1])  # what fits between the labels and the edge
    return round(LEFT + (RIGHT - LEFT) * math.log(clamped, TICKS[-1]), 1)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y + 4}" {style}>{escape(words)}</text>'


def mark(peer: str, x: float, y: float) -> str:
    colour, outline = MARKS[peer]
    return f'<path d="M{x},{y}{outline}" fill="{colour}"/>'


def bar(left: float, right: float, y: float) -> str:
    return f'<path d="M{left},{y}H{right}" stroke="{BAR}" stroke-width="15"/>'


def draw(results: Results, machine: str) -> str:
    results = [(case, record) for case, record in results if record.ratio(*CPU.rivals)]
    rows = {row: records for row, records in rows_of(results, CPU).items() if not row.other_type}
    bottom = TOP + PITCH * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}"'
        f' width="{WIDTH}" font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 20, f"Times faster, in float: {machine}", 'font-size="16" font-weight="bold"'),
        bar(12, 40, 48),
        text(46, 48, "than the fastest framework on each case"),
    ]
    for index, (peer, name) in enumerate(CPU.peers.items()):
        left = 380 + 100 * index
        parts += [mark(peer, left, 48), text(left + 10, 48, name)]
    for tick in TICKS:
        x, colour = position(tick), "#555" if tick == 1 else "#e4e4e4"
        parts.append(f'<path d="M{x},{TOP - 12}V{bottom - 8}" stroke="{colour}"/>')
        parts.append(text(x, bottom + 6, f"{tick}x", 'text-anchor="middle"'))
    for index, (row, records) in enumerate(rows.items()):
        y, fastest = TOP + PITCH * index, mean_ratio(records, *CPU.rivals) or 1
        label = row.label.replace("<=", "\N{LESS-THAN OR EQUAL TO}").replace("_and_", " + ")
        figure = f"{fastest:.{0 if fastest >= 9.95 else 1}f}x"
        parts += [text(12, y, label), bar(LEFT, position(fastest), y)]
        parts.append(text(LEFT - 24, y, figure, 'text-anchor="end" font-weight="bold"'))
        for peer in CPU.peers:
            if ratio := mean_ratio(records, peer):
                parts.append(mark(peer, position(ratio), y))
    return "\n".join([*parts, "</svg>\n"])
