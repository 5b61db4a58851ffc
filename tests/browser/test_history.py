"""The URL and the private store alone determine the screen, and no navigation loses work."""

import os
import random
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import causalsim as cs
from app import PAGE_TITLES
from causalsim import editing

# The Sweep page fills in over time, and has such tests of its own.
TITLES = [title for title in PAGE_TITLES.values() if title != "Sweep"]
SEEDS = range(int(os.environ.get("CAUSALSIM_FUZZ_SEEDS", "1")))


def perform_random_action(visitor, rng):
    """Operate one of the page's controls, or click a node."""
    page = visitor.page
    locators = {
        "slider": page.get_by_role("slider").filter(visible=True),
        "click": page.locator(
            '[role="tab"], .stRadio [role="radiogroup"] label, .stCheckbox label, button[role="radio"]:enabled'
        ),
        "node": page.locator(".figure"),
    }
    kind = rng.choice([name for name, locator in locators.items() if locator.count()])
    target = locators[kind].nth(rng.randrange(locators[kind].count()))
    if kind == "slider":
        keys = rng.sample(["ArrowLeft", "ArrowRight"], 2)
        with visitor.expect_request():
            value = target.input_value()
            target.press(keys[0])
            if target.input_value() == value:  # It was at that end.
                target.press(keys[1])
    elif kind == "click":
        target.click(force=True)
    else:
        locators[kind].first.scroll_into_view_if_needed()
        visitor.click(rng.choice(visitor.evaluate_figure("figure.panels[0].nodes.getIds()")))
    return visitor.wait_until_idle()


@pytest.mark.parametrize("seed", SEEDS)
def test_after_random_actions_the_url_determines_the_screen(visit, seed):
    rng = random.Random(seed)
    visitor, title = visit("model"), "Model"
    for title in rng.sample([other for other in TITLES if other != title], 3):
        previous_screen = perform_random_action(perform_random_action(visitor, rng), rng).capture_screen()
        current_screen = perform_random_action(
            perform_random_action(visitor.navigate_to(title), rng), rng
        ).capture_screen()
        assert visitor.navigate_back().capture_screen() == previous_screen
        assert visitor.navigate_forward().capture_screen() == current_screen
        # Both are fresh loads. After a new tab, the test continues in the old tab, with its accumulated state.
        fresh = visitor.reload() if rng.random() < 0.5 else visit(visitor.page.url)
        assert fresh.capture_screen() == current_screen


class WorkWalk:
    """Makes models and tables between random navigations, and records what must stay reachable."""

    def __init__(self, visitor, rng):
        self.visitor, self.rng, self.back_steps = visitor, rng, 0
        self.scenario, self.tables, self.latest_table = visitor.get_scenario(), {}, None

    def open_page(self, title):
        """Use the menu, and assert that it leads to the latest work."""
        path = urlsplit(self.visitor.page.url).path
        self.visitor.navigate_to(title)
        self.back_steps += urlsplit(self.visitor.page.url).path != path
        assert self.visitor.get_scenario() == self.scenario
        if title == "Your data" and self.latest_table:
            assert self.capture_table() == self.tables[self.latest_table]
        return self.visitor

    def capture_table(self):
        return self.visitor.lead.text_content(), self.visitor.get_edges(0)

    def edit_model(self):
        shown = sorted(set(self.scenario.model().observed))
        self.scenario = self.open_page("Model").click(self.rng.choice(shown)).get_scenario()

    def upload_table(self):
        index = len(self.tables)
        data = cs.Model.from_dag(cs.Graph.parse("A --> B <-- C")).sample(300 + index).add_suffix(str(index))
        self.open_page("Your data").upload(name := f"t{index}.csv", data.to_csv(index=False).encode())
        self.visitor.click(f"A{index} --> B{index}").click_button("Reverse to")
        self.tables[name], self.latest_table = self.capture_table(), name

    def go_back(self):
        if self.back_steps:
            self.back_steps -= 1
            self.visitor.navigate_back()

    def reload(self):
        self.visitor.reload()

    def use_menu(self):
        self.open_page(self.rng.choice(["Start", "Model", "Your data"]))


@pytest.mark.parametrize("seed", SEEDS)
def test_after_random_navigation_all_work_is_reachable(visit, seed):
    walk = WorkWalk(visit("?data_methods=pc"), rng := random.Random(seed))
    for make in rng.sample([walk.edit_model, walk.upload_table] * 2, 4):
        make()
        walk.go_back()
        for navigate in rng.sample([walk.go_back, walk.reload, walk.use_menu], rng.randrange(3)):
            navigate()
    expect(walk.open_page("Model").page.get_by_role("button", name="Undo")).to_be_enabled()
    visitor = walk.open_page("Your data")
    for name, expected in walk.tables.items():
        visitor.select_option("Data", name)
        assert walk.capture_table() == expected


def test_back_shows_the_earlier_model_and_the_menu_the_latest(visit):
    visitor = visit("model")
    earlier = visitor.get_scenario()
    latest = visitor.navigate_to("Start").navigate_to("Model").click("D4").get_scenario()
    assert visitor.navigate_back().navigate_back().reload().get_scenario() == earlier != latest
    assert visitor.navigate_to("Model").get_scenario() == latest
    # An edit of the earlier model overwrites nothing.
    visitor = visit("model").click("D3").click_button("Your models")
    visitor.page.get_by_test_id("stPopoverBody").get_by_role("button", name="hidden").nth(1).click()
    assert visitor.wait_until_idle().get_scenario() == latest


def test_back_from_a_button_that_opens_another_page(visit):
    visitor = visit("?lesson=instrument&guess=2&changed=true")
    before = visitor.capture_screen(), visitor.get_scenario()
    assert visitor.click_button("Explore this model").get_scenario().hidden == ("U",)
    assert (visitor.navigate_back().capture_screen(), visitor.get_scenario()) == before


def test_a_pages_controls_and_undo_persist_across_a_reload_elsewhere(visit):
    visitor = visit("spectra").step_slider("Hidden causes")
    spectra, start = visitor.capture_screen(), visitor.get_scenario()
    assert visitor.navigate_to("Model").click("D4").reload().click_button("Undo").get_scenario() == start
    assert visitor.navigate_to("Spectra").capture_screen() == spectra


def test_a_model_too_large_for_a_link_stays_with_its_browser(visit):
    large = editing.add_node(cs.Scenario(blocks=24, block_size=20, micro_density=0.7))
    visitor = visit("model?task=Files&macro=true").upload("big.json", large.to_json().encode()).reload()
    assert cs.Scenario.load(visitor.download("Save the scenario")) == large
    expect(visit(visitor.page.url, new_profile=True).page.get_by_role("alert")).to_contain_text("another browser")
