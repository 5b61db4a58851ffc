"""Writer for Graphviz's DOT language."""

from causalsim.formats.graphs.dagitty import quote_name
from causalsim.models.diagram import Diagram

_EDGE_ATTRIBUTES = {
    "-->": "",
    "<->": " [dir=both]",
    "---": " [dir=none]",
    "o->": " [dir=both, arrowtail=odot]",
    "o-o": " [dir=both, arrowtail=odot, arrowhead=odot]",
    "--o": " [arrowhead=odot]",
}


def format_dot(diagram: Diagram) -> str:
    graph = diagram.graph
    styles = dict.fromkeys(diagram.hidden, ", style=dashed") | dict.fromkeys(diagram.selected, ", peripheries=2")
    lines = [f"{quote_name(name)} [{_format_label(name)}{styles.get(name, '')}]" for name in graph.nodes]
    for index, (block, names) in enumerate(diagram.blocks.items()):
        members = [quote_name(name) for name in names if name in graph.index]
        lines.append(f"subgraph cluster_{index} {{ {'; '.join([_format_label(block), *members])} }}")
    lines += [f"{quote_name(a)} -> {quote_name(b)}{_EDGE_ATTRIBUTES[kind]}" for a, b, kind in graph.edges]
    if not graph.is_type_implied:
        lines.insert(0, f'comment="{graph.type}"')
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _format_label(text: str) -> str:
    # Graphviz expands entities such as &lt; even in plain labels.
    return f"label={quote_name(text.replace('&', '&amp;'))}"
