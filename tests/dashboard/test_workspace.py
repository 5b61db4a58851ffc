"""What a visitor made stays reachable, until it is removed, expires or is evicted."""

import pytest
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

import causalsim as cs
from causalsim import limits
from pages._ui import store, streamlit_compat, workspace
from tests.dashboard.driver import (
    EXAMPLE,
    SMALL,
    click_button,
    find_widget,
    get_alert_text,
    get_drawn_edges,
    get_page_text,
    open_page,
    run_page,
    select_by_labels,
    upload_file,
)

pytestmark = pytest.mark.usefixtures("browser_token")

DATA = cs.Model.from_dag(cs.Graph.parse("age --> mass --> pulse")).sample(400)
OTHER_DATA = DATA.add_prefix("other ")
UNDIRECTED, DIRECTED = [["age --- mass", "mass --- pulse"]], [["age --> mass", "mass --> pulse"]]


def upload_table(test, name="t.csv", data=DATA):
    return upload_file(test, "Upload a table", name, data.to_csv(index=False))


def set_tiers(test, *names):
    for index, name in enumerate(names, 1):
        run_page(find_widget(test, "multiselect", f"Tier {index}").set_value([name]))
    return test


def open_with_tiers(**parameters):
    test = upload_table(open_page("your_data", knowing="true", data_methods="pc", **parameters))
    return set_tiers(test, "age", "mass")


def select_label(test, label, option):
    select_by_labels(find_widget(test, "selectbox", label), [option])
    return run_page(test)


def list_uploads(test):
    return [label for label in find_widget(test, "selectbox", "Data").options if label not in cs.DATASETS.values()]


def use_menu(test, page):
    test._page_hash = calc_hash(page)
    return run_page(test)


def get_url(test):
    return {key: list(values) for key, values in test.session_state["address"].items()}


def go_back(test, page, url):
    test.query_params = dict(url)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streamlit_compat, "is_history_navigation", lambda: True)
        return use_menu(test, page)


def get_scenario(test):
    return cs.Scenario.from_link(get_url(test)["s"][0])


def list_model_seeds():
    return [cs.Scenario.from_link(item.parameters["s"][0]).seed for item in workspace.list_items("model")]


def set_seed(test, seed):
    test.session_state["address"] = test.session_state["address"] | {"more": ("true",)}
    return run_page(find_widget(run_page(test), "number_input", "Seed").set_value(seed))


@pytest.mark.parametrize("reloads", [False, True])
def test_after_back_the_menu_leads_to_the_latest_model_with_its_undo(reloads):
    start_url = get_url(test := open_page("start"))
    go_back(set_seed(use_menu(test, "model"), 5), "start", start_url)
    assert get_url(test) == start_url
    test = open_page("start", None, **start_url) if reloads else test
    run_page(test.radio(key="Start guess").set_value("1"))
    assert get_scenario(use_menu(test, "model")).seed == 5 and get_url(test)["guess"] == ["1"]
    assert get_scenario(click_button(test, "Undo")).seed == EXAMPLE.seed


def test_a_link_keeps_its_model_and_a_bare_url_resumes_the_latest():
    set_seed(set_seed(open_page("model"), 5), 6)
    assert list_model_seeds() == [6]
    assert get_scenario(use_menu(open_page("start", SMALL), "model")).seed == SMALL.seed
    assert get_scenario(use_menu(open_page("start", None, lesson="instrument"), "model")).seed == 6
    assert get_scenario(open_page("model", None)).seed == 6


def test_a_model_stays_listed_after_a_lesson_until_it_is_removed():
    test = use_menu(set_seed(open_page("model", lesson="instrument", guess="2", changed="true"), 5), "start")
    use_menu(click_button(test, "Explore this model"), "model")
    mine, lesson = workspace.list_items("model")
    for key in (f"open {mine.id}", f"remove {lesson.id}"):
        test.session_state["model_list"] = True
        run_page(test).button(key=key).click()
        test.session_state["model_list"] = True
        run_page(test)
    assert get_scenario(test).seed == 5 and list_model_seeds() == [5]


def test_two_tabs_keep_their_own_work_and_overwrite_none():
    first = set_seed(open_page("model"), 5)
    second = open_page("model", None, **get_url(first))
    set_seed(first, 6), set_seed(second, 7)
    assert [get_scenario(use_menu(test, "start")).seed for test in (first, second)] == list_model_seeds() == [6, 7]


def test_an_edit_of_a_tables_earlier_state_adds_a_version():
    earlier_url = get_url(test := upload_table(open_page("your_data", knowing="true", data_methods="pc")))
    go_back(use_menu(set_tiers(test, "age", "mass"), "model"), "your_data", earlier_url)
    assert get_drawn_edges(test) == UNDIRECTED
    assert list_uploads(set_tiers(test, "pulse", "mass")) == ["t.csv", "t.csv (version 2)"]
    assert get_drawn_edges(select_label(test, "Data", "t.csv")) == DIRECTED


def test_each_table_keeps_its_codes_graphs_and_edits():
    test = open_page("your_data", ask="check", graph="model", data_tab="Columns")
    upload_table(test, data=DATA.assign(age=DATA.age.mask(DATA.index < 9, 3.0)))
    test.session_state["address"] = test.session_state["address"] | {"gap_codes": ("age;3",)}
    click_button(upload_file(test, "Upload a graph", "g.txt", "age --> mass; pulse"), "Add ")
    edited = get_page_text(test), get_drawn_edges(test)
    assert "Took 3 in age" in edited[0]
    click_button(upload_file(test, "Upload a graph", "h.txt", "age; mass --> pulse"), "Add ")
    assert "Took 3" not in get_page_text(select_label(test, "Data", cs.DATASETS["sachs"]))
    assert find_widget(test, "selectbox", "Graph").value == "network"
    select_label(select_label(test, "Data", "t.csv"), "Graph", "g.txt")
    assert (get_page_text(test), get_drawn_edges(test)) == edited


def test_settings_carry_over_to_a_corrected_copy_but_not_to_another_table():
    test = upload_table(open_with_tiers(), "wrong.csv", OTHER_DATA)
    assert not get_alert_text(test) and not find_widget(test, "multiselect", "Tier 1").value
    assert get_drawn_edges(upload_table(test, data=DATA.head(300))) == DIRECTED
    assert "Started with your settings for t.csv" in get_page_text(test)
    assert list_uploads(test) == ["t.csv", "t.csv (version 2)", "wrong.csv"]
    click_button(select_label(test, "Data", "t.csv"), "× Remove t.csv")
    assert "300 rows" in get_page_text(test) and get_drawn_edges(test) == DIRECTED


def test_another_browser_sees_nothing_of_the_workspace(monkeypatch):
    url = get_url(open_with_tiers())
    assert not any(name in str(url) for name in ("t.csv", "mass"))
    monkeypatch.setattr(store, "get_token", lambda: "another browser")
    test = open_page("your_data", None, **url)
    assert "another browser" in get_alert_text(test) and list_uploads(test) == ["An upload that is not here"]


def test_a_workspace_expires_only_when_its_visitor_is_inactive(monkeypatch):
    monkeypatch.setattr(store, "USER_DATA", store.Store(10**7, 10**7, 3600 * limits.STORE_HOURS))
    clock = type("Clock", (), {"hours": 0.0, "monotonic": lambda self: 3600 * self.hours})()
    monkeypatch.setattr(store, "time", clock)
    test = upload_table(open_with_tiers(), "other.csv", OTHER_DATA)
    for _ in range(2):
        clock.hours += 0.75 * limits.STORE_HOURS
        run_page(test)
    assert get_drawn_edges(select_label(test, "Data", "t.csv")) == DIRECTED
    clock.hours += 1.01 * limits.STORE_HOURS
    assert "It has expired" in get_alert_text(run_page(test)) and not workspace.list_items()
    assert get_drawn_edges(upload_table(test)) == UNDIRECTED


def test_an_evicted_table_is_listed_as_expired_and_keeps_its_settings(monkeypatch):
    monkeypatch.setattr(store, "USER_DATA", store.Store(10**7, 1_000_000, 3600))
    large = cs.Model.from_dag(cs.Graph.parse("age --> mass --> pulse")).sample(10_000)
    test = set_tiers(upload_table(open_page("your_data", knowing="true", data_methods="pc"), data=large), "age", "mass")
    upload_table(test, "other.csv", large.add_prefix("other "))
    assert list_uploads(test) == ["other.csv", "t.csv (expired)"]
    assert "It has expired" in get_alert_text(select_label(test, "Data", "t.csv (expired)"))
    assert get_drawn_edges(upload_table(test)) == DIRECTED


def test_a_code_with_a_comma_is_called_ambiguous():
    test = upload_table(open_page("your_data", data_methods="pc", data_tab="Columns"))
    run_page(find_widget(test, "text_input", "Missing-value codes").set_value("-9,9"))
    assert "The comma in -9,9 is ambiguous" in get_alert_text(test) and "Took" not in get_page_text(test)
    assert find_widget(test, "text_input", "Missing-value codes").value == "-9,9"


def render_relabelled_selector():
    import streamlit as st

    from pages._ui import query_state, widgets

    query_state.start_run()
    widgets.start_run("Page")
    labels = {"a": "First", "b": st.session_state.get("label", "mine.txt")}
    st.session_state["selected"] = widgets.select_one(st.selectbox, "Graph", "graph", labels, format_option=labels.get)
    widgets.finish_run()


def test_a_relabelled_option_stays_selected():
    test = select_label(run_page(AppTest.from_function(render_relabelled_selector)), "Graph", "mine.txt")
    previous_id, test.session_state["label"] = test.selectbox[0].id, "mine_v2.txt"
    # A browser keeps sending the old label for as long as the widget has the same ID.
    assert run_page(test).selectbox[0].id != previous_id
    assert run_page(test).session_state["selected"] == test.selectbox[0].value == "b"
