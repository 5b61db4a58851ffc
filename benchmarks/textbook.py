"""The share of exactly right CPDAGs and PAGs on textbook graphs of three to seven observed nodes, beside causal-learn.

Usage: python -m benchmarks.textbook [METHOD ...] [--tuning] [--seed-count N] [--by-graph]
"""

import argparse
import contextlib
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

import causalsim as cs
from benchmarks.timing import print_table

# Nodes whose names start with U are hidden.
FAMILIES = {
    "Chains and forks": {
        "chain": "A --> B --> C",
        "fork": "A <-- B --> C",
        "long chain": "A --> B --> C --> D --> E",
        "tree": "A --> B --> C; B --> D; A --> E --> F; E --> G",
    },
    "Colliders and Y": {
        "collider": "A --> C <-- B",
        "Y": "A --> C <-- B; C --> D",
        "two colliders": "A --> X <-- B --> Y <-- C",
        "three causes": "A --> X <-- B; C --> X --> Y",
    },
    "Diamonds": {
        "diamond": "A --> B --> D; A --> C --> D",
        "sprinkler": "A --> B --> D; A --> C --> D --> E",
        "long diamond": "A --> B --> C --> E; A --> D --> E",
    },
    "Hidden confounders": {
        "confounded pair": "A --> X <-- U --> Y <-- B",
        "M-bias": "A --> X <-- U1 --> M <-- U2 --> Y",
        "confounded pair with effects": "A --> X <-- U --> Y <-- B; X --> C; Y --> D",
        "M-bias with an effect": "X <-- U1 --> M <-- U2 --> Y; M --> D",
    },
    "Instruments and front doors": {
        "instrument": "Z --> X --> Y; X <-- U --> Y",
        "two instruments": "Z1 --> X <-- Z2; X --> Y; X <-- U --> Y",
        "instrument and covariate": "Z --> X --> Y <-- W; X <-- U --> Y",
        "front door": "X --> M --> Y; X <-- U --> Y",
    },
    "Mediation": {
        "partial mediation": "X --> M --> Y <-- W; X --> Y",
        "mediator with a cause": "X --> M --> Y --> D; W --> M",
        "three mediators": "X --> M1 --> Y; X --> M2 --> Y; X --> M3 --> Y",
        "confounded mediator": "X --> M <-- U --> Y; M --> D; W --> Y --> E --> F",
    },
    "Discriminating paths": {
        "discriminated non-collider": "D --> A --> C; A <-- U --> B --> C",
        "discriminated collider": "D --> A --> C; A <-- U1 --> B <-- U2 --> C",
    },
    "Published networks": {
        "cancer": "Pollution --> Cancer <-- Smoker; Xray <-- Cancer --> Dyspnoea",
        "student": "Difficulty --> Grade <-- Intelligence --> SAT; Grade --> Letter",
        "survey": "Age --> School <-- Sex; School --> Job --> Travel; School --> Town --> Travel",
        "Asia, smoking hidden": "Asia --> TB --> Either <-- Lung <-- U --> Bronchitis --> Dyspnoea; "
        "Xray <-- Either --> Dyspnoea",
    },
}
HELD_OUT_FAMILIES = ("Mediation", "Published networks")
CORE_GRAPHS = (
    *("chain", "fork", "diamond", "Y", "two colliders", "confounded pair", "M-bias"),
    *("instrument", "two instruments", "instrument and covariate"),
)
ROW_COUNTS = (200, 500)
TUNING_SEEDS, REPORTING_SEEDS = range(50), range(20_000, 20_050)
WEIGHTS, ALPHA = cs.Uniform(0.5, 0.9), 0.01
PAG_METHODS = ("fci", "frugal_fci", "hidden_search", "causal-learn-fci")
CPDAG_METHODS = ("pc", "frugal_pc", "causal-learn-pc")
_CAUSAL_LEARN_KINDS = {(-1, 1): "-->", (-1, -1): "---", (1, 1): "<->", (2, 1): "o->", (2, 2): "o-o", (-1, 2): "--o"}

type Case = tuple[str, str, cs.Model, pd.DataFrame]


def generate_cases(seeds: Iterable[int], *, include_held_out: bool = False) -> Iterator[Case]:
    """Yield (family, graph name, model, data) for each seed, graph and row count. The columns are shuffled."""
    for seed in seeds:
        for family, graphs in FAMILIES.items():
            if family in HELD_OUT_FAMILIES and not include_held_out:
                continue
            for name, text in graphs.items():
                dag = cs.Graph.parse(text)
                for row_count in ROW_COUNTS:
                    rng = np.random.default_rng([seed, row_count, *name.encode()])
                    case_seed = int(rng.integers(2**40))
                    model = cs.Model.from_dag(dag, weights=WEIGHTS, standardize=False, seed=case_seed)
                    model = model.hide([node for node in dag.nodes if node.startswith("U")])
                    data = model.sample(row_count, seed=case_seed)
                    yield family, name, model, data[rng.permutation(data.columns)]


def run_causal_learn(method: str, data: pd.DataFrame) -> cs.Graph:
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.search.ConstraintBased.PC import pc

    with contextlib.redirect_stdout(io.StringIO()):
        if method == "causal-learn-pc":
            marks = pc(data.to_numpy(), alpha=ALPHA, show_progress=False).G.graph
        else:
            marks = fci(data.to_numpy(), alpha=ALPHA, show_progress=False)[0].graph
    names, ends = list(data.columns), [(a, b, (marks[a, b], marks[b, a])) for a, b in np.argwhere(marks)]
    edges = [(names[a], names[b], _CAUSAL_LEARN_KINDS[key]) for a, b, key in ends if key in _CAUSAL_LEARN_KINDS]
    return cs.Graph(edges, names)


def run_method(method: str, data: pd.DataFrame) -> cs.Graph:
    return run_causal_learn(method, data) if method.startswith("causal-learn") else getattr(cs, method)(data).graph


def is_exactly_right(method: str, model: cs.Model, graph: cs.Graph) -> bool:
    truth = cs.to_cpdag(model.dag) if method in CPDAG_METHODS else cs.to_pag(model.dag, model.hidden)
    return set(graph.edges) == set(truth.edges)


def score_methods(methods: dict[str, Callable[[pd.DataFrame], cs.Graph]], cases: Iterable[Case]) -> pd.DataFrame:
    """Return a row for each case, indexed by family and graph name. A CPDAG method is NaN where a node is hidden."""
    rows = [
        {"family": family, "graph": name}
        | {
            method: np.nan if model.hidden and method in CPDAG_METHODS else is_exactly_right(method, model, run(data))
            for method, run in methods.items()
        }
        for family, name, model, data in cases
    ]
    return pd.DataFrame(rows).set_index(["family", "graph"]).astype(float)


def summarize_scores(scores: pd.DataFrame, *, by_graph: bool) -> Iterator[list[object]]:
    families, graphs = (scores.index.get_level_values(level) for level in ("family", "graph"))
    is_held_out = families.isin(HELD_OUT_FAMILIES)
    groups = {name: graphs == name for name in graphs.unique()} if by_graph else {}
    groups |= {name + " (held out)" * (name in HELD_OUT_FAMILIES): families == name for name in families.unique()}
    groups |= {"Ten core graphs": graphs.isin(CORE_GRAPHS), "All tuned": ~is_held_out, "All held out": is_held_out}
    for label, mask in groups.items():
        if mask.any():
            yield [label, *("" if np.isnan(share) else f"{share:.2f}" for share in scores[mask].mean())]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", choices=PAG_METHODS + CPDAG_METHODS, help="default: all")
    parser.add_argument("--tuning", action="store_true", help="use the tuning seeds, and omit the held-out families")
    parser.add_argument("--seed-count", type=int, default=len(REPORTING_SEEDS))
    parser.add_argument("--by-graph", action="store_true", help="add a row for each graph")
    options = parser.parse_args(arguments)
    methods = options.methods or PAG_METHODS + CPDAG_METHODS
    first_seed = (TUNING_SEEDS if options.tuning else REPORTING_SEEDS).start
    cases = generate_cases(range(first_seed, first_seed + options.seed_count), include_held_out=not options.tuning)
    scores = score_methods({method: partial(run_method, method) for method in methods}, cases)
    print_table(["Graphs", *methods], summarize_scores(scores, by_graph=options.by_graph))


if __name__ == "__main__":
    main()
