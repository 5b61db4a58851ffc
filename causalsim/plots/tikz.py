"""Export of scenes, graphs, diagrams and models as TikZ."""

from pylatexenc.latexencode import UnicodeToLatexEncoder

from causalsim.plots.drawables import Drawable, as_scene
from causalsim.plots.scene import draw_scene
from causalsim.plots.shapes import Primitive, Shape, Text

# The width, in points, of a text column that the figure should fit.
WIDTH = 430

_LATEX = UnicodeToLatexEncoder(replacement_latex_protection="braces-all", unknown_char_warning=False)


def to_tikz(scene: Drawable) -> str:
    r"""Draw a figure as TikZ.

    Parameters
    ----------
    scene
        A `Graph`, `Diagram` or `Model`, or the result of `model_scene` or `macro_scene`.

    Returns
    -------
    str
        A `tikzpicture` to `\input`. It needs the packages tikz and, with option T1, fontenc.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.to_tikz(cs.Graph.parse("A --> B")).count(r"\node")
    2
    """
    items, size = draw_scene(as_scene(scene))
    unit = min(0.7, WIDTH / max(size.real, size.imag))
    item_colours = ((item.stroke, item.fill) if isinstance(item, Shape) else (item.colour,) for item in items)
    colours = sorted({colour[1:] for group in item_colours for colour in group if colour})
    return "\n".join(
        [
            r"% Needs \usepackage[T1]{fontenc} and \usepackage{tikz}.",
            rf"\begin{{tikzpicture}}[x={unit:.4f}pt, y=-{unit:.4f}pt, inner sep=0pt, font=\sffamily]",
            *(rf"\definecolor{{c{colour}}}{{HTML}}{{{colour.upper()}}}" for colour in colours),
            *(_format_command(item, unit) for item in items),
            "\\end{tikzpicture}\n",
        ]
    )


def escape_latex(text: str) -> str:
    """Escape `text` for LaTeX. The empty groups keep dashes, quotes and commas from forming ligatures."""
    return "".join(
        _LATEX.unicode_to_latex(character) + "{}" * (character in "-'`,") for character in " ".join(text.splitlines())
    )


def _format_command(item: Primitive, unit: float) -> str:
    if isinstance(item, Text):
        style = f"text=c{item.colour[1:]}, scale={item.size * unit / 10:.3f}" + ", anchor=west" * (not item.centred)
        weight = r"\bfseries " * item.bold
        return rf"\node[{style}] at {_format_point(item.position)} {{{weight}{escape_latex(item.text)}}};"
    paint = [f"fill=c{item.fill[1:]}"] if item.fill else []
    if item.stroke:
        paint += [f"draw=c{item.stroke[1:]}", f"line width={item.width * unit:.2f}pt"]
    if item.dashes:
        paint.append("dash pattern=on {:.2f}pt off {:.2f}pt".format(*(unit * length for length in item.dashes)))
    a, b, *rest = item.points
    if item.kind == "box":
        paint.append(f"rounded corners={4 * unit:.2f}pt")
        path = f"{_format_point(a)} rectangle {_format_point(b)}"
    elif item.kind == "ellipse":
        path = (
            f"{_format_point((a + b) / 2)} ellipse [x radius={(b - a).real / 2:.1f}, y radius={(b - a).imag / 2:.1f}]"
        )
    elif item.kind == "polygon":
        path = " -- ".join([*map(_format_point, item.points), "cycle"])
    else:
        end = rest[0]
        path = "{} .. controls {} and {} .. {}".format(
            *map(_format_point, (a, (a + 2 * b) / 3, (end + 2 * b) / 3, end))
        )
    return rf"\path[{', '.join(paint)}] {path};"


def _format_point(point: complex) -> str:
    return f"({point.real:.1f},{point.imag:.1f})"
