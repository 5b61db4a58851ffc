"""A flat or empty chart is explained on the page."""

import pytest

from tests.dashboard.driver import get_page_text, open_page, run_script


@pytest.mark.parametrize(
    ("outcome", "is_flat"),
    [("spectral_radius", True), ("condition_number", False), ("bias", False), ("robustness_value", False)],
)
def test_a_sweep_reports_an_outcome_independent_of_error(outcome, is_flat):
    axis = {"vary": "error_variance", "error_variance_values": ["0.0", "1.0"]}
    test = open_page("sweep", outcome=outcome, repeats="5", code="true", **axis)
    test.session_state.sweep.job = None
    table = run_script(test)["table"]
    assert (table.groupby("repeat")[outcome].nunique() == 1).all() == is_flat
    assert ("nor measurement error moves it" in get_page_text(test)) == is_flat


@pytest.mark.parametrize(("share", "charts"), [("0.001", 0), ("0.2", 1)])
def test_noise_that_changes_no_edge_gives_no_empty_chart(share, charts):
    test = open_page("your_data", source="sachs", data_tab="Add noise", added_share=share, data_methods="pc")
    assert len(test.get("plotly_chart")) == charts
    assert ("keeps the same adjacencies in 100%" in get_page_text(test)) == (charts == 0)
    assert any("nothing to chart" in caption.value for caption in test.caption) == (charts == 0)
