"""Drawing primitives, which the SVG and TikZ writers serialise."""

from functools import lru_cache
from typing import Literal, NamedTuple

WHITE = "#ffffff"


class Style(NamedTuple):
    """The style of an edge. No two styles that appear together differ by colour alone."""

    legend: str
    colour: str
    width: float
    dashes: tuple[int, ...] = ()
    opacity: float = 1
    # Whether the mark at the source, and at the target, is drawn hollow on a dotted end of the line.
    weak_marks: tuple[bool, bool] = (False, False)


class Shape(NamedTuple):
    """`points` are two corners of a box or ellipse, a polygon's corners, or a curve's start, control point and end."""

    kind: Literal["box", "ellipse", "polygon", "curve"]
    points: tuple[complex, ...]
    stroke: str | None = None
    fill: str | None = None
    width: float = 2
    dashes: tuple[int, ...] = ()


class Text(NamedTuple):
    """`position` is at mid-height, and at the left end unless `centred`."""

    text: str
    position: complex
    size: int
    colour: str
    bold: bool = False
    centred: bool = False


type Primitive = Shape | Text


def split_curve(start: complex, control: complex, end: complex, s: float, t: float) -> tuple[complex, complex, complex]:
    """The part of a quadratic curve between parameters s and t, by its blossom."""

    def evaluate_blossom(u: float, v: float) -> complex:
        return complex((1 - u) * (1 - v) * start + (u + v - 2 * u * v) * control + u * v * end)

    return evaluate_blossom(s, s), evaluate_blossom(s, t), evaluate_blossom(t, t)


def build_edge_shapes(start: complex, control: complex, end: complex, kind: str, style: Style) -> list[Shape]:
    """Return the curves of an edge, then the marks of `kind`. `assets/graph_edges.js` has the same geometry."""
    colour, chord, ends, marks = tint_colour(style.colour, style.opacity), abs(end - start), [], []
    # On a short edge the marks shrink, or two arrowheads would meet in a diamond.
    max_length = chord * (0.6 if "-" in (kind[0], kind[-1]) else 0.33)
    for tip, mark, is_weak in zip((start, end), (kind[0], kind[-1]), style.weak_marks, strict=True):
        direction = (control - tip) / (abs(control - tip) or 1)
        length = 0 if mark == "-" else min(max_length, 11 if mark == "o" else 11 + style.width)
        ends.append(tip + direction * length * 0.9)
        if mark == "o":
            centre, half = tip + direction * length / 2, 0.45 * length * (1 + 1j)
            marks.append(Shape("ellipse", (centre - half, centre + half), colour, WHITE, 0.8 if is_weak else 2))
        elif length:
            half_width = 1j * max(0.38 * length, style.width)
            corners = (tip, tip + direction * (length + half_width), tip + direction * (length - half_width))
            marks.append(
                Shape("polygon", corners, colour, WHITE, 0.8) if is_weak else Shape("polygon", corners, fill=colour)
            )
    first, last = (is_weak * min(0.4, 20 / (abs(ends[1] - ends[0]) or 1)) for is_weak in style.weak_marks)
    parts = [(first, 1 - last, style.width, style.dashes), (0, first, 1.2, (2, 3)), (1 - last, 1, 1.2, (2, 3))]
    curves = [
        Shape("curve", split_curve(ends[0], control, ends[1], s, t), colour, None, width, dashes)
        for s, t, width, dashes in parts
        if s < t
    ]
    return [*curves, *marks]


@lru_cache(maxsize=256)
def tint_colour(colour: str, share: float) -> str:
    return "#" + "".join(f"{round(255 - share * (255 - channel)):02x}" for channel in bytes.fromhex(colour[1:]))
