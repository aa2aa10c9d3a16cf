"""Draws the last run's sweep rates: `python -m benchmarks.chart > docs/images/sweep.svg`."""

import json
from pathlib import Path
from xml.sax.saxutils import escape

WIDTH, LABELS, ROW, TOP = 720, 220, 30, 44
OURS, THEIRS = "#3652d9", "#9aa3b5"


def draw(rates):
    height, scale = TOP + ROW * len(rates) + 8, (WIDTH - LABELS - 70) / max(rates.values())
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="14" fill="#1b2030">'
    )
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield f'<text x="{LABELS}" y="24" font-weight="bold">Targets a second</text>'
    for row, (name, rate) in enumerate(sorted(rates.items(), key=lambda pair: pair[1])):
        y, length = TOP + ROW * row, round(rate * scale)
        colour = OURS if name.startswith("bulkjobs") else THEIRS
        yield f'<text x="{LABELS - 10}" y="{y + 15}" text-anchor="end">{escape(name)}</text>'
        yield f'<rect x="{LABELS}" y="{y}" width="{length}" height="20" fill="{colour}"/>'
        yield f'<text x="{LABELS + length + 6}" y="{y + 15}">{rate:,}</text>'
    yield "</svg>"


if __name__ == "__main__":
    figures = json.loads(Path(".benchmarks/figures.json").read_text())
    print("\n".join(draw(next(f["data"]["rates"] for f in figures if "rates" in f["data"]))))
