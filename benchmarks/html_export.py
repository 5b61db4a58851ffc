"""The time and size of exported pages, and the time from a click on one to its next frame."""

import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

import causalsim as cs
from benchmarks.timing import print_table
from causalsim.teaching.course import load_course, write_course
from pages._ui.state import DEFAULT_SCENARIO
from tests.browser.driver import launch_chromium

SCENARIOS = {
    "The default model": DEFAULT_SCENARIO,
    "30 nodes": cs.Scenario(blocks=6, block_size=5, hidden=3, seed=8101),
    "100 nodes": cs.Scenario(blocks=20, block_size=5, macro_density=0.2, hidden=3, seed=8102),
}
# Clicks at the start of a frame. A message that is posted then arrives after that frame's layout and paint.
MEASURE_CLICKS = """async (selector) => {
    const times = [];
    for (let index = 0; index < 60; index++) {
        await new Promise(requestAnimationFrame);
        const targets = document.querySelectorAll(selector), start = performance.now(), channel = new MessageChannel();
        targets[index % targets.length].dispatchEvent(new MouseEvent("click", { bubbles: true }));
        await new Promise((resolve) => ((channel.port1.onmessage = resolve), channel.port2.postMessage(0)));
        times.push(performance.now() - start);
    }
    return times;
}"""


def get_browser_cpu_seconds() -> float:
    return sum(sum(process.cpu_times()[:2]) for process in psutil.Process().children(recursive=True))


def main() -> None:
    cs.to_html(cs.Graph.parse("A --> B"))  # Imports are not timed.
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        page, path, rows = launch_chromium(playwright).new_page(), Path(directory, "model.html"), []
        for name, scenario in SCENARIOS.items():
            started = time.process_time()
            html = cs.to_html(scenario)
            seconds = time.process_time() - started
            path.write_text(html, "utf-8")
            page.goto(path.as_uri())
            browser_started = get_browser_cpu_seconds()
            clicks = page.evaluate(MEASURE_CLICKS, "[role=switch]")
            click_cpu_ms = 1000 * (get_browser_cpu_seconds() - browser_started) / len(clicks)
            state_count = 2 ** page.get_by_role("switch").count()
            rows.append((name, state_count, seconds, path.stat().st_size / 1e6, click_cpu_ms, median(clicks)))
        print_table(["Page", "States", "Export (CPU s)", "MB", "Click (CPU ms)", "Click (median ms)"], rows)
        started = time.process_time()
        site = write_course(lessons := load_course(), Path(directory, "site"), "Course").parent
        megabytes = sum(file.stat().st_size for file in site.iterdir()) / 1e6
        print(f"\n{len(lessons)} lessons: {time.process_time() - started:.1f} CPU s, {megabytes:.1f} MB.")


if __name__ == "__main__":
    main()
