"""Serialization of a scenario: the encoding of a link, and the JSON form of an explicit model."""

import base64
import zlib
from typing import Annotated, Any
from urllib.parse import parse_qs, urlsplit

from pydantic import Field

from causalsim import limits
from causalsim.errors import CausalSimError
from causalsim.graphs.graph import Graph
from causalsim.models.diagram import Diagram
from causalsim.scenarios.schema import FrozenSchema, TupleOf

LINK_PARAMETER = "s"

Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
Zoom = Annotated[float, Field(gt=0, le=1e9)]


def encode_link(text: str) -> str:
    link = base64.urlsafe_b64encode(zlib.compress(text.encode())).decode().rstrip("=")
    limits.check_size("characters for a link", len(link), limits.LINK_CHARACTERS)
    return link


def decode_link(link: str) -> bytes:
    """Return the JSON in `link`, which is a dashboard URL or the result of `encode_link`."""
    limits.check_size("characters in the link", len(link), limits.LINK_CHARACTERS + 2000)
    decompressor = zlib.decompressobj()
    try:
        token = parse_qs(urlsplit(link).query).get(LINK_PARAMETER, [link])[0].strip()
        # Both Base64 alphabets are accepted, with or without padding.
        payload = base64.b64decode(token.replace("-", "+").replace("_", "/") + "==")
        text = decompressor.decompress(payload, limits.SCENARIO_BYTES)
    except ValueError, zlib.error:
        text = b""
    if not decompressor.eof:
        raise CausalSimError("The link is damaged or cut short. Ask for the whole link.")
    return text


class _NodeSchema(FrozenSchema):
    name: str
    noise_variance: float = 1.0
    block: str | None = None
    position: tuple[Coordinate, Coordinate] | None = None


class _GraphSchema(FrozenSchema):
    nodes: Annotated[TupleOf[_NodeSchema], Field(min_length=1)]
    edges: TupleOf[tuple[str, str, float]] = ()
    zoom: tuple[Zoom, Zoom] = (1.0, 1.0)


def load_diagram(stored: object) -> Diagram:
    """Return a scenario's graph from `stored`: a fully parameterized `Diagram`, or the result of `dump_diagram`."""
    if isinstance(stored, Diagram):
        counts = len(stored.weights), len(stored.noise_variance)
        if stored.roles.nodes or stored.binary or counts != (len(stored.graph.edges), len(stored.graph.nodes)):
            raise CausalSimError(
                "This diagram has roles or binary nodes, or lacks weights. editing.from_diagram makes it a scenario."
            )
        return stored
    if not isinstance(stored, dict) or not all(isinstance(key, str) for key in stored):
        raise CausalSimError("A scenario's graph holds nodes and edges. editing.from_diagram makes one from a Graph.")
    if isinstance(stored.get("nodes"), list):
        limits.check_size("nodes", len(stored["nodes"]), limits.NODES)
    graph, blocks = _GraphSchema(**stored), dict[str, list[str]]()
    noise = {node.name: node.noise_variance for node in graph.nodes}
    weights = {(cause, effect): weight for cause, effect, weight in graph.edges}
    if len(noise) < len(graph.nodes) or len(weights) < len(graph.edges):
        raise CausalSimError("The scenario's graph lists a node or an edge twice.")
    for node in graph.nodes:
        if node.block is not None:
            blocks.setdefault(node.block, []).append(node.name)
    positions = {node.name: node.position for node in graph.nodes if node.position}
    return Diagram(
        Graph(weights, noise),
        positions=positions,
        blocks=blocks,
        weights=weights,
        noise_variance=noise,
        zoom=graph.zoom,
    )


def dump_diagram(diagram: Diagram) -> dict[str, Any]:
    block_of = {name: block for block, names in diagram.blocks.items() for name in names}
    nodes = [
        {"name": name, "noise_variance": diagram.noise_variance[name]}
        | ({"block": block_of[name]} if name in block_of else {})
        | ({"position": list(diagram.positions[name])} if name in diagram.positions else {})
        for name in diagram.graph.nodes
    ]
    edges = [[*edge, weight] for edge, weight in diagram.weights.items()]
    return {"nodes": nodes, "edges": edges} | ({"zoom": list(diagram.zoom)} if diagram.zoom != (1, 1) else {})
