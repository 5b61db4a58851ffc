"""The library call, the command and the page of each feature that `benchmarks.features` times."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import causalsim as cs
from causalsim.effects.simulation import select_treatment_and_outcome
from causalsim.teaching.course import load_course, write_course

ALPHAS = [0.001, 0.01, 0.05]
USER_MODULE = """import causalsim as cs


def find_nothing(data):
    return cs.Graph(nodes=data.columns)
"""


class Feature(NamedTuple):
    """One feature in each interface. `steps` are (uploader index, file name) pairs or button labels.

    `download` is the label of a button whose file ends the page's time.
    """

    name: str
    call: Callable[[], object]
    command: str
    page: str
    steps: Sequence[tuple[int, str] | str] = ()
    download: str = ""


def build_features(scenario: cs.Scenario) -> Iterator[Feature]:
    """Yield every feature, after writing its input files to the working directory."""
    for build in (_build_core_features, _build_table_features, _build_sweep_features, _build_export_features):
        yield from build(scenario)


def read_data(name: str = "data.csv") -> pd.DataFrame:
    return cs.prepare(cs.read_table(name)).data


def _build_core_features(scenario: cs.Scenario) -> Iterator[Feature]:
    model, data, link = scenario.model(), scenario.sample(), f"s={scenario.to_link()}"
    dag, hidden, (x, y) = model.dag, model.hidden, select_treatment_and_outcome(model, scenario.roles)
    order = [name for name in dag.topological_order() if name in data]
    knowledge = cs.Knowledge(tiers=[order[: len(order) // 2], order[len(order) // 2 :]])
    study = cs.Study(scenario.replace(hidden=len(hidden), seed=0), {"alpha": ALPHAS}, ["fci"], repeats=10)
    data.to_csv("data.csv", index=False)
    data.to_stata("data.dta", write_index=False)
    data.cov().to_csv("covariance.csv")
    scenario.save("scenario.json")
    cs.write_graph(cs.Diagram(dag, hidden=hidden, exposures=[x], outcomes=[y]), "graph.txt", "dagitty")
    tiers = (f"{index} {' '.join(tier)}\n" for index, tier in enumerate(knowledge.tiers, 1))
    Path("known.txt").write_text(f"/knowledge\naddtemporal\n{''.join(tiers)}")
    Path("study.json").write_text(study.to_json())

    yield Feature("Drawing the model", lambda: cs.to_svg(cs.model_scene(model)), "", f"model?{link}")
    data_upload, pc, graph_uploads = (0, "data.csv"), "your_data?data_methods=pc", ((0, "data.csv"), (1, "graph.txt"))
    yield Feature(
        "A table, its suitability and PC",
        lambda: (cs.suitability(d := read_data()), cs.pc(d)),
        "discover data.csv -m pc",
        pc,
        [data_upload],
    )
    yield Feature(
        "A Stata file", lambda: cs.pc(read_data("data.dta")), "discover data.dta -m pc", pc, [(0, "data.dta")]
    )
    yield Feature(
        "A covariance file",
        lambda: cs.pc(cs.read_covariance("covariance.csv", scenario.n)),
        f"discover covariance.csv -m pc --n {scenario.n}",
        "",
    )
    yield Feature(
        "Frugal search with knowledge",
        lambda: cs.frugal_search(read_data(), knowledge=knowledge, error_model="share"),
        "discover data.csv --knowledge known.txt",
        "your_data?knowing=true",
        [data_upload, (1, "known.txt")],
    )
    yield Feature(
        "Hidden search",
        lambda: cs.hidden_search(read_data(), error_model="share"),
        "discover data.csv -m hidden_search",
        "your_data?data_hidden=true",
        [data_upload],
    )
    yield Feature(
        "Checking a graph",
        lambda: cs.check_graph(dag, read_data(), hidden=hidden),
        "check graph.txt data.csv",
        "your_data?ask=check&graph=model",
        graph_uploads,
    )
    yield Feature(
        "An effect in one's data",
        lambda: cs.recover_effect(dag, read_data(), x, y, hidden=hidden),
        "",
        "your_data?ask=effect&graph=model",
        graph_uploads,
    )
    yield Feature("An effect in a model", lambda: cs.effect_table(model, x, y, n=scenario.n), "", f"effects?{link}")
    yield Feature(
        "Sensitivity",
        lambda: cs.sensitivity(scenario.sample(), x, y).robustness_value,
        "",
        f"effects?question=strength&{link}",
    )
    selected = scenario.replace(selected=1)
    yield Feature(
        "Discovery under selection",
        lambda: [cs.Trial(selected).run(m) for m in ("fci", "frugal_fci")],
        "",
        f"discovery?s={selected.to_link()}",
    )
    request = scenario.replace(hidden=len(hidden), hiding="random", least_bidirected=1)
    yield Feature(
        "Hiding by a rule, and a bundle",
        lambda: cs.write_bundle(request, "bundle", force=True),
        f"simulate scenario.json --hidden {len(hidden)} --hiding random --least-bidirected 1 --force",
        "",
    )
    yield Feature("Benchmark check", lambda: cs.Health(model, scenario.n).table(), "", f"benchmark_check?{link}")
    values = "&".join(f"alpha_values={alpha}" for alpha in ALPHAS)
    yield Feature(
        "Tuning",
        lambda: cs.tune(study.scenario, "fci", {"alpha": ALPHAS}, repeats=5),
        "sweep study.json --tune --restart",
        f"sweep?{link}&vary=alpha&{values}&sweep_methods=fci&repeats=5",
        ["Tune"],
    )
    yield Feature(
        "A results file and its figure",
        lambda: cs.sweep_figure(cs.read_results("study.csv")).to_svg(),
        "sweep study.json --export figure.svg --force",
        "sweep?study=file",
        [(0, "study.csv")],
    )
    problems = 8 if scenario.n < 10_000 else 100
    yield Feature(
        f"A worksheet of {problems}",
        lambda: cs.worksheet(seed=scenario.seed, problems=problems).key(),
        f"worksheet --seed {scenario.seed} --problems {problems} --force",
        "",
    )


def _build_table_features(scenario: cs.Scenario) -> Iterator[Feature]:
    """Every node has a column here, so that the effect of the edge from `x` to `y` can be adjusted for."""
    scenario = scenario.replace(hidden=())
    dag = scenario.model().dag
    x, y, _ = max(dag.edges, key=lambda edge: len(dag.parents(edge[0])))
    confounder, treated = dag.parents(x)[0], scenario.replace(binary=[x])
    scenario.replace(levels=5, missing_share=0.12).sample().to_csv("survey.csv", index=False)
    treated.sample().to_csv("treated.csv", index=False)
    cs.write_graph(cs.Diagram(dag, exposures=[x], outcomes=[y]), "whole.txt", "dagitty")
    regressions = (f"{node} ~ {' + '.join(dag.parents(node))}\n" for node in dag.nodes if dag.parents(node))
    Path("model.lav").write_text("".join(regressions))
    first, second = read_data().columns[:2]
    yield Feature(
        "Rating scales with missing values",
        lambda: cs.frugal_search(read_data("survey.csv")),
        "discover survey.csv",
        "your_data",
        [(0, "survey.csv")],
    )
    yield Feature(
        "A lavaan script on those",
        lambda: cs.check_graph(cs.read_diagram("model.lav"), read_data("survey.csv")),
        "check model.lav survey.csv",
        "your_data?ask=check&graph=model",
        [(0, "survey.csv"), (1, "model.lav")],
    )
    yield Feature(
        "Edge stability",
        lambda: cs.bootstrap(data := read_data(), "frugal_search", repeats=8).assess_stability(
            cs.frugal_search(data).graph
        ),
        "discover data.csv --stability",
        "your_data?data_tab=Stability",
        [(0, "data.csv")],
    )
    yield Feature(
        "An effect from a discovered graph",
        lambda: cs.bootstrap(read_data(), "frugal_search", repeats=8).estimate_effect(first, second),
        f"discover data.csv --effect {first} {second}",
        "your_data?ask=effect&graph=discovered",
        [(0, "data.csv")],
    )
    yield Feature(
        "A binary treatment's effect",
        lambda: cs.recover_effect(dag, read_data("treated.csv"), x, y),
        "check whole.txt treated.csv",
        "your_data?ask=effect&graph=model",
        [(0, "treated.csv"), (1, "whole.txt")],
    )
    yield Feature(
        "The same with a known reliability",
        lambda: cs.recover_effect(dag, read_data("treated.csv"), x, y, reliability={confounder: 0.8}),
        f"check whole.txt treated.csv --reliability {confounder} 0.8",
        "",
    )
    treated = treated.replace(exposures=[x], outcomes=[y])
    yield Feature(
        "A binary node's effect in a model",
        lambda: cs.effect_table(treated.model(), x, y, n=scenario.n),
        "",
        f"effects?s={treated.to_link()}",
    )


def _build_sweep_features(scenario: cs.Scenario) -> Iterator[Feature]:
    Path("mine.py").write_text(USER_MODULE)
    study = cs.Study(scenario, methods=["fci", "empty"], repeats=20)
    Path("own.json").write_text(study.to_json().replace('"empty"', '"mine:find_nothing"'))
    study = cs.Study.load("own.json", run_code=True)
    yield Feature("20 runs of one's own method and FCI", lambda: cs.sweep(study), "sweep own.json --restart", "")
    yield Feature(
        "Scoring them again, as a table",
        lambda: cs.sweep_table(cs.rescore(study, cs.read_results("own.csv"), truth="admg")).to_latex(),
        "sweep own.json --truth admg --export table.tex --force",
        "",
    )


def _build_export_features(scenario: cs.Scenario) -> Iterator[Feature]:
    page = f"model?task=Files&s={scenario.to_link()}"
    yield Feature("A model as a web page", lambda: cs.to_html(scenario), "", page, download="Save as a web page")
    fit = cs.pc(scenario.sample())
    yield Feature("Notebook displays", lambda: (scenario._repr_html_(), fit._repr_html_()), "", "")
    if scenario.n < 10_000:
        yield Feature(
            "The course",
            lambda: write_course(load_course(), Path("course"), "Course", force=True),
            "export-course --output course --force",
            "",
        )
