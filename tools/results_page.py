"""results_page.py FOLDER PAGE: rewrites the page's tables and curves from the runs of scores.py.

A group whose runs are not all in FOLDER keeps what the page has.
"""

from __future__ import annotations

import csv
import re
import sys
from pathlib import Path

from scores import Row, read_rows, table

# Of one chart, and of the plot within it.
WIDTH, HEIGHT = 225, 165
LEFT, RIGHT, TOP, BOTTOM = 44, 213, 24, 142
COLUMNS = 4
DRAWN = ("presets", "gymnasium")
STYLE = (
    "text{font:11px sans-serif;fill:#444}.name{font-weight:bold;fill:#111}.end{text-anchor:end}"
    "path{fill:none}.axes{stroke:#bbb}.seed{stroke:#2868b0;opacity:.55}.missed{stroke:#d03020}"
    ".bar{stroke:#222;stroke-dasharray:2 3}.published{stroke:#e08a00;stroke-width:1.5}"
)


def evaluations(run: Path) -> list[tuple[float, float]]:
    if not (run / "metrics.csv").exists():
        return []
    with (run / "metrics.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row.get("eval/mean_reward")]
    return [(float(row["step"]), float(row["eval/mean_reward"])) for row in rows]


def chart(row: Row) -> str:
    curves = [evaluations(row.folder / str(seed)) for seed in row.seeds]
    levels = {"published": row.published, "bar": float(row.bar)}
    marks = {name: level for name, level in levels.items() if level is not None}
    values = [value for curve in curves for _, value in curve] + list(marks.values())
    low, high = min(values), max(values)
    steps = max((curve[-1][0] for curve in curves if curve), default=1)

    def line(kind: str, points: list[tuple[float, float]]) -> str:
        places = [
            f"{LEFT + (RIGHT - LEFT) * step / steps:.0f},"
            f"{BOTTOM - (BOTTOM - TOP) * (value - low) / (high - low or 1):.0f}"
            for step, value in points
        ]
        return f'<path class="{kind}" d="M{" ".join(places)}"/>' if places else ""

    parts = [
        f'<text class="name" x="{LEFT}" y="15">{row.label}</text>',
        f'<path class="axes" d="M{LEFT},{TOP}V{BOTTOM}H{RIGHT}"/>',
        f'<text class="end" x="{LEFT - 4}" y="{TOP + 4}">{high:.0f}</text>',
        f'<text class="end" x="{LEFT - 4}" y="{BOTTOM}">{low:.0f}</text>',
        f'<text class="end" x="{RIGHT}" y="{BOTTOM + 14}">{steps:,.0f} steps</text>',
    ]
    parts += [line(name, [(0, level), (steps, level)]) for name, level in marks.items()]
    for curve, score in zip(curves, row.scores()):
        parts.append(line("seed" if row.meets(score) else "missed", curve))
    return "".join(parts)


def picture(rows: list[Row]) -> str:
    width, height = WIDTH * min(COLUMNS, len(rows)), HEIGHT * -(-len(rows) // COLUMNS)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}"><style>{STYLE}</style>',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for number, row in enumerate(rows):
        place = f"{WIDTH * (number % COLUMNS)},{HEIGHT * (number // COLUMNS)}"
        lines.append(f'<g transform="translate({place})">{chart(row)}</g>')
    return "\n".join([*lines, "</svg>\n"])


def main() -> None:
    everything, page = read_rows(Path(sys.argv[1])), Path(sys.argv[2])
    text = page.read_text()
    for group in dict.fromkeys(row.group for row in everything):
        rows = [row for row in everything if row.group == group]
        if not all(row.trained() for row in rows):
            continue
        mark = f"<!-- scores: {group} -->\n"
        text, found = re.subn(rf"{mark}(\n\|.*)*\n*", f"{mark}\n{table(rows)}\n\n", text)
        if not found:
            sys.exit(f"error: {page} has no line {mark}")
        if group in DRAWN:
            (page.parent / f"images/{group}.svg").write_text(picture(rows))
        print(f"Wrote the scores of {group} into {page.name}.")
    page.write_text(text)


if __name__ == "__main__":
    main()
