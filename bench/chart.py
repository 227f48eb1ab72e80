"""Draws a report of run.py as an SVG: a panel of bars for each row, with each bar's range."""

from html import escape
from typing import Any

PANEL_WIDTH, PANEL_HEIGHT, BAR_LEFT, BAR_WIDTH, BAR_STEP = 420, 108, 84, 250, 18


def draw_panel(row: dict[str, Any]) -> list[str]:
    better = "more" if row["unit"].endswith("/s") else "less"
    shapes = [f'<text x="12" y="20"><tspan font-weight="bold">{escape(row["name"])}</tspan>'
              f' ({escape(row["unit"])}, {better} is better)</text>']
    scale = BAR_WIDTH / max(result["most"] for result in row["results"].values())
    for index, (name, result) in enumerate(row["results"].items()):
        top = 30 + index * BAR_STEP
        least, most = (BAR_LEFT + result[end] * scale for end in ("least", "most"))
        shapes += [
            f'<text x="{BAR_LEFT - 6}" y="{top + 11}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{BAR_LEFT}" y="{top}" width="{result["value"] * scale:.1f}" height="14"'
            f' fill="{"#d9622b" if name.startswith("rouse") else "#a9b4bf"}"/>',
            f'<path d="M{least:.1f} {top + 7}H{most:.1f}" stroke="#222"/>',
            f'<text x="{most + 6:.1f}" y="{top + 11}">{result["value"]:,.0f}</text>',
        ]
    return shapes


def draw(report: dict[str, Any]) -> str:
    height = (len(report["rows"]) + 1) // 2 * PANEL_HEIGHT
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * PANEL_WIDTH}" height="{height}"'
             ' font-family="sans-serif" font-size="11">',
             '<rect width="100%" height="100%" fill="white"/>']
    for index, row in enumerate(report["rows"]):
        left, top = index % 2 * PANEL_WIDTH, index // 2 * PANEL_HEIGHT
        lines += [f'<g transform="translate({left} {top})">', *draw_panel(row), "</g>"]
    return "\n".join([*lines, "</svg>", ""])
