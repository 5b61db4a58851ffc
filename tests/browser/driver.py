"""Starting the `causalsim` command, and acting on its pages as a user does."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import causalsim as cs

# A request in flight counts as busy, however long the server takes to start on it.
TRACK_REQUESTS = """() => {
    window.idlePolls = 0;
    if (window.requestCount !== undefined) return;
    window.requestCount = 0;
    const send = WebSocket.prototype.send;
    const onMessage = () => Object.assign(window, { isAwaitingResponse: false, idlePolls: 0 });
    WebSocket.prototype.send = function (message) {
        Object.assign(window, { isAwaitingResponse: true, idlePolls: 0, requestCount: requestCount + 1 });
        this.addEventListener("message", onMessage);
        send.call(this, message);
    };
}"""
IS_IDLE = """() => {
    const figures = [...document.querySelectorAll(".stBidiComponent *")].map((host) => host.shadowRoot?.figure);
    const isScriptIdle = document.querySelector('[data-test-script-state="notRunning"]');
    const waiting = window.isAwaitingResponse || document.querySelector('[data-testid="stSkeleton"]');
    const hasPendingActions = figures.some((figure) => figure?.pending.length);
    window.idlePolls = isScriptIdle && !waiting && !hasPendingActions ? window.idlePolls + 1 : 0;
    return window.idlePolls >= 5;
}"""

ARE_CHARTS_DRAWN = """() =>
    [...document.querySelectorAll(".stPlotlyChart")].every((chart) => chart.querySelector(".main-svg"))"""
CAPTURE_SCREEN = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)].filter((one) => !one.closest(".st-key-notices"));
    const figures = all(".stBidiComponent *").map((host) => host.shadowRoot?.figure).filter(Boolean);
    return {
        path: location.pathname,
        text: all('[class^="cs-"], .stTable, .stMultiSelect, .stSlider').map((one) => one.textContent),
        fields: all('input:not([type="file"]), textarea').map((one) => [one.value, one.checked]),
        selected: all('[aria-selected="true"], button[aria-checked="true"]').map((one) => one.textContent),
        graphs: figures.map(({ data }) => data.panels.map((panel) => [
            panel.title, panel.note, panel.hidden, panel.tags, panel.edges.map((edge) => edge.id + edge.color).sort(),
        ])),
        charts: all(".js-plotly-plot").map((chart) => chart.data.map((trace) => JSON.stringify([trace.x, trace.y]))),
    };
}"""


def find_chromium(playwright):
    bundled = playwright.chromium.executable_path
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    candidates = [*map(shutil.which, names), Path(bundled).exists() and bundled]
    return next(filter(None, candidates), None)


def launch_chromium(playwright, *extra_arguments):
    arguments = ["--disable-background-networking", "--disable-component-update", *extra_arguments]
    return playwright.chromium.launch(executable_path=find_chromium(playwright), args=arguments)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for_port(port, process):
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert process.poll() is None, "The server stopped."
        time.sleep(0.05)
    raise TimeoutError(port)


@contextmanager
def run_server(directory, command=None):
    port = find_free_port()
    command = command or [Path(sys.executable).with_name("causalsim"), "--no-browser", "--port"]
    with subprocess.Popen(
        [*command, str(port)], cwd=directory, stdout=subprocess.DEVNULL, start_new_session=True
    ) as process:
        try:
            wait_for_port(port, process)
            yield f"http://localhost:{port}"
        finally:
            with suppress(ProcessLookupError):  # The server may have failed to start.
                os.killpg(process.pid, signal.SIGKILL)


class Visitor:
    def __init__(self, page):
        self.page, self.last_click = page, 0j
        self.lead = page.locator(".cs-lead").first

    def wait_until_idle(self):
        """Wait until the script is idle, with no pending action, for five consecutive polls."""
        self.page.evaluate(TRACK_REQUESTS)
        self.page.wait_for_function(IS_IDLE, polling=40, timeout=90_000)
        return self

    @contextmanager
    def expect_request(self):
        """Wait, on exit, for a debounced control to send its request."""
        before = self.page.evaluate("requestCount")
        yield
        self.page.wait_for_function(f"requestCount > {before}")

    def navigate_to(self, title):
        self.page.get_by_test_id("stHeader").get_by_role("link", name=title).click()
        return self.wait_until_idle()

    def navigate_back(self):
        self.page.go_back()
        return self.wait_until_idle()

    def navigate_forward(self):
        self.page.go_forward()
        return self.wait_until_idle()

    def reload(self):
        self.page.reload()
        self.page.locator(".cs-lead, .cs-problem").first.wait_for(timeout=90_000)
        return self.wait_until_idle()

    def capture_screen(self):
        """Return the page's text, tables, controls, graphs and charts, without transient notices."""
        self.wait_until_idle().page.wait_for_function(ARE_CHARTS_DRAWN, timeout=90_000)
        return self.page.evaluate(CAPTURE_SCREEN)

    def get_scenario(self):
        return cs.Scenario.from_link(self.page.url)

    def evaluate_figure(self, expression, argument=None):
        """Evaluate JavaScript with the first graph component as `figure`."""
        return self.page.locator(".figure").first.evaluate(f"({{figure}}, argument) => {expression}", argument)

    def get_edges(self, panel):
        return sorted(self.evaluate_figure(f"figure.panels[{panel}].edges.getIds()"))

    def get_position(self, name, panel=0):
        """Return the window coordinates of a node, or of the midpoint of an edge."""
        return self.evaluate_figure(
            f"""{{
            const {{ canvas, network }} = figure.panels[{panel}];
            const position = network.body.nodes[argument] ?? network.body.edges[argument].edgeType.getPoint(0.5);
            const [box, inside] = [canvas.getBoundingClientRect(), network.canvasToDOM(position)];
            return [box.x + inside.x, box.y + inside.y];
            }}""",
            name,
        )

    def click(self, name, panel=0):
        return self.click_at(*self.get_position(name, panel))

    def click_at(self, x, y):
        """Click at (`x`, `y`), after a delay if the click would otherwise count as a double click."""
        if abs(complex(x, y) - self.last_click) < 10:
            self.page.wait_for_timeout(450)
        self.last_click = complex(x, y)
        self.page.mouse.click(x, y)
        return self.wait_until_idle()

    def click_button(self, label):
        self.page.get_by_role("button", name=label).first.click()
        return self.wait_until_idle()

    def step_slider(self, label, key="ArrowRight"):
        with self.expect_request():
            self.page.get_by_role("slider", name=label).first.press(key)
        return self.wait_until_idle()

    def download(self, label):
        with self.page.expect_download() as pending:
            self.page.get_by_role("button", name=label).first.click()
        return pending.value.path()

    def upload(self, name, content=None, index=0):
        """Upload `content` as `name` to uploader `index`. Without `content`, `name` is a path."""
        file = name if content is None else {"name": name, "mimeType": "text/plain", "buffer": content}
        before = self.page.evaluate("requestCount")
        # The script is idle while the file is transferred.
        with self.page.expect_response(lambda response: response.request.method == "PUT", timeout=90_000):
            self.page.locator("input[type=file]").nth(index).set_input_files(file)
        # One request for the upload URL, and one to rerun the page with the file.
        self.page.wait_for_function(f"requestCount > {before + 1}")
        return self.wait_until_idle()

    def select_option(self, label, option):
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option).first.click()
        return self.wait_until_idle()
