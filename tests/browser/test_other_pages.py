from pathlib import Path

from playwright.sync_api import expect

import causalsim as cs

LESSON = next((Path(__file__).parents[2] / "assets" / "lessons").glob("1-*")).read_text("utf-8")


def test_a_lesson_from_its_link_to_the_model_page(visit):
    visitor = visit("?lesson=instrument")
    visitor.page.get_by_text("An arrow from Z to Y").click()
    visitor.wait_until_idle().click("U")
    expect(visitor.page.locator(".cs-outcome")).to_contain_text("You were right. It has Z --> Y")
    visitor.click_button("Explore this model")
    expect(visitor.lead).to_contain_text("Hiding U creates")
    assert "Z --> Y" in visitor.get_edges(1)


def test_a_lecturers_lesson_loads_and_stays_text(visit):
    visitor, markup = visit(""), "![x](http://localhost/x.png) <b>a</b> *b* www.example.org :smile: $x$"
    visitor.page.get_by_text("Load your own").click()
    visitor.wait_until_idle().upload("mine.toml", LESSON.replace("A hidden confounder", markup).encode())
    expect(visitor.page.locator(".cs-heading")).to_have_text(markup)
    options = visitor.page.get_by_role("radiogroup", name="Lessons")
    assert markup in options.inner_text().replace("\u2060", "")
    expect(options.locator("a, img, em")).to_have_count(0)


def test_unscaled_wishart_weights_are_shown_as_a_problem(visit):
    visitor = visit("benchmark_check")
    visitor.page.get_by_text("Wishart", exact=True).click()
    visitor.wait_until_idle().page.get_by_test_id("stSidebar").get_by_text("Standardise").click()
    expect(visitor.lead).to_contain_text("Failed: Weights, Variance ratio")


def test_a_lesson_made_on_effects_loads_on_start_and_the_key_links_to_this_server(visit, server):
    draft = visit("effects").download("Make a lesson from this").read_bytes()
    visitor = visit("model").navigate_to("Start")
    visitor.page.get_by_text("Load your own").click()
    expect(visitor.wait_until_idle().upload("mine.toml", draft).lead).to_contain_text("What happens to the slope")
    visitor.page.get_by_text("Print a worksheet").click()
    visitor.wait_until_idle().page.get_by_text("Link the key to this dashboard").click()
    assert visitor.wait_until_idle().download("Its answer key").read_text("utf-8") == cs.worksheet(address=server).key()
