"""A line chart as SVG, since a plotting library would be far larger than this package."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape

Points = Sequence[tuple[float, float]]

_WIDTH, _HEIGHT = 800, 380
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 540, 36, 345
# Okabe and Ito's palette, which colour-blind readers can tell apart. Dashes extend it.
_COLOURS = ("#000000", "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7")
_DASHES = ("none", "7 3", "2 3")


def _scale(values: Sequence[float], start: float, end: float) -> Callable[[float], float]:
    low, span = math.log(min(values)), math.log(max(values) / min(values)) or 1.0
    return lambda value: round(start + (math.log(value) - low) / span * (end - start), 1)


def _text(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="#222">{escape(text)}</text>'


def _line(points: Points, colour: str, dashes: str = "none", width: int = 1) -> str:
    joined = " ".join(f"{x},{y}" for x, y in points)
    style = f'stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"'
    return f'<polyline points="{joined}" fill="none" {style}/>'


def log_log(
    title: str,
    lines: Mapping[str, Points],
    x_label: Callable[[float], str],
    y_label: Callable[[float], str],
) -> str:
    xs = sorted({x for points in lines.values() for x, _ in points})
    powers = [math.log10(y) for points in lines.values() for _, y in points]
    ys = [10.0**power for power in range(math.floor(min(powers)), math.ceil(max(powers)) + 1)]
    across, up = _scale(xs, _LEFT, _RIGHT), _scale(ys, _BOTTOM, _TOP)
    parts = ['<rect width="100%" height="100%" fill="#fff"/>', _text(_LEFT, 20, "start", title)]
    for y in ys:
        parts.append(_line([(_LEFT, up(y)), (_RIGHT, up(y))], "#ddd"))
        parts.append(_text(_LEFT - 8, up(y) + 4, "end", y_label(y)))
    parts += [_text(across(x), _BOTTOM + 20, "middle", x_label(x)) for x in xs]
    for number, (name, points) in enumerate(lines.items()):
        lap, colour = divmod(number, len(_COLOURS))
        style, row = (_COLOURS[colour], _DASHES[lap % len(_DASHES)], 2), _TOP + 20 * number
        parts.append(_line([(across(x), up(y)) for x, y in points], *style))
        parts.append(_line([(_RIGHT + 20, row), (_RIGHT + 46, row)], *style))
        parts.append(_text(_RIGHT + 52, row + 4, "start", name))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{escape(title)}" style="max-width:{_WIDTH}px;font:12px sans-serif">'
        f"{''.join(parts)}</svg>"
    )
