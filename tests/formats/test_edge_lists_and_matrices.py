import csv

import numpy as np
import pandas as pd
import pytest

from causalsim.errors import CausalSimError
from causalsim.formats.graphs.files import CONVENTIONS, format_graph, parse_diagram
from causalsim.formats.graphs.matrices import from_matrix, to_matrix
from causalsim.graphs.graph import Graph
from causalsim.models.diagram import Diagram
from tests.formats.examples import MATRIX, UNUSUAL_NAMES

# Under each of the CONVENTIONS that hold no weights.
CELLS = {
    "-->": [(0, 1), (2, 3), (-1, 1), (1, 0), (1, 0)],
    "---": [(1, 1), (3, 3), (-1, -1), (1, 1), (1, 1)],
    "<->": [None, (2, 2), (1, 1), None, None],
    "o->": [None, (2, 1), (2, 1), None, None],
    "o-o": [None, (1, 1), (2, 2), None, None],
}


@pytest.mark.parametrize("kind", CELLS)
def test_matrix_cells(kind):
    graph = Graph([("a", "b", kind)])
    for convention, cells in zip(CONVENTIONS[:5], CELLS[kind], strict=True):
        if cells is None:
            with pytest.raises(CausalSimError, match=f"not a {kind} b"):
                to_matrix(graph, convention)
        else:
            matrix = np.array([[0, cells[0]], [cells[1], 0]])
            assert to_matrix(graph, convention).to_numpy().tolist() == matrix.tolist()
            assert from_matrix(matrix, convention, ["a", "b"]) == graph == from_matrix(matrix.T, convention, ["b", "a"])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (MATRIX, "A B C"),
        ("A,B,C\n0,1,0\n0,0,1\n0,1,0", "A B C"),
        ("My graph\n\nA;B;C\n0;1,0;0\n;;\n0;0;1\n0;1;0", "A B C"),
        ('"A" "B" "C"\n"A" 0 1 0\n"B" 0 0 1\n"C" 0 1 0', "A B C"),
        (",A,B,C\nC,0,1,0\nA,0,1,0\nB,0,0,1", "A B C"),
        (",A,B,C\n1,FALSE,TRUE,FALSE\n2,FALSE,FALSE,TRUE\n3,FALSE,TRUE,FALSE", "A B C"),
        ("A,0,1,0\nB,0,0,1\nC,0,1,0", "A B C"),
        ("source,target,C\n0,1,0\n0,0,1\n0,1,0", "source target C"),
        ("0.0e+00 1.0e+00 0\n0 0 1\n0 1 0", "X1 X2 X3"),
    ],
)
def test_matrix_layouts(text, names):
    assert parse_diagram(text, convention="benchpress").graph == Graph.parse("{} --> {} --- {}".format(*names.split()))
    with pytest.raises(CausalSimError, match=r"looks like a matrix.*pcalg-cpdag.*gcastle"):
        parse_diagram(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,B\n0,2\n3,0", "cells for A and B are 2 and 3"),
        ("A,B\n1,0\n0,0", "diagonal.* A"),
        ("A,A\n0,1\n0,0", "more than one column named 'A'"),
        (",A,B\nA,0,1\nC,0,0", "no row named 'B'"),
        ("A,B,C\n0,1,0\n0,0,1", "2 rows and 3 columns"),
        ("A,B,C\n0,1,0\n0,0\n0,0,0", "Line 3"),
        ("A,B,C\n0,NA,0\n0,0,1\n0,0,0", "Line 2.*'NA'"),
    ],
)
def test_bad_matrix_files(text, message):
    with pytest.raises(CausalSimError, match=message):
        parse_diagram(text, convention="benchpress")


@pytest.mark.parametrize("matrix", [None, "text", [1, 0], [[0, 1], [0]], [[0, np.nan], [0, 0]], np.zeros((2, 3))])
def test_bad_arrays(matrix):
    with pytest.raises(CausalSimError):
        from_matrix(matrix, "benchpress")


def test_frames_are_read_by_label():
    graph = Graph.parse("A --> B o-> C")
    assert from_matrix(to_matrix(graph, "pcalg-pag").iloc[::-1], "pcalg-pag") == graph
    assert str(from_matrix(pd.DataFrame([[0, 1], [0, 0]]), "gcastle")) == "X1 --> X2"


@pytest.mark.parametrize(
    "text",
    [
        "A,B,0.5\nB,C,-2",
        "```csv\nfrom,to,weight\nA,B,0.5\nB,C,-2\n```",
        "A B 0,5\nB  C  -2",
        "A,\tB,\t0.5\nB,\tC,\t-2",
        "\ufeffSOURCE;Target;Weight\r\nA;B;0,5\r\n;;\r\nB;C;−2\r\n",
        "My edges\n\ncause\teffect\tstrength\nA\tB\t0,5\nB\tC\t-2",
        'sep=,\nto,from,weight,note\nB,A,"0,5",sure\nC,B,-2,',
        '"","from","to","weight"\n"1","A","B",0.5\n"2","B","C",-2',
        "# note\n,from,to,kind,weight\n,B,A,<--,.5\n,B,C,Directed,-2e0",
    ],
)
def test_edge_list_dialects(text):
    assert parse_diagram(text) == Diagram(Graph.parse("A --> B --> C"), weights={("A", "B"): 0.5, ("B", "C"): -2})


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("A,B,o->\nB,C,<->\nD", "A o-> B <-> C; D"),
        ("A B -->\nB C --", "A --> B --- C"),
        ("A; -->; B", "A --> B"),
        ("1 2\n2 3", "1 --> 2 --> 3"),
        ("x[1],Age [years]", '"x[1]" --> "Age [years]"'),
        ("from;to\nx[1];y[2]\ny[2];z[3]", '"x[1]" --> "y[2]" --> "z[3]"'),
        ("source --> target", "source --> target"),
        ("A; B; C", "A; B; C"),
        ("A;B", "A --> B"),
        ("from,to\nA,0", "A --> 0"),
        ("from,to,weight\n0,1,0.5\n1,2,1\n0,2,2", "0 --> 1 --> 2; 0 --> 2"),
        (",from,to,weight\n0,1,2,0.5\n1,2,3,1\n2,1,3,2", "1 --> 2 --> 3; 1 --> 3"),
    ],
)
def test_edge_lists_are_distinguished_from_code(text, printed):
    assert parse_diagram(text).graph == Graph.parse(printed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A;B;1,234", "Line 1: 1,234 may be 1.234 or 1234"),
        ("from,to,weight\nA,B,0,5", "Line 2: expected at most 3 cells"),
        ("A,B\nB,C,strong", "Line 2: .*'strong'"),
        ("A,B\nB,C\nC;D", "Line 3: .*separator"),
        ("My edges\nA,B", "Line 1: .*title"),
        ("A,B\nparent,child", "Line 1: .*title or an edge"),
        ("x,y\n1.5,2\n3,4\n5,6", "suggest data"),
        ('A,B\n"B,C', "Line 2: a quote"),
        ("A,,0.5", "both a cause and an effect"),
        ("My edges,\nA,B", "Line 1: .*title"),
        ("from,weight\nA,0.5", "lacks a column"),
        ("A B;\nB C;", "Line 1: .*one name or two"),
        ("é,B\ne\u0301,B", "Line 2: .*spelled both"),
        ("A; B", "edge or lone nodes"),
    ],
)
def test_ambiguous_edge_lists_are_rejected(text, message):
    with pytest.raises(CausalSimError, match=message):
        parse_diagram(text)


def test_weights_and_kinds_share_an_edge_list():
    diagram = Diagram(Graph.parse("A --> B; A <-> B; B --> C; D"), weights={("A", "B"): -1 / 3})
    assert parse_diagram(format_graph(diagram, "edges")) == diagram


@pytest.mark.parametrize("format", ["edges", "pcalg-cpdag", "benchpress"])
def test_no_cell_is_a_formula(format):
    graph = Graph([("=1+1", "-x", "---"), ("@x", "+y")], UNUSUAL_NAMES)
    cells = [cell for row in csv.reader(format_graph(graph, format).splitlines()) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
