"""Draws docs/speed.svg from the table "Beside the peers" in docs/performance.md."""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
BEST = re.compile(r"\*\*.*\(([\d.]+)\)\*\*")
WIDTH, LABELS, ROW, PIXELS_PER_DOUBLING = 760, 270, 26, 72


def best_ratios(page: str) -> list[tuple[str, str, float]]:
    """Each task, its best peer, and whyledger's ratio to that peer."""
    section = page.split("## Beside the peers")[1].split("\n## ")[0]
    header, _, *rows = (line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|"))
    return [
        (row[0].strip(), peer.strip(), float(best[1]))
        for row in rows
        for peer, cell in zip(header, row, strict=True)
        if (best := BEST.search(cell))
    ]


def place(ratio: float) -> int:
    return LABELS + round(PIXELS_PER_DOUBLING * math.log2(ratio))


def draw(ratios: list[tuple[str, str, float]]) -> str:
    bottom = ROW * (len(ratios) + 1) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + ROW}">',
        "<style>text { font: 13px sans-serif; fill: #1f2328 }</style>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{LABELS}" y="18">Times better than the best peer (log scale)</text>',
    ]
    for tick in (1, 2, 4, 8, 16, 32):
        parts.append(f'<path d="M{place(tick)} {ROW}V{bottom}" stroke="#d0d7de"/>')
        parts.append(f'<text x="{place(tick)}" y="{bottom + 16}" text-anchor="middle">{tick}</text>')
    for number, (task, peer, ratio) in enumerate(ratios, 1):
        middle = ROW * number + 17
        parts.append(f'<text x="{LABELS - 10}" y="{middle + 4}" text-anchor="end">{escape(task)}</text>')
        parts.append(f'<path d="M{LABELS} {middle}H{place(ratio)}" stroke="#0b62c4" stroke-width="16"/>')
        label = f"{ratio:.1f} \N{MULTIPLICATION SIGN} {escape(peer)}"
        parts.append(f'<text x="{max(LABELS, place(ratio)) + 6}" y="{middle + 4}">{label}</text>')
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    chart = draw(best_ratios((DOCS / "performance.md").read_text(encoding="utf-8")))
    (DOCS / "speed.svg").write_text(chart, encoding="utf-8")
