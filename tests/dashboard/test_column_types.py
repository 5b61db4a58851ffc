"""A survey with rating words, a nominal column and missing values, on the Your data page and the command line."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import causalsim as cs
from causalsim.cli import main
from tests.dashboard.driver import (
    find_widget,
    get_alert_text,
    get_page_text,
    open_page,
    run_page,
    run_script,
    upload_file,
)

pytestmark = pytest.mark.usefixtures("empty_directory")

DATA = cs.Model.from_dag(cs.Graph.parse("age --> use --> pain; age --> mass")).sample(200)
SURVEY = DATA.assign(
    use=pd.qcut(DATA.use, 3, ["Never", "Sometimes", "Often"]),
    pain=pd.qcut(DATA.pain, 3, ["none", "twinge", "agony"]),
    mass=DATA.mass.mask(DATA.index < 20),
    region=np.random.default_rng(0).choice(["coast", "hills", "plain"], 200),
)
ORDER = "none; twinge; agony"


def open_survey(**parameters):
    SURVEY.to_csv("t.csv", index=False)
    test = open_page("your_data", code="true", data_methods="pc", **parameters)
    return upload_file(test, "Upload a table", "t.csv", SURVEY.to_csv(index=False))


def test_the_columns_tab_sets_a_type_and_an_order():
    test = open_survey(data_tab="Columns")
    assert "200 rows of 3 columns" in get_page_text(test) and "Read pain and region as nominal" in get_page_text(test)
    run_page(find_widget(test, "selectbox", "Change a column").set_value("pain"))
    run_page(find_widget(test, "selectbox", "Type").set_value("ordinal"))
    run_page(find_widget(test, "text_input", "Order, lowest first").set_value("none; twinge"))
    assert "The order of pain omits 'agony'" in get_alert_text(test)
    run_page(find_widget(test, "text_input", "Order, lowest first").set_value(ORDER))
    assert "200 rows of 4 columns" in get_page_text(test) and "twinge" not in str(test.query_params)
    variables = run_script(test)
    assert variables["data"].pain.cat.codes.tolist() == SURVEY.pain.cat.codes.tolist()
    result = CliRunner().invoke(main, ["discover", "t.csv", "-m", "pc", "--type", "pain", ORDER])
    assert cs.Graph.parse(result.stdout) == variables["fits"]["pc"].graph == cs.pc(SURVEY).graph
    run_page(find_widget(test, "selectbox", "Type").set_value("as detected"))
    assert "200 rows of 3 columns" in get_page_text(test)


def test_noise_is_added_to_a_table_with_categories_and_missing_values():
    assert "Of 40 draws of noise, PC keeps" in get_page_text(open_survey(data_tab="Add noise"))


def test_a_graph_with_a_nominal_confounder_gives_an_effect():
    graph = cs.Graph.parse("region --> age --> mass; region --> mass")
    cs.write_graph(graph, "g.txt", "text")
    test = upload_file(open_survey(ask="effect", graph="model"), "Upload a graph", "g.txt", str(graph))
    expected = cs.estimate_effect(SURVEY, "age", "mass", ["region"]).slope
    assert pytest.approx(expected) in run_script(test)["table"].slope.tolist()
    result = CliRunner().invoke(main, ["check", "g.txt", "t.csv", "--effect", "age", "mass"])
    assert result.exit_code == 0 and f"{expected:.3g}" in result.stdout


def test_a_column_that_prevents_the_check_can_be_given_an_order_there():
    test = open_survey(ask="check", graph="model", column_types="true")
    test = upload_file(test, "Upload a graph", "g.txt", "age --> use --> pain")
    assert "cannot hold nominal categories" in get_alert_text(test)
    run_page(find_widget(test, "selectbox", "Change a column").set_value("pain"))
    run_page(find_widget(test, "selectbox", "Type").set_value("ordinal"))
    run_page(find_widget(test, "text_input", "Order, lowest first").set_value(ORDER))
    assert run_script(test)["check"].summary in get_page_text(test).replace("\u2060", "")


def test_the_command_says_how_the_check_read_the_columns_and_in_which_units():
    graph = cs.Graph.parse("A --> B --> C")
    data = cs.Model(graph, {("A", "B"): 1.5, ("B", "C"): 1.5}).sample(2000)
    data.assign(B=pd.qcut(data.B, 3, labels=False)).to_csv("t.csv", index=False)
    cs.write_graph(graph, "g.txt", "text")
    output = CliRunner().invoke(main, ["check", "g.txt", "t.csv"]).stdout
    assert "latent normal variables" in output and "not in the data's units" in output
