"""Each feature's run time through the library, the command line and the dashboard, on a small and a large input.

The command's time includes starting Python. The page is timed in Chromium with an empty cache, from navigation or the
last upload until it is idle. Arguments select the features whose names contain them.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import BrowserContext, sync_playwright

import causalsim as cs
from benchmarks.feature_cases import Feature, build_features
from benchmarks.timing import print_table
from tests.browser.driver import Visitor, launch_chromium, run_server

SIZES = {
    "14 columns, 2,000 rows": cs.Scenario(hidden=2, n=2000, seed=7001),
    "60 columns, 50,000 rows": cs.Scenario(blocks=9, block_size=7, micro_density=0.3, hidden=3, n=50_000, seed=7002),
}


def measure_once(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def measure_page(context: BrowserContext, url: str, feature: Feature) -> float:
    context.clear_cookies()
    visitor, started = Visitor(page := context.new_page()), time.perf_counter()
    page.goto(f"{url}/{feature.page}")
    page.locator(".cs-lead, .cs-problem").first.wait_for(timeout=300_000)
    for step in feature.steps:
        visitor.wait_until_idle()
        started = time.perf_counter()
        if isinstance(step, str):
            page.get_by_role("button", name=step).click()
            page.get_by_text("Best setting", exact=True).wait_for(timeout=300_000)
        else:
            visitor.upload(step[1], index=step[0])
    if feature.download:
        visitor.wait_until_idle()
        started = time.perf_counter()
        visitor.download(feature.download)
    else:
        visitor.capture_screen()
    elapsed = time.perf_counter() - started
    page.close()
    return elapsed


def measure_features(context: BrowserContext, url: str, scenario: cs.Scenario) -> Iterator[list[object]]:
    program = Path(sys.executable).with_name("causalsim")
    for feature in build_features(scenario):
        if sys.argv[1:] and not any(word in feature.name for word in sys.argv[1:]):
            continue
        command = [program, *feature.command.split()]
        by_command = feature.command and measure_once(
            lambda c=command: subprocess.run(c, check=True, capture_output=True)
        )
        # The faster of two calls, since the first includes imports.
        by_call = min(measure_once(feature.call) for _ in range(2))
        yield [
            feature.name,
            by_call,
            by_command,
            feature.page and min(measure_page(context, url, feature) for _ in range(2)),
        ]


if __name__ == "__main__":
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as directory,
        chdir(directory),
        run_server(directory) as url,
    ):
        profile = launch_chromium(playwright).new_context(viewport={"width": 1280, "height": 720})
        for size, case in SIZES.items():
            print_table([size, "Library (s)", "Command (s)", "Page (s)"], measure_features(profile, url, case))
