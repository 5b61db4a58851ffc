"""A real server and a real Chromium."""

import os
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import Visitor, find_chromium, launch_chromium, run_server
from tests.dashboard.driver import EXAMPLE

# A new server must first load its kernels, which can take minutes on a busy machine.
expect.set_options(timeout=240_000)
VIEWPORT = {"width": 1280, "height": 720}


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        if not find_chromium(playwright):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
        # One renderer process keeps the scripts compiled, and no page runs long enough to repay optimizing them.
        yield launch_chromium(playwright, "--process-per-site", "--js-flags=--no-turbofan --no-maglev")


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("elsewhere")) as address:
        yield address


@pytest.fixture(scope="session")
def profile(browser, server):
    """Shared by the tests for its cache of Streamlit's scripts. Each test starts without a cookie."""
    context = browser.new_context(viewport=VIEWPORT)
    context.new_page().goto(f"{server}/_stcore/health")  # Keeps the renderer process alive between tests.
    return context


@pytest.fixture
def visit(browser, profile, server):
    """Opens pages, and fails the test on any script error, traceback or outside request."""
    pages, errors = [], []
    profile.clear_cookies()

    def open_page(path, address=server, new_profile=False, wait=True):
        pages.append(page := browser.new_page(viewport=VIEWPORT) if new_profile else profile.new_page())
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "BidiComponent" in message.text and errors.append(message.text))
        page.on(
            "request",
            lambda request: urlsplit(request.url).hostname in (None, "localhost") or errors.append(request.url),
        )
        if "://" not in path and not re.search("[?&]s=", path):
            path += f"{'&' if '?' in path else '?'}s={EXAMPLE.to_link()}"
        page.goto(path if "://" in path else f"{address}/{path}")
        if not wait:
            return Visitor(page)
        expect(page.locator(".cs-lead, .cs-problem").first).to_be_visible()
        return Visitor(page).wait_until_idle()

    yield open_page
    traceback_count = sum(page.get_by_test_id("stException").count() for page in pages)
    for page in pages:
        page.close()
    assert (errors, traceback_count) == ([], 0)
