import causalsim as cs
from causalsim import editing


def test_errors_are_split_by_cause():
    table = cs.Trial(cs.Scenario(seed=17, n=20_000)).errors_by_cause(["pc", "aci", "oracle_pc"])
    assert table.exact.tolist() == [0, 0, 0]
    assert (table.exact_with_error > 0).tolist() == [True, False, False]


def test_the_truth_fits_the_method_and_the_hidden_set():
    complete, partial = cs.Trial(cs.Scenario(seed=17)), cs.Trial(cs.Scenario(seed=17, hidden=2))
    assert complete.score(complete.cpdag).shd == complete.score(complete.pag).shd == partial.score(partial.pag).shd == 0
    assert complete.run("oracle_pc").graph == cs.pc(complete.scenario.replace(error_variance=0).sample()).graph


def test_a_correct_cpdag_scores_zero_against_the_pag_too():
    trial = cs.Trial(editing.from_diagram(cs.Graph.parse("A --> C <-- B; C --> D --> E; H")).replace(hidden="H"))
    assert trial.score(trial.cpdag.without("H")).shd == 0
