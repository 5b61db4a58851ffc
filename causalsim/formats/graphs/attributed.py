"""Readers for attributed nodes and edges, as the parsers of DOT, GML, GraphML and networkx edge lists return them."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any
lazy from xml.etree import ElementTree

lazy import networkx as nx

from causalsim import limits
from causalsim.errors import CausalSimError, LineError, build_line_error, find_duplicates, format_list
from causalsim.formats.graphs.builder import ARROWS, GraphBuilder
from causalsim.formats.numbers import parse_number
from causalsim.graphs.types import ALLOWED_KINDS
from causalsim.models.diagram import Diagram

type Attributes = dict[str, Any]
type AttributedEdge = tuple[Any, Any, Attributes]

GML = re.compile(r"^[ \t]*+graph\s*+\[\s*+(?!bb\b)\w++\s*+[^\s=,\]]", re.MULTILINE)
GRAPHML = re.compile(r"\s*+<.{0,2000}?(?<=<)graphml\b", re.DOTALL)
# Two names and a Python dict.
_ROW = r"[ \t]*+[^\s,;{}][^\n{}]*?([ \t,;])\{(?:['\"].*)?\}[ \t]*+$"
EDGE_LIST = re.compile(rf"(?:\s*+\#.*+)*+\s*+(?![^\n{{]*?(?:->|<-|--))(?!(?i:p?dag|[mp]ag)\s*+\{{){_ROW}", re.M)
# The attributes that affect a diagram. Defaults of any others are not copied to each node and edge.
ATTRIBUTE_NAMES = frozenset(
    {"name", "label", "observed", "latent", "hidden", "style", "peripheries", "comment"}
    | {"kind", "weight", "dir", "arrowhead", "arrowtail"}
)
_YED_MARKS = {"none": "-", "transparent_circle": "o"}
_NUMBERED_NODE = re.compile(r"(?:n|node)?\d+", re.IGNORECASE)


def parse_gml(text: str) -> Diagram:
    return _read_with_networkx("GML", text, r"\bnode\s*+\[", lambda: nx.parse_gml(text, label=None))


def parse_graphml(text: str) -> Diagram:
    if "<!DOCTYPE" in text:  # it can declare XML entities that expand to gigabytes or include another file
        raise CausalSimError("GraphML with a DOCTYPE is not read. Delete that declaration.")
    if len(re.findall(r"<graph[\s>]", text)) > 1:
        raise CausalSimError("The file holds several graphs, or nested ones; keep only one.")
    if not re.search(r"<graph\s[^<>]*?edgedefault", text):
        raise CausalSimError('GraphML must say whether edges are directed, as in <graph edgedefault="directed">.')
    return _read_with_networkx("GraphML", text, r"<node\b", lambda: _load_graphml(text.strip()))


def _load_graphml(text: str) -> Any:
    """Return the networkx graph of `text`, with the keys' defaults applied, which networkx only lists."""
    graph = nx.parse_graphml(_convert_yed_arrows(text) if ":Arrows" in text else text)
    for domain, items in ("node", graph.nodes), ("edge", graph.edges):
        defaults = {key: value for key, value in graph.graph[f"{domain}_default"].items() if key in ATTRIBUTE_NAMES}
        for *_, data in items(data=True):
            data.update(defaults | data)
    return graph


def _convert_yed_arrows(text: str) -> str:
    """Give each edge the `kind` that its arrowheads show. In yEd, `source` is only where the user began to draw."""
    root = ElementTree.fromstring(text)
    namespace, key = root.tag.removesuffix("graphml"), "causalsim.kind"
    ElementTree.SubElement(root, f"{namespace}key", {"id": key, "attr.name": "kind", "attr.type": "string"})
    for edge in root.findall("{*}graph/{*}edge"):
        if (arrows := edge.find("{*}data/*/{*}Arrows")) is not None:
            tail, head = (_YED_MARKS.get(arrows.get(end, "none")) for end in ("source", "target"))
            ElementTree.SubElement(edge, f"{namespace}data", key=key).text = f"{tail or '<'}-{head or '>'}"
    return ElementTree.tostring(root, encoding="unicode")


def parse_edge_list(text: str) -> Diagram:
    separator = EDGE_LIST.match(text)[1]  # type: ignore[index]
    name = r"[^\s{}]++" if separator == " " else rf"[^{separator}{{}}]++"
    row = re.compile(rf"({name})[ {separator}]++({name})[ {separator}]++(\{{.*\}})")

    def iter_rows() -> Iterable[str]:
        for line_number, line in enumerate(map(str.strip, text.split("\n")), 1):
            if cells := row.fullmatch(line):
                # NumPy's numbers print in a form that networkx cannot read back.
                data = re.sub(r"np\.\w++\(([^()]*+)\)", r"\1", cells[3])
                yield "\0".join([cells[1].strip(), cells[2].strip(), data])
            elif line and not line.startswith("#"):
                raise build_line_error(
                    line_number, f"expected two names and {{...}}, as networkx writes them, not {line[:40]!r}."
                )

    return _read_with_networkx(
        "networkx's edge list", text, r"\A", lambda: nx.parse_edgelist(iter_rows(), None, "\0", nx.MultiDiGraph)
    )


def _read_with_networkx(format: str, text: str, node_pattern: str, read: Callable[[], Any]) -> Diagram:
    limits.check_size(f"characters of {format}", len(text), limits.MARKUP_CHARACTERS)
    limits.check_size("nodes", len(re.findall(node_pattern, text)), limits.NODES)
    try:
        graph = read()
    except CausalSimError:
        raise
    except Exception as error:  # damaged files raise errors of every class
        raise CausalSimError(f"Cannot read this as {format}: {str(error)[:200]}") from None
    default_attributes = {"kind": "-->" if graph.is_directed() else "---"}
    return build_diagram(
        dict(graph.nodes(data=True)), [(a, b, default_attributes | data) for a, b, data in graph.edges(data=True)]
    )


def build_diagram(
    nodes: Mapping[Any, Attributes],
    edges: Iterable[AttributedEdge],
    *,
    blocks: Mapping[str, list[str]] = frozendict(),
    type: Any = None,
) -> Diagram:
    """Build a diagram from `nodes` and `edges`, each edge with a `kind` attribute. Numbered nodes take their labels."""
    names = {key: str(key) for key in nodes}
    if all(map(_NUMBERED_NODE.fullmatch, names.values())):
        labels = {key: data.get("name", data.get("label", "")) for key, data in nodes.items()}
        names |= {
            key: " ".join(str(label).splitlines()) for key, label in labels.items() if label not in (None, "", "\\N")
        }
    if duplicates := [repr(name[:60]) for name in find_duplicates(names.values())]:
        raise CausalSimError(f"More than one node is called {format_list(duplicates)}.")
    builder = GraphBuilder()
    try:
        for name in names.values():
            builder.add_node(0, name)
        for a, b, data in edges:
            kind, weight = ARROWS.get(str(data["kind"])), parse_number(str(data.get("weight")))
            if not kind or (weight is None and "weight" in data):
                description = f"weight {data['weight']!r:.30}" if kind else f"kind {data['kind']!r:.30}"
                raise CausalSimError(f"The edge between {names[a]} and {names[b]} cannot have the {description}.")
            if weight != 0:
                builder.add_edge(0, names[a], names[b], kind, weight if kind in ("-->", "<--") else None)
        graph = builder.build_graph(type if type in ALLOWED_KINDS else None)
    except LineError as error:  # these parsers report no line numbers
        raise CausalSimError(error.problem) from None
    return Diagram(
        graph,
        hidden=[names[key] for key, data in nodes.items() if _is_hidden(data)],
        selected=[names[key] for key, data in nodes.items() if data.get("peripheries") == "2"],
        blocks={block: [names[key] for key in keys] for block, keys in blocks.items() if keys},
        weights=builder.weights,
    )


def _is_hidden(node: Attributes) -> bool:
    values = {key: str(node.get(key)).lower() for key in ("observed", "latent", "hidden", "style")}
    is_flagged = bool({values["latent"], values["hidden"]} & {"yes", "true", "1"})
    return is_flagged or values["observed"] in ("no", "false", "0") or "dashed" in values["style"]
