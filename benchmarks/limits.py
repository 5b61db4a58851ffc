"""Time and memory at each limit and just over it, in a process capped at 8 GB of address space and 120 seconds."""

import base64
import io
import multiprocessing
import resource
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from types import FunctionType

import numpy as np

import causalsim as cs
from benchmarks.timing import print_table
from causalsim import editing, limits
from tests.formats import oversized

type Operation = Callable[[], object]


def prepare_nodes(over_limit: bool) -> Operation:
    def run_operation() -> None:
        model = cs.block_model(limits.NODES // 20 + over_limit, 20, macro_density=0.02, micro_density=0.15)
        model = model.hide(model.confounders[::10])
        cs.to_pag(model.dag, model.hidden), model.covariance(), model.implicit(), model.sample(1000)

    return run_operation


def prepare_edges(over_limit: bool) -> Operation:
    return partial(cs.block_model, 1, 1414 + over_limit, micro_density=1)


def prepare_sample(over_limit: bool) -> Operation:
    return partial(cs.block_model(5).sample, limits.SAMPLE_CELLS // 20 + over_limit, error_variance=0.25)


def prepare_columns(over_limit: bool) -> Operation:
    return partial(cs.pc, np.random.default_rng(0).normal(size=(6000, limits.NODES + over_limit)), alpha=1e-4)


def prepare_exact_search(over_limit: bool) -> Operation:
    return partial(cs.anchored_sp, cs.indegree_model(limits.EXACT_SEARCH_VARIABLES + over_limit).sample(2000))


def prepare_likelihood_search(over_limit: bool) -> Operation:
    return partial(
        cs.frugal_search, cs.indegree_model(limits.LIKELIHOOD_VARIABLES + over_limit).sample(2000, error_variance=0.25)
    )


def prepare_grid(over_limit: bool) -> Operation:
    return partial(cs.frugal_pc, cs.Scenario().sample(), grid=limits.GRID + over_limit)


def prepare_ensemble(over_limit: bool) -> Operation:
    return lambda: cs.explicit_ensemble(50, draws=limits.ENSEMBLE_CELLS // 2500 + over_limit).partial


def prepare_table_file(over_limit: bool) -> Operation:
    rows = cs.block_model(2, 5).sample(1000).to_csv(index=False, header=False).encode()
    return partial(cs.read_table, io.BytesIO(rows * (limits.TABLE_BYTES // len(rows) + over_limit)))


def prepare_graph_file(over_limit: bool) -> Operation:
    line = b"cause_number_%04d -> effect_number_%04d        \n"
    count = limits.GRAPH_FILE_BYTES // 50 - 1 + 10**5 * over_limit
    return partial(
        cs.read_graph, io.BytesIO(b"dag {\n" + b"".join(line % divmod(index, 1000) for index in range(count)) + b"}")
    )


def prepare_graph_text(start: str, template: str, end: str, limit: int, over_limit: bool) -> Operation:
    """Parse as many edges as fit in `limit` characters. `template` formats one edge from two integers."""
    count = (limit - len(start + end)) // len(template % (0, 0)) + over_limit
    return partial(cs.parse_diagram, start + "".join(template % divmod(index, 1000) for index in range(count)) + end)


def prepare_gml(over_limit: bool) -> Operation:
    start = "graph [ directed 1\n" + "".join(f"node [ id {index} ]\n" for index in range(1000, 3000))
    return prepare_graph_text(start, "edge [ source 1%03d target 2%03d ]\n", "]", limits.MARKUP_CHARACTERS, over_limit)


def prepare_graphml(over_limit: bool) -> Operation:
    start = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph edgedefault="directed">'
    edge = '<edge source="a%03d" target="b%03d"/>\n'
    return prepare_graph_text(start, edge, "</graph></graphml>", limits.MARKUP_CHARACTERS, over_limit)


def prepare_networkx_edge_list(over_limit: bool) -> Operation:
    return prepare_graph_text("", "a%03d b%03d {}\n", "", limits.MARKUP_CHARACTERS, over_limit)


def prepare_formulas(over_limit: bool) -> Operation:
    # Shorter lines would, with lavaan's default covariances, pass the limit on edges first.
    return prepare_graph_text("", "a%03d ~ bb%03d\n", "", limits.MARKUP_CHARACTERS, over_limit)


def prepare_scenario_file(over_limit: bool) -> Operation:
    text = cs.Scenario(blocks=250, block_size=20, macro_density=0.02).to_json()
    return partial(cs.Scenario.from_json, text.ljust(limits.SCENARIO_BYTES + over_limit))


def prepare_link(over_limit: bool) -> Operation:
    scenario = editing.add_node(cs.Scenario(blocks=24, block_size=20, micro_density=0.7 if over_limit else 0.55))
    return lambda: cs.Scenario.from_link(scenario.to_link()).model()


def prepare_long_link() -> Operation:
    text = b'{"version":1,"hidden":[' + b"0," * 9_000_000 + b"0]}"
    return partial(cs.Scenario.from_link, base64.urlsafe_b64encode(zlib.compress(text, 9)).decode().rstrip("="))


def prepare_dense_blocks() -> Operation:
    return lambda: cs.Scenario(blocks=1400, block_size=1, macro_density=1).check_fits_dashboard()


def prepare_read(data: bytes) -> Operation:
    return partial(cs.read_table, io.BytesIO(data))


def prepare_repeated_read(start: bytes, template: bytes) -> Operation:
    return prepare_read(start + template * ((limits.TABLE_BYTES - len(start)) // len(template)))


def list_expanding_inputs() -> Iterator[tuple[str, Callable[[], Operation]]]:
    """Yield inputs that are within the size limits, but expand to far more when parsed."""
    yield "A link that lists 9 million numbers", prepare_long_link
    yield "1,400 blocks, all joined, for the dashboard", prepare_dense_blocks
    for name, make in oversized.CASES.items():
        yield name, partial(prepare_read, make())
    yield "Text, 200 MB of commas", partial(prepare_repeated_read, b"", b",")
    yield "Text, 200 MB of line ends", partial(prepare_repeated_read, b"", b"\n")
    yield "Text, 200 MB of empty rows", partial(prepare_repeated_read, b"a,b\n1,2\n", b",\n")
    yield "Text, 200 MB of empty quoted cells", partial(prepare_repeated_read, b"a,b\n1,2\n", b'""\n')
    yield (
        "Text, 200 MB of rows that run on",
        partial(prepare_repeated_read, b"a,b\n" + b"1,2\n" * 300, b"1,2" + b"," * 9_000 + b"\n"),
    )


def measure_case(case: Callable[[], Operation]) -> tuple[str, float, float]:
    resource.setrlimit(resource.RLIMIT_AS, (8 * 10**9, 8 * 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    run_operation, outcome = case(), "done"
    started = time.perf_counter()
    try:
        run_operation()
    except cs.CausalSimError:
        outcome = "refused"
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return outcome, time.perf_counter() - started, peak / 1e6


def measure_in_subprocess(case: Callable[[], Operation]) -> tuple[str, float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(measure_case, case).result()


def measure_limit(case: FunctionType) -> list[object]:
    at_limit, over_limit = (measure_in_subprocess(partial(case, flag)) for flag in (False, True))
    return [case.__name__.removeprefix("prepare_").replace("_", " ").capitalize(), *at_limit, *over_limit[:2]]


if __name__ == "__main__":
    cases = [
        prepare_nodes,
        prepare_edges,
        prepare_sample,
        prepare_columns,
        prepare_exact_search,
        prepare_likelihood_search,
        prepare_grid,
        prepare_ensemble,
    ]
    cases += [
        prepare_table_file,
        prepare_graph_file,
        prepare_gml,
        prepare_graphml,
        prepare_networkx_edge_list,
        prepare_formulas,
        prepare_scenario_file,
        prepare_link,
    ]
    print_table(["Limit", "At it", "Seconds", "Peak GB", "Past it", "Seconds"], map(measure_limit, cases))
    print_table(
        ["Input", "Outcome", "Seconds", "Peak GB"],
        ([name, *measure_in_subprocess(case)] for name, case in list_expanding_inputs()),
    )
