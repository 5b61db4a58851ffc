"""Serialisation of drawing primitives as SVG."""

from html import escape

from causalsim.plots.shapes import Primitive, Text


def format_svg(items: list[Primitive], size: complex) -> str:
    width, height = round(size.real), round(size.imag)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
            ' font-family="Roboto, Arial, Helvetica, sans-serif">',
            f'<rect width="{width}" height="{height}" fill="white"/>',
            *map(format_element, items),
            "</svg>\n",
        ]
    )


def format_element(item: Primitive) -> str:
    if isinstance(item, Text):
        style = ' font-weight="bold"' * item.bold + ' text-anchor="middle"' * item.centred
        position = f'x="{item.position.real:.1f}" y="{item.position.imag + 0.35 * item.size:.1f}"'
        return f'<text {position} font-size="{item.size}" fill="{item.colour}"{style}>{escape(item.text)}</text>'
    paint = f'fill="{item.fill or "none"}"'
    if item.stroke:
        paint += f' stroke="{item.stroke}" stroke-width="{item.width}"'
    if item.dashes:
        paint += f' stroke-dasharray="{" ".join(map(str, item.dashes))}"'
    first, *rest = (f"{point.real:.1f},{point.imag:.1f}" for point in item.points)
    if item.kind in ("curve", "polygon"):
        return f'<path d="M{first} {"Q" if item.kind == "curve" else "L"}{" ".join(rest)}" {paint}/>'
    low, size = item.points[0], item.points[1] - item.points[0]
    corner = 'rx="4"' if item.kind == "box" else f'rx="{size.real / 2:.1f}" ry="{size.imag / 2:.1f}"'
    frame = f'x="{low.real:.1f}" y="{low.imag:.1f}" width="{size.real:.1f}" height="{size.imag:.1f}"'
    return f"<rect {frame} {corner} {paint}/>"
