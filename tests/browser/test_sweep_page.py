import re

import pandas as pd
from playwright.sync_api import expect

import causalsim as cs


def test_a_point_opens_its_run_and_back_returns_to_the_same_sweep(visit):
    visitor = visit("sweep?repeats=5&and_vary=error_variance&error_variance_values=0.5&sweep_methods=fci")
    done, start = visitor.page.get_by_text("20 of 20 runs"), visitor.page.get_by_role("button", name="Run", exact=True)
    # On a busy machine the first repeat is slow, and the rest then wait to be asked for.
    expect(done.or_(start)).to_be_visible()
    if start.is_visible():
        start.click()
    expect(done).to_be_visible()
    screen, table = visitor.capture_screen(), pd.read_csv(visitor.download("Results (CSV)"))
    box = visitor.page.locator(".scatterlayer .point").nth(3).bounding_box()
    visitor.page.mouse.move(box["x"] + 4, box["y"] + 5, steps=3)
    visitor.wait_until_idle().page.mouse.click(box["x"] + 5, box["y"] + 5)
    expect(visitor.lead).to_contain_text(f"(SHD {table.query('n == 20000').shd.median():.0f})")
    assert visitor.wait_until_idle().get_scenario().n == 20_000
    assert visitor.wait_until_idle().navigate_back().capture_screen() == screen
    assert pd.read_csv(visitor.reload().download("Results (CSV)")).equals(table)


def test_a_stopped_sweep_keeps_its_results_through_a_reload(visit):
    visitor = visit("sweep?repeats=500&sweep_methods=Frugal-FCI&sweep_methods=Frugal+search")
    main = visitor.page.get_by_test_id("stMain")
    main.get_by_role("button", name="Run", exact=True).click()
    expect(main.get_by_text(re.compile(r"^([5-9]|\d\d+) of 2,000 runs"))).to_be_visible()
    main.get_by_role("button", name="Stop").click()
    expect(main.get_by_role("button", name="Run", exact=True)).to_be_visible()
    before = pd.read_csv(visitor.wait_until_idle().download("Results so far"))
    after = pd.read_csv(visitor.reload().download("Results so far"))
    assert 10 <= len(before) <= len(after) < 4000
    assert before.seconds.isin(after.seconds).all()
    expect(main.get_by_role("button", name="Run", exact=True)).to_be_visible()


def test_no_point_of_five_panels_is_covered(visit):
    visitor = visit("sweep?study=file")
    vary = {"n": [50, 100, 500, 1000], "error_variance": [0, 0.1, 0.25, 0.5, 1]}
    table = cs.sweep(cs.Scenario(blocks=2), vary, ["empty"], repeats=1, jobs=1)
    visitor.upload("a.csv", table.assign(shd=table.shd * (table.n > 50)).to_csv(index=False).encode())
    points = visitor.page.locator(".scatterlayer .point")
    expect(points).to_have_count(20)
    # Plotly takes clicks only from a plot's main drag area. The offset tests the lower half of a marker at 0.
    assert (
        points.evaluate_all(
            """(points) => points.map((point) => {
            const box = point.getBoundingClientRect();
            return document.elementFromPoint(box.x + box.width / 2, box.bottom - 2).classList.contains("nsewdrag");
        })"""
        )
        == [True] * 20
    )
