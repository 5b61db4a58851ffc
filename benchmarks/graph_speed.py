"""`to_mag` against causalspyne's conversion, and `to_pag`, with a tenth of the nodes hidden, all confounders."""

from collections.abc import Iterator

from causalspyne.dag2ancestral import DAG2Ancestral

import causalsim as cs
from benchmarks.timing import measure_seconds, print_table


def measure_conversion(blocks: int, size: int, macro_density: float, micro_density: float) -> list[object]:
    model = cs.block_model(blocks, size, macro_density=macro_density, micro_density=micro_density, links=2, seed=100)
    dag, matrix = model.dag, model.weights.to_numpy()
    hidden = model.confounders[::2][: len(dag.nodes) // 10]

    def copy_dag() -> cs.Graph:
        """A copy with nothing cached."""
        return cs.Graph.build_unchecked(dag.edges, dag.nodes, dag.type)

    mag, pag = (
        measure_seconds(lambda: cs.to_mag(copy_dag(), hidden)),
        measure_seconds(lambda: cs.to_pag(copy_dag(), hidden)),
    )
    peer = (
        measure_seconds(lambda: DAG2Ancestral(matrix).run([dag.index[name] for name in hidden])) if blocks == 10 else 0
    )
    edges = len(cs.to_mag(dag, hidden).edges)
    return [len(dag.nodes), len(dag.edges), edges, 1000 * mag, peer / mag or "", 1000 * pag]


def measure_conversions() -> Iterator[list[object]]:
    for settings in [
        (10, 10, 0.3, 0.3),
        (10, 10, 0.5, 0.5),
        (50, 20, 0.1, 0.15),
        (100, 10, 0.1, 0.5),
        (50, 20, 0.5, 0.3),
    ]:
        yield measure_conversion(*settings)


if __name__ == "__main__":
    print_table(
        ["Nodes", "DAG edges", "MAG edges", "to_mag (ms)", "causalspyne / to_mag", "to_pag (ms)"], measure_conversions()
    )
