"""Graphs and files that the format tests share."""

from itertools import combinations

import numpy as np

from causalsim.graphs.graph import Graph
from causalsim.graphs.notation import EDGE_KINDS

UNUSUAL_NAMES = [
    *["blood pressure", "Größe", 'say "hi"', "it's", "<b>", "a_b", "50%", "%1", "back\\slash", "end\\", "\\N", "&lt;"],
    *["=1+1", "'=1+1", "-x", "@x", "a,b", "a;b", "x->y", "-->", "# n", "dag {", "[x]", "graph", "node", "dag", "o"],
    *["from", "to", "0", "1", "1.5", "NA", "TRUE", "Graph Nodes:", "bb", '\\",x'],
]

DAGITTY = """dag {
bb="-3,-0.5,2,1.2"
"blood pressure" [outcome,pos="2.000,1.000"]
U [latent,pos="0.000,-1.500"]
X.1 [exposure,block="B1",noise="0.25"]
Z [adjusted,block="B1"]
U -> X.1 [beta="0.5"]
X.1 -> "blood pressure" [pos="1.0,1.0"]
Z <-> X.1
Z -> X.1 [beta="-2"]
}
"""
TETRAD = """Graph Nodes:
X1;X2;X3;(L1);X4

Graph Edges:
1. L1 --> X1 dd nl
2. X1 o-> X2
3. X3 <-- X2

Graph Attributes:
BIC: -12.5

Ambiguous triples (i.e. list of triples for which there is ambiguous data):
<X1, X2, X3>"""
EDGES = "from,to,weight\nâge,blood pressure,0.5\nZ,âge,-1.25\nW,,\n"
MATRIX = '"","A","B","C"\n"A",0,1,0\n"B",0,0,1\n"C",0,1,0\n'
# Each is sun --> heat <-- fire; heat --> melt.
THIRD_PARTY_FORMATS = {
    "dot": '/**/ digraph "G" {\n rank=LR; node [shape=box]\n {sun fire} -> heat:n\n melt -> heat [dir=back]\n}',
    "numbered dot": "digraph { 0 [label=sun]; 1 [label=<<b>fire</b>>]; 2 [label=heat]; 3 [label=melt]\n"
    "edge [dir=both, arrowtail=none]; 0 -> 2 -> 3; 1 -> 2; 0 -> 1 [style=invis] }",
    "gml": 'Creator "x"\ngraph [ directed 1 node [ id 0 label "sun" ] node [ id 1 label "fire" ]\n'
    'node [ id 2 label "heat" ] node [ id 3 label "melt" ] edge [ source 0 target 2 ]\n'
    "edge [ source 1 target 2 ] edge [ source 2 target 3 ] edge [ source 0 target 3 weight 0 ] ]",
    "graphml": '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph edgedefault="directed">'
    '<edge source="sun" target="heat"/><edge source="fire" target="heat"/><edge source="heat" target="melt"/>'
    "</graph></graphml>",
    "networkx": "# ice\nsun heat {}\nfire heat {'note': 'a b'}\nheat melt {}\nsun melt {'weight': np.float64(0.0)}\n",
    "networkx with commas": "sun,heat,{}\nfire,heat,{'a': 1, 'b': 2}\nheat,melt,{}",
    "lavaan": "m <- ' # it's ice\n heat ~ 1 + a*sun +\n  fire\n melt ~ b*heat + 0*sun; melt ~~ melt\n"
    " sun ~~ 0*fire\n"
    " ab := a*b\n'\nsem(m)",
    "dagify": 'library(ggdag)\ng <- dagify(\n melt ~ heat,\n heat ~ fire + sun,\n labels = c(sun = "a, (b")\n)',
    "bnlearn": 'g = model2network("[melt|heat][sun] [fire][heat|fire:sun]")',
    "old dagitty": "sun 1\nfire 1\nheat 1\nmelt 1\n\nsun heat\nfire heat\nheat melt",
    "zero weights": "sun heat\nfire heat\nheat melt\nmelt sun 0.0",
}


def generate_graph(seed, kinds=EDGE_KINDS, names=None):
    rng = np.random.default_rng(seed)
    nodes = [str(name) for name in rng.permutation(names or [f"V{index}" for index in range(9)])[: rng.integers(1, 7)]]
    edges = [(a, b, kinds[rng.integers(len(kinds))]) for a, b in combinations(nodes, 2) if rng.random() < 0.4]
    return Graph(edges, nodes)
