"""Changing a scenario's graph by hand. Each edit returns a new scenario with an explicit graph, or raises.

>>> from causalsim import Graph, Scenario
>>> scenario = add_edge(from_diagram(Graph.parse("X --> Y; Z")), "Y", "Z", weight=0.5)
>>> add_edge(scenario, "Z", "X")
Traceback (most recent call last):
causalsim.graphs.graph.CycleError: The edges X --> Y --> Z --> X form a cycle.
"""

from causalsim.editing.edges import add_edge as add_edge
from causalsim.editing.edges import delete_edge as delete_edge
from causalsim.editing.nodes import add_node as add_node
from causalsim.editing.nodes import delete_node as delete_node
from causalsim.editing.nodes import move_node as move_node
from causalsim.editing.nodes import rename_node as rename_node
from causalsim.editing.nodes import set_binary as set_binary
from causalsim.editing.nodes import set_block as set_block
from causalsim.editing.nodes import set_noise as set_noise
from causalsim.editing.nodes import tidy as tidy
from causalsim.editing.selection import select_on as select_on
from causalsim.editing.selection import toggle_selection as toggle_selection
from causalsim.editing.settings import change as change
from causalsim.editing.text import from_text as from_text
from causalsim.editing.text import to_text as to_text
from causalsim.scenarios.diagram_conversion import decisions as decisions
from causalsim.scenarios.diagram_conversion import from_diagram as from_diagram
from causalsim.scenarios.diagram_conversion import layout as layout
from causalsim.scenarios.diagram_conversion import to_diagram as to_diagram
