"""Draws speed-ups as an SVG chart of bars on a logarithmic axis."""

import math
from html import escape

COLOURS = ["#1f6fb2", "#a9b0b8"]
WIDTH, LEFT, RIGHT, TOP = 760, 150, 50, 76
BAR, GAP = 10, 8


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{max(width, 1):.1f}" height="{BAR - 1}" fill="{colour}"/>'


def draw(title: str, series: list[str], rows: dict[str, list[float]]) -> str:
    """Each row has a ratio for each series. Bars start at 1, so a loss points left."""
    powers = [math.log2(ratio) for ratios in rows.values() for ratio in ratios]
    low, high = min(0, math.floor(min(powers))), max(1, math.ceil(max(powers)))
    pitch = BAR * len(series) + GAP
    bottom = TOP + pitch * len(rows)

    def x_of(power: float) -> float:
        return LEFT + (power - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = [f'<rect width="{WIDTH}" height="{bottom + 10}" fill="white"/>']
    parts.append(text(10, 20, title, 'font-size="14" font-weight="bold"'))
    for i, name in enumerate(series):
        parts += [bar(LEFT + 120 * i, 33, BAR, COLOURS[i]), text(LEFT + 120 * i + 15, 42, name)]
    for power in range(low, high + 1):
        colour = "#333" if power == 0 else "#e2e2e2"
        parts.append(f'<path d="M{x_of(power):.1f} {TOP - 6}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x_of(power), TOP - 11, f"{2.0**power:g}", 'text-anchor="middle"'))
    for row, (name, ratios) in enumerate(rows.items()):
        top = TOP + pitch * row
        parts.append(text(LEFT - 8, top + BAR * len(series) / 2 + 4, name, 'text-anchor="end"'))
        for i, ratio in enumerate(ratios):
            start, end = sorted([x_of(0), x_of(math.log2(ratio))])
            parts.append(bar(start, top + BAR * i, end - start, COLOURS[i]))
            parts.append(text(end + 4, top + BAR * i + 8, f"{ratio:.2f}", 'font-size="9"'))
    size = f'viewBox="0 0 {WIDTH} {bottom + 10}" width="{WIDTH}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, *parts, "</svg>\n"])
