"""The Sweep page against the library."""

import json
import sys
from types import SimpleNamespace

import pytest
import streamlit as st

import causalsim as cs
from causalsim.experiments.provenance import format_fixed_settings
from causalsim.experiments.tables import to_table
from pages._ui import controls, store, text
from pages._ui.sweep import runner, study_controls
from tests.dashboard.driver import (
    EXAMPLE,
    click_button,
    find_widget,
    get_alert_text,
    get_chart_spec,
    get_page_text,
    get_trace_values,
    has_figure,
    open_page,
    run_page,
    run_script,
    upload_file,
)
from tests.helpers import wait_until

pytestmark = pytest.mark.usefixtures("browser_token")


def run_to_completion(test):
    while buttons := [button for button in test.button if button.label in ("Run", "Stop")]:
        if buttons[0].label == "Run":
            buttons[0].click()
        wait_until(lambda: not (job := test.session_state.sweep.job) or job.is_finished)
        run_page(test)
    return test


def open_completed_sweep(scenario=EXAMPLE, **parameters):
    return run_to_completion(open_page("sweep", scenario, **{"repeats": "5", "code": "true"} | parameters))


def get_sweep_table(test):
    return to_table(test.session_state.sweep.study, test.session_state.sweep.cache.get_rows())


def click_point(test, monkeypatch, point):
    def render_clicked_chart(figure, key, on_select, **_):
        st.session_state[key] = SimpleNamespace(selection=SimpleNamespace(points=[{"customdata": point}]))
        on_select()

    with monkeypatch.context() as patch:
        patch.setattr(controls, "render_chart", render_clicked_chart)
        run_page(test)
    return run_page(test)


def test_every_outcome_is_drawn():
    scenario = cs.Scenario(hidden=2, confounders=3)
    for outcome in study_controls.OUTCOMES:
        test = open_completed_sweep(scenario, outcome=outcome, n_values="1000", sweep_methods="frugal_pc", code="false")
        values = get_sweep_table(test)[outcome]
        assert has_figure(test), (outcome, get_page_text(test))
        expected = (values.fillna(0) if outcome.endswith("precision") else values).mean()
        assert get_trace_values(test, 0, 1) == pytest.approx([expected]), outcome


def test_two_axes_show_every_method_on_one_scale():
    axes = {"n_values": ["200", "1000"], "and_vary": "error_variance", "error_variance_values": ["0.0", "0.5"]}
    test = open_completed_sweep(**axes)
    table = run_script(test)["table"]
    means = table.groupby(["error_variance", "method", "n"]).shd.mean().tolist()
    assert [y for trace in (5, 1, 3, 11, 7, 9) for y in get_trace_values(test, 0, trace)] == pytest.approx(means)
    comparison = cs.compare_methods(table)
    assert get_page_text(test).count(comparison.verdict) == 1 and comparison.evidence in test.main.caption[0].value
    assert "SHD: the structural Hamming distance" in get_page_text(test)
    assert "Held fixed: 2 hidden confounders;" in get_page_text(test)
    maps = get_chart_spec(open_completed_sweep(picture="Heat maps", **axes))["data"][::2]
    assert [trace["coloraxis"] for trace in maps] == ["coloraxis"] * 3


def test_only_uncached_runs_are_computed():
    before = get_sweep_table(open_completed_sweep(n_values=["200", "1000"], sweep_methods="pc"))
    open_completed_sweep(vary="noise", sweep_methods="pc")
    after = get_sweep_table(
        open_completed_sweep(n_values=["200", "500", "1000"], sweep_methods=["fci", "pc"], repeats="10")
    )
    assert len(after) == 60
    assert after.query("n != 500 and method == 'pc' and repeat < 5").seconds.tolist() == before.seconds.tolist()
    other = open_completed_sweep(
        EXAMPLE.replace(n=200), vary="alpha", alpha_values=["0.01", "0.05"], sweep_methods="pc"
    )
    shared = get_sweep_table(other).seconds.isin(before.seconds)
    assert shared.tolist() == (get_sweep_table(other).alpha == 0.01).tolist()


def test_expired_runs_are_reported(monkeypatch):
    monkeypatch.setattr(runner, "AUTORUN_SECONDS", 0)
    parameters = dict(open_completed_sweep(n_values="200").query_params)
    del parameters["s"]
    test = open_page("sweep", **parameters)
    assert (get_alert_text(test), len(get_sweep_table(test))) == ("", 15)
    store.USER_DATA.clear(store.get_token())
    assert "earlier work is gone" in get_alert_text(open_page("sweep", **parameters))


@pytest.mark.parametrize(("autorun_seconds", "survives"), [(0, True), (10**6, False)])
def test_only_requested_runs_survive_cache_eviction(autorun_seconds, survives, monkeypatch):
    def get_run_times():
        return get_sweep_table(open_completed_sweep(n_values="200", sweep_methods="pc")).seconds.tolist()

    monkeypatch.setattr(runner, "AUTORUN_SECONDS", autorun_seconds)
    before = get_run_times()
    assert get_run_times() == before
    store.RESULTS.clear(store.get_token())
    assert (get_run_times() == before) == survives


def test_a_sweep_whose_runs_all_fail_reports_the_error():
    test = open_completed_sweep(
        vary="hidden", hidden_values="6", scenario=cs.Scenario(blocks=1, confounders=1), outcome="exact"
    )
    assert "Every run failed. No confounder at position" in get_page_text(test)
    assert not test.get("plotly_chart")


@pytest.mark.parametrize(
    ("scenario", "absent"),
    [(cs.Scenario(generator="implicit"), "Hidden confounders"), (cs.Scenario(error_variance={"A1": 0.2}), "Blocks")],
)
def test_no_axis_is_offered_that_the_study_refuses(scenario, absent):
    offered = find_widget(open_page("sweep", scenario, outcome="spectral_radius"), "selectbox", "Vary").options
    assert not {absent, "Significance level α"} & set(offered)


def test_a_point_opens_a_run_with_the_number_in_its_row(monkeypatch):
    test = open_completed_sweep(vary="Depth limit", max_depth_values=["0", "none"], sweep_methods="PC")
    table = run_script(test)["table"]
    assert get_trace_values(test, 0, 1, "x") == [0, "none"]
    assert get_trace_values(test, 0, 1) == pytest.approx([table.shd[:5].mean(), table.shd[5:].mean()])
    assert f"(SHD {table.shd[:5].median():.0f})" in get_page_text(click_point(test, monkeypatch, 0))


def test_opening_a_run_keeps_the_base_scenario_and_later_edits_update_it(monkeypatch):
    test = open_completed_sweep(n_values="200", and_vary="hidden", hidden_values="1", sweep_methods="fci")
    address = click_point(test, monkeypatch, 0).session_state.address
    opened = cs.Scenario.from_link(address["s"][0])
    assert (opened.n, len(opened.hidden)) == (200, 1)
    pins = {key: address[key][0] for key in ("sweep_base", "sweep_opened")} | {"vary": "noise"}
    assert "Held fixed: n = 5,000; η² = 0.25; 2 hidden" in get_page_text(open_page("sweep", opened, **pins))
    test = open_page("sweep", opened.replace(error_variance=0.5), **pins)
    assert "Held fixed: n = 5,000; η² = 0.5; 2 hidden" in get_page_text(test)
    find_widget(test, "button", "Use that here").click()
    assert "Held fixed: n = 200; η² = 0.5; 1 hidden" in get_page_text(run_page(test))


def test_tune_keeps_the_axes_and_compares_every_method(monkeypatch):
    test = open_completed_sweep(cs.Scenario(blocks=2, n=300), n_values=["200", "500"], sweep_methods=["pc", "empty"])
    untuned_spec = get_chart_spec(test)
    variables = run_script(run_to_completion(click_button(test, "Tune")))
    study, tuned = variables["study"], variables["tuned"]
    expected = cs.tune(study.scenario, "pc", {"n": [200, 500], "alpha": list(study.vary["alpha"])}, repeats=5, jobs=1)
    assert str(expected) == str(tuned.results["pc"])
    assert f"After tuning, on fresh seeds: {tuned.comparison.verdict}" in get_page_text(test)
    assert (
        f"significance level α = {expected.settings['alpha']}{text.format_number(expected.score)} ("
        in get_page_text(test)
    )
    assert "Empty graphNot tuned" in get_page_text(test)
    assert (find_widget(test, "selectbox", "Vary").value, get_trace_values(test, 0, 1, "x")) == ("n", [200, 500])
    assert sum(get_trace_values(test, 0, 1)) / 2 == pytest.approx(expected.score)
    assert get_trace_values(test, 0, 1) == list(variables["figure"].plotly().data[1].y)
    assert get_chart_spec(click_button(test, "End tuning")) == untuned_spec
    run_to_completion(click_button(test, "Tune"))
    median = tuned.rows.query("method == 'pc' and n == 200").shd.median()
    assert f"(SHD {median:.0f})" in get_page_text(click_point(test, monkeypatch, 0))


@pytest.mark.parametrize(
    ("values", "best", "advice"),
    [(["0.1", "0.2"], 0.1, "add one beyond it"), (["0.0001", "0.2"], 0.2, "limit of this")],
)
def test_tune_advises_only_values_that_can_be_selected(values, best, advice):
    scenario = cs.Scenario(blocks=2, n=5000, error_variance=0)
    test = open_completed_sweep(scenario, vary="alpha", alpha_values=values, sweep_methods="pc", code="false")
    page_text = get_page_text(run_to_completion(click_button(test, "Tune")))
    assert f"PC does best at significance level α = {best}." in page_text and advice in page_text


def test_an_exception_in_a_callback_is_reported_and_the_sweep_resumes(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runner, "_build_page_open_check", lambda: lambda: {}["page"])
        test = open_page("sweep", repeats="5", n_values="200", sweep_methods="empty")
        wait_until(lambda: not (job := test.session_state.sweep.job) or job.is_finished)
        assert "unexpected KeyError" in get_alert_text(run_page(test))
    test.session_state.sweep.is_page_open = lambda: True
    assert len(get_sweep_table(run_to_completion(test))) == 5


def test_failed_runs_are_retried_and_a_finished_download_is_not_called_partial():
    test = open_completed_sweep(n_values="200", sweep_methods="empty")
    assert "Results (CSV)" in [button.proto.label for button in test.get("download_button")]
    assert "Retry failed runs" not in [button.label for button in test.button]
    expected, (entry,) = get_sweep_table(test), test.session_state.sweep.cache.entries.values()
    entry[2] = {"repeat": 2, "seed": 2, "method": "empty", "pairs": 120, "failure": "MemoryError"}, 0.0
    assert "1 failure, counted as the worst result" in get_page_text(run_page(test))
    actual = get_sweep_table(run_to_completion(click_button(test, "Retry failed runs")))
    assert actual.failure.isna().all() and actual.shd.equals(expected.shd)
    assert actual.seconds.drop(2).equals(expected.seconds.drop(2))


def test_a_partial_results_file_is_marked_incomplete():
    study = cs.Study(cs.Scenario(blocks=2), {"n": [50, 90]}, ["empty"], repeats=3)
    table, test = cs.sweep(study, jobs=1), open_page("sweep", study="file")
    upload_file(test, "Results", "a.csv", table[:-1].to_csv(index=False))
    assert "5 of at least 6 rows" in get_alert_text(test) and "So far: " in get_page_text(test)
    upload_file(test, "Results", "a.csv", table.query("repeat < 2").to_csv(index=False))
    assert "to check that the sweep finished" in get_page_text(test)
    assert "4 of 6 rows" in get_alert_text(upload_file(test, "Results", "a.csv.study.json", study.to_json()))
    upload_file(test, "Results", "a.csv", table.to_csv(index=False).rstrip())
    assert not get_alert_text(test) and "So far: " not in get_page_text(test)


def test_a_results_file_is_plotted_and_opened_without_its_code(tmp_path, monkeypatch):
    (tmp_path / "uploaded.py").write_text("find = print")
    monkeypatch.syspath_prepend(tmp_path)
    table = cs.sweep(
        cs.Scenario(blocks=2), {"n": [50, 90]}, {"mine": lambda data: cs.Graph(nodes=data.columns)}, repeats=1, jobs=1
    )
    study = {"version": 1, "scenario": {"blocks": 2}, "vary": {"n": [50, 90]}, "methods": {"mine": "uploaded:find"}}
    test = open_page("sweep", study="file")
    files = [("a.csv", table.to_csv(index=False)), ("a.csv.study.json", json.dumps(study))]
    upload = find_widget(test, "file_uploader", "Results, and their .study.json")
    upload.set_value([(name, content.encode(), "text/plain") for name, content in files])
    assert get_trace_values(run_page(test), 0, 1) == table.shd.tolist()
    assert cs.Scenario.from_link(click_point(test, monkeypatch, 1).session_state.address["s"][0]).n == 90
    assert "uploaded" not in sys.modules


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_results_and_study_load_in_any_order_and_new_results_discard_the_study(order):
    study = cs.Study(cs.Scenario(blocks=3), {"n": [50, 90]}, ["empty"], repeats=1)
    table, other = (
        cs.sweep(cs.Scenario(blocks=size), {"n": [50, 90]}, ["empty"], repeats=1, jobs=1) for size in (3, 5)
    )
    files = [("a.csv", table.to_csv(index=False)), ("a.csv.study.json", study.to_json())]
    test = open_page("sweep", study="file")
    for index in order:
        upload_file(test, "Results", *files[index])
    assert get_trace_values(test, 0, 1) == table.shd.tolist() and format_fixed_settings(study) in get_page_text(test)
    assert "not a sweep's results" in get_alert_text(upload_file(test, "Results", "b.csv", "a,b\n1,2\n"))
    assert get_trace_values(test, 0, 1) == table.shd.tolist()
    upload_file(test, "Results", "a.csv", other.to_csv(index=False))
    assert get_trace_values(test, 0, 1) == other.shd.tolist() != table.shd.tolist()
    assert format_fixed_settings(study) not in get_page_text(test) and "5 blocks" in get_page_text(test)
    assert "not that study's" in get_alert_text(upload_file(test, "Results", *files[1]))
    assert "No results are open" in get_alert_text(click_button(test, "× Remove a"))


def test_a_sweep_varies_the_known_tiers_for_hidden_search():
    scenario, shares = cs.Scenario(blocks=2, hidden=1, n=500), [0.0, 1.0]
    test = open_completed_sweep(
        scenario, sweep_methods="hidden_search", vary="known_tiers", known_tiers_values=["0.0", "1.0"]
    )
    table = cs.sweep(scenario, {"known_tiers": shares}, ["hidden_search"], repeats=5, jobs=1)
    assert get_trace_values(test, 0, 1) == pytest.approx(table.groupby("known_tiers").shd.mean().tolist())
    assert find_widget(test, "selectbox", "Vary").value == "known_tiers"
    assert find_widget(test, "multiselect", "Methods").value == ["hidden_search"] and not get_alert_text(test)


def test_the_chosen_truth_decides_the_scores_and_the_code():
    parameters = {"sweep_methods": "pc", "n_values": "1000"}
    by_class = get_sweep_table(open_completed_sweep(**parameters))
    test = open_completed_sweep(sweep_truth="mag", **parameters)
    table = get_sweep_table(test)
    assert set(table.truth) == {"mag"} and table.shd.sum() > by_class.shd.sum()
    assert run_script(test)["table"].shd.tolist() == table.shd.tolist()
    assert any(caption.value.endswith("Scored against the MAG.") for caption in test.caption)
