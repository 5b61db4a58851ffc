"""Edge stability on the Your data page, and the queue that computes it."""

import os
import time
from functools import partial

import pytest

import causalsim as cs
from causalsim.experiments.bounded_bootstrap import run_bounded_bootstrap
from pages._ui import store
from pages._ui.your_data import resampling_queue
from pages._ui.your_data.resampling_queue import Job, ResamplingQueue
from tests.dashboard.driver import find_widget, get_page_text, get_panels, open_page, run_page, run_script, upload_file
from tests.helpers import wait_until

DATA = cs.Scenario(seed=17, blocks=2, n=150).sample().round(6)


@pytest.fixture
def jobs(monkeypatch):
    """The jobs that the page submits. They run only when the test calls `finish_job`."""
    submitted = []

    def submit_job(call):
        submitted.append(Job(call))
        return submitted[-1]

    monkeypatch.setenv("CAUSALSIM_BACKGROUND_RESAMPLING", "1")
    monkeypatch.setattr(resampling_queue.QUEUE, "submit_job", submit_job)
    return submitted


def finish_job(job, result=None):
    job.result = result or job.call()
    job.finished.set()


def open_upload(content=None, **parameters):
    test = open_page("your_data", data_methods="pc", **parameters)
    return upload_file(test, "Upload a table", "table.csv", content or DATA.to_csv(index=False))


def get_note(test):
    return get_panels(test)[0]["note"]


def get_dashed_edges(test):
    return {edge["id"] for edge in get_panels(test)[0]["edges"] if edge["dashes"]}


def compute_expected(data, repeats=8):
    return cs.bootstrap(data, "pc", repeats=repeats).assess_stability(cs.pc(data).graph)


def test_the_graph_comes_first_and_is_weakened_once_resampled(jobs):
    test, expected = open_upload(), compute_expected(DATA)
    assert get_note(test).startswith("Resampling") and not get_dashed_edges(test)
    job_count = len(jobs)
    assert get_note(run_page(test)).startswith("Resampling")
    finish_job(jobs[-1])
    assert get_note(run_page(test)) == str(expected) == get_note(run_page(test)) and len(jobs) == job_count
    unstable = {str(edge) for edge, shares in expected.frequencies.items() if shares.edge < 1}
    assert get_dashed_edges(test) == unstable != set()


def test_a_change_of_the_inputs_cancels_the_job_and_discards_its_result(jobs):
    test = open_page("your_data", source="sachs", data_methods="pc")
    call = jobs[0].call
    test.session_state["address"] |= {"alpha": ("0.05",)}
    run_page(test)
    assert [job.call is None for job in jobs] == [True, False]
    finish_job(jobs[0], call())
    assert "stable edges…" in get_panels(run_page(test))[-1]["note"]


def test_an_expired_job_is_submitted_again_and_a_failed_one_is_left_to_the_tab(jobs):
    test = open_upload()
    job_count = len(jobs)
    jobs[-1].finished.set()
    run_page(test)
    finish_job(jobs[job_count], "Too slow.")
    assert get_note(run_page(test)) == "Too slow. See the Stability tab." and len(jobs) == job_count + 1
    test.session_state["address"] |= {"data_tab": ("Stability",)}
    assert get_note(run_page(test)) == str(compute_expected(DATA))


def test_the_tab_the_graph_and_the_script_share_one_result():
    test = open_page("your_data", source="sachs", data_methods="pc", data_tab="Stability", code="true")
    for repeats in (8, 50):
        test.session_state["address"] |= {"data_resamples": (str(repeats),)}
        stability = run_script(run_page(test))["stability"]
        assert stability.resample_count == repeats and get_panels(test)[-1]["note"].endswith(str(stability))
        for edge, shares in stability.frequencies.items():
            assert f"{edge}{''.join(f'{share:.0%}' for share in shares)}" in get_page_text(test)


def test_a_covariance_matrix_is_resampled_too():
    test = open_upload(DATA.cov().to_csv(), data_tab="Stability")
    run_page(find_widget(test, "number_input", "Rows behind").set_value(150))
    assert get_note(test) == str(compute_expected(cs.Covariance(DATA.cov(), 150)))


def test_a_bootstrap_stops_at_its_time_limit():
    with pytest.raises(cs.CausalSimError, match="takes too long"):
        run_bounded_bootstrap(DATA, "pc", 10_000, {}, 0.01)


def test_the_queue_survives_cancelled_expired_and_failed_jobs(monkeypatch):
    monkeypatch.setattr(resampling_queue, "LEASE_SECONDS", 600)
    queue = ResamplingQueue()
    running, waiting = (queue.submit_job(partial(time.sleep, 600)) for _ in range(2))
    crashed = queue.submit_job(partial(os._exit, 1))
    invalid = queue.submit_job(partial(cs.Graph.parse, "A -->"))
    valid = queue.submit_job(partial(cs.Graph.parse, "A --> B"))
    waiting.cancel()
    wait_until(lambda: queue._worker is not None)
    assert not crashed.finished.is_set()
    running.deadline = 0
    assert valid.finished.wait(120) and valid.result == cs.Graph.parse("A --> B") and valid.call is None
    assert running.result is waiting.result is None and "failed" in crashed.result and isinstance(invalid.result, str)
    queue._kill_worker()


def test_a_table_whose_results_evict_each_other_is_resampled_at_most_twice(jobs, monkeypatch):
    data = cs.Scenario(seed=17, blocks=2, n=5000).sample().round(6)
    quota = int(1.5 * store.estimate_size(data))  # Holds the table as read or as prepared, but not both.
    monkeypatch.setattr(store, "RESULTS", store.Store(quota, quota, 60))
    test, job_count = open_upload(data.to_csv(index=False)), len(jobs)
    for _ in range(3):
        if not jobs[-1].finished.is_set():
            finish_job(jobs[-1])
        run_page(test)
    assert len(jobs) <= job_count + 1
    assert get_note(test).endswith(str(compute_expected(data)))
