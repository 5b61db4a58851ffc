"""Latency from an action in Chromium to the first frame after the page updates, against an empty Streamlit page.

The start-up row uses an empty compiler cache, as after installation.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

import causalsim as cs
from benchmarks.timing import print_table
from pages._ui.state import DEFAULT_SCENARIO
from tests.browser.driver import Visitor, launch_chromium, run_server

EMPTY_PAGE = 'import streamlit as st\nst.write(st.checkbox("Go"), st.sidebar.slider("Value", 0, 100, 50))\n'
# From the release of the button to the frame after the last change to the page's content or to its graphs.
TIMER_SCRIPT = """() => {
    addEventListener("pointerup", () => (window.started = performance.now()), true);
    const watcher = new MutationObserver(() => {
        requestAnimationFrame(() => setTimeout(() => (window.took = performance.now() - window.started)));
    });
    const main = document.querySelector('[data-testid="stMain"]');
    const graphs = [...main.querySelectorAll("*")].map((host) => host.shadowRoot?.querySelector(".legend"));
    for (const part of [main, ...graphs.filter(Boolean)]) {
        watcher.observe(part, { subtree: true, childList: true, characterData: true, attributeFilter: ["d"] });
    }
}"""


def open_page(browser: Browser, url: str) -> Visitor:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(url)
    page.wait_for_selector(
        '[data-test-script-state="notRunning"] [data-testid="stElementContainer"]:visible', timeout=90_000
    )
    visitor = Visitor(page).wait_until_idle().wait_until_idle()
    page.evaluate(TIMER_SCRIPT)
    return visitor


def measure_milliseconds(visitor: Visitor, action: Callable[[int], object], repeats: int = 9) -> float:
    times = []
    for index in range(repeats + 1):
        visitor.page.evaluate("window.took = null")
        action(index)
        visitor.page.wait_for_function("window.took")
        times.append(visitor.wait_until_idle().page.evaluate("window.took"))
    return median(times[1:])


def measure_slider_drag(visitor: Visitor, label: str) -> float:
    """Return the median latency in milliseconds of dragging the slider `label` 24 pixels left or right."""
    slider, mouse = visitor.page.get_by_test_id("stSlider").filter(has_text=label).first, visitor.page.mouse
    slider.scroll_into_view_if_needed()

    def drag(index: int) -> None:
        box = slider.get_by_test_id("stSliderThumbValue").bounding_box() or {}
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] + 6
        mouse.move(x, y)
        mouse.down()
        mouse.move(x + (24 if index % 2 else -24), y)
        visitor.page.wait_for_timeout(50)
        mouse.up()

    return measure_milliseconds(visitor, drag)


def measure_pages(browser: Browser, directory: str) -> Iterator[list[object]]:
    Path(directory, "empty.py").write_text(EMPTY_PAGE)
    flags = ["--server.headless", "true", "--server.address", "localhost", "--browser.gatherUsageStats", "false"]
    with run_server(directory, [sys.executable, "-m", "streamlit", "run", "empty.py", *flags, "--server.port"]) as url:
        visitor = open_page(browser, url)
        click = measure_milliseconds(visitor, lambda _: visitor.page.get_by_text("Go").click())
        slide = measure_slider_drag(visitor, "Value")
        yield from (["Empty page", name, elapsed, 1.0] for name, elapsed in (("click", click), ("slider", slide)))
        visitor.page.close()

    os.environ["NUMBA_CACHE_DIR"] = directory
    page, started = browser.new_page(), time.perf_counter()
    with run_server(directory) as url:
        page.goto(url)
        page.wait_for_selector(".figure canvas")
        yield ["Start", "command to first graph", 1000 * (time.perf_counter() - started), ""]
        page.close()
        fully_observed = f"discovery?s={DEFAULT_SCENARIO.replace(hidden=()).to_link()}"
        # Hidden search is compiled last, so after this the compiler takes no time from any page.
        open_page(browser, f"{url}/{fully_observed}&methods=hidden_search").page.close()
        for size, density in ((4, 0.5), (10, 0.3)):
            scenario = cs.Scenario(blocks=size, block_size=size, micro_density=density, hidden=2, seed=100)
            visitor = open_page(browser, f"{url}/model?more=true&s={scenario.to_link()}")
            names = scenario.model().confounders[-3:]
            elapsed = measure_milliseconds(
                visitor, lambda index, v=visitor, nodes=names: v.page.mouse.click(*v.get_position(nodes[index % 3]))
            )
            yield [f"Model, {size * size} nodes", "click", elapsed, elapsed / click]
            yield [
                f"Model, {size * size} nodes",
                "slider",
                elapsed := measure_slider_drag(visitor, "Micro density"),
                elapsed / slide,
            ]
            visitor.page.close()
        link = DEFAULT_SCENARIO.to_link()
        unidentified = DEFAULT_SCENARIO.replace(hidden=["C3"], exposures=["C2"], outcomes=["C1"])
        for title, path, label in [
            ("Effects", f"effects?s={link}", "Sample size"),
            ("Effects, regression", f"effects?s={link}&question=regression&error_in=C2", "Or its reliability"),
            ("Effects, sensitivity", f"effects?s={link}&question=strength", "Sample size"),
            ("Effects, same covariance", f"effects?s={unidentified.to_link()}", "Slide the true"),
            ("Spectra", "spectra", "Loading strength"),
            ("Spectra, protocols", "spectra?spectra_tab=Protocols", "Loading strength"),
            ("Spectra, as p grows", "spectra?spectra_tab=Protocols&compare=As+p+grows", "Loading strength"),
            ("Spectra, graphs", "spectra?spectra_tab=Protocols&compare=Graphs", "Unevenness"),
            ("Spectra, coverage", "spectra?spectra_tab=Coverage", "Loading strength"),
            ("Discovery", fully_observed, "Sample size"),
            ("Discovery, FCI too", "discovery?methods=pc&methods=frugal_pc", "Sample size"),
            ("Benchmark check", "benchmark_check", "Sample size"),
            ("Your data", "your_data?data_methods=pc&data_methods=frugal_pc", "Significance"),
        ]:
            visitor = open_page(browser, f"{url}/{path}")
            yield [title, "slider", elapsed := measure_slider_drag(visitor, label), elapsed / slide]
            visitor.page.close()


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as temporary_directory:
        print_table(
            ["Page", "Action", "Time (ms)", "÷ empty page"],
            measure_pages(launch_chromium(playwright), temporary_directory),
        )
