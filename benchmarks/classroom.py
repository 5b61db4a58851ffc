"""Load test: 30 clients on one loopback server, for 10 minutes or the number given as the argument.

Each client uses Streamlit's WebSocket protocol, uploads its own table, and every 2 to 6 seconds moves a slider or
changes page. Two more clients run a large sweep and 500-node searches throughout. All share the server's cores.
"""

import asyncio
import random
import re
import sys
import tempfile
import time
from itertools import count
from typing import Any
from urllib.parse import parse_qs, urlencode

import numpy as np
import psutil
import requests
import websockets
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.Common_pb2 import FileURLsRequest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.util import calc_hash

import causalsim as cs
from app import PAGE_TITLES
from benchmarks.timing import print_table
from pages._ui.store import COOKIE_NAME
from tests.browser.driver import run_server

CLIENT_COUNT = 30


class Client:
    def __init__(self, socket: Any, scenario: cs.Scenario, page: str, **parameters: str) -> None:
        self.socket, self.seed, self.page = socket, scenario.seed, page
        self.query = urlencode({"s": scenario.to_link(), **parameters})
        self.cached: dict[str, ForwardMsg] = {}
        self.elements: list[Any] = []
        self.initial_values: dict[str, float] = {}
        self.errors: list[str] = []
        # The ids of the clients whose column names appeared in the server's messages.
        self.seen_client_ids: set[int] = set()

    async def rerun(self, **widget: Any) -> float:
        """Rerun with one widget changed, and return the seconds until the page is complete."""
        message, started = BackMsg(), time.perf_counter()
        rerun = message.rerun_script
        rerun.query_string, rerun.page_script_hash = self.query, calc_hash(self.page)
        rerun.cached_message_hashes.extend(self.cached)
        if widget:
            rerun.widget_states.widgets.add(**widget)
        await self.socket.send(message.SerializeToString())
        self.elements = []
        async for data in self.socket:
            reply = ForwardMsg.FromString(data)
            self.seen_client_ids.update(map(int, re.findall(rb"visitor(\d+)_", data)))
            if reply.metadata.cacheable and not reply.ref_hash:
                self.cached[reply.hash] = reply
            reply = self.cached.get(reply.ref_hash, reply)
            if reply.HasField("page_info_changed"):
                self.query = reply.page_info_changed.query_string
                if any(cs.Scenario.from_link(link).seed != self.seed for link in parse_qs(self.query).get("s", [])):
                    self.errors.append("another visitor's model")
            if reply.delta.HasField("new_element"):
                self.elements.append(element := reply.delta.new_element)
                self.errors += [f"an exception on {self.page}"] * element.HasField("exception")
            if reply.HasField("script_finished") and reply.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                return time.perf_counter() - started
        raise ConnectionError

    async def upload(self, url: str, http_session: requests.Session) -> float:
        """Upload a table whose column names contain this client's id, and return the page's latency in seconds."""
        data = cs.Scenario(seed=self.seed, n=2000).sample().add_prefix(f"visitor{self.seed}_")
        await self.socket.send(BackMsg(file_urls_request=FileURLsRequest(file_names=["own.csv"])).SerializeToString())
        while not (reply := ForwardMsg.FromString(await self.socket.recv())).HasField("file_urls_response"):
            pass
        (file_url,), xsrf_headers = (
            reply.file_urls_response.file_urls,
            {"X-Xsrftoken": str(http_session.cookies["_streamlit_xsrf"])},
        )
        await asyncio.to_thread(
            http_session.put, url + file_url.upload_url, files={"file": data.to_csv(index=False)}, headers=xsrf_headers
        )
        (control,) = (e.file_uploader.id for e in self.elements if e.HasField("file_uploader"))
        return await self.rerun(
            id=control, file_uploader_state_value={"uploaded_file_info": [{"file_id": file_url.file_id}]}
        )

    def choose_slider_change(self, rng: random.Random) -> dict[str, Any]:
        """Return the widget state of a random slider, moved to within two steps of its initial value."""
        sliders = [e.slider for e in self.elements if e.HasField("slider") and len(e.slider.default) == 1]
        if not sliders:
            return {}
        slider = rng.choice(sliders)
        current = (
            list(slider.options).index(slider.raw_value[0]) if slider.raw_value else (slider.value or slider.default)[0]
        )
        start = self.initial_values.setdefault(slider.id, current)
        value = min(max(start + slider.step * rng.randint(-2, 2), slider.min), slider.max)
        if slider.options:
            return {"id": slider.id, "string_array_value": {"data": [slider.options[int(value)]]}}
        return {"id": slider.id, "double_array_value": {"data": [value]}}


def connect(url: str, **options: Any) -> Any:
    return websockets.connect(f"{url.replace('http', 'ws')}/_stcore/stream", max_size=None, **options)


async def simulate_student(
    url: str, client_id: int, deadline: float, times: list[tuple[str, float]], errors: list[str]
) -> bool:
    """Use random pages until `deadline`. Return whether the server displayed this client's table."""
    rng = random.Random(client_id)
    await asyncio.sleep(rng.uniform(0, 10))
    http_session = requests.Session()
    for path in ("/", "/_stcore/health"):
        await asyncio.to_thread(http_session.get, url + path)
    async with connect(
        url, additional_headers={"Cookie": f"{COOKIE_NAME}={http_session.cookies[COOKIE_NAME]}"}
    ) as socket:
        client = Client(socket, cs.Scenario(seed=client_id, hidden=2), "start")
        while time.monotonic() < deadline:
            widget = client.choose_slider_change(rng) if rng.random() < 0.75 else {}
            if not widget:
                client.page = rng.choice(list(PAGE_TITLES))
            times.append((client.page, await client.rerun(**widget)))
            await asyncio.sleep(rng.uniform(2, 6))
            if client.page == "your_data" and not client.seen_client_ids:
                times.append((client.page, await client.upload(url, http_session)))
                await asyncio.sleep(rng.uniform(2, 6))
        errors += client.errors + ["another visitor's columns"] * bool(client.seen_client_ids - {client_id})
        return client_id in client.seen_client_ids


async def run_sweep_load(url: str) -> None:
    async with connect(url) as socket:
        client = Client(socket, cs.Scenario(blocks=12), "sweep", repeats="500", sweep_methods="Frugal search")
        while True:
            run = [e.button.id for e in client.elements if e.HasField("button") and e.button.label == "Run"]
            await client.rerun(**({"id": run[0], "trigger_value": True} if run else {}))
            await asyncio.sleep(1)


async def run_search_load(url: str) -> None:
    for seed in count():
        scenario = cs.Scenario(blocks=25, block_size=20, micro_density=0.9, links=5, n=100_000, seed=seed)
        async with connect(url) as socket:
            await Client(socket, scenario, "discovery").rerun()


async def run_load_test(url: str, minutes: int) -> None:
    times: list[tuple[str, float]] = []
    errors: list[str] = []
    background_tasks = [asyncio.create_task(load(url)) for load in (run_sweep_load, run_search_load)]
    students = asyncio.gather(
        *(simulate_student(url, index, time.monotonic() + 60 * minutes, times, errors) for index in range(CLIENT_COUNT))
    )
    (server,), memory = psutil.Process().children(), []
    for _ in range(6 * minutes):
        await asyncio.sleep(10)
        memory.append((get_rss_megabytes(server), sum(map(get_rss_megabytes, server.children(recursive=True)))))
    uploads = sum(await students)
    errors += [repr(task.exception()) for task in background_tasks if task.done()]
    groups = {title: [elapsed for page, elapsed in times if page == name] for name, title in PAGE_TITLES.items()}
    groups["All"] = [elapsed for _, elapsed in times]
    rows = [
        [title, len(latencies), *np.quantile(latencies, [0.5, 0.95]), f"{np.mean(np.less(latencies, 1)):.1%}"]
        for title, latencies in groups.items()
    ]
    print_table(["Page", "Actions", "Median (s)", "95th percentile (s)", "Within 1 s"], rows)
    windows = [memory[index : index + 30] for index in range(0, len(memory), 30)]
    medians = [
        [f"{5 * index} to {min(5 * index + 5, minutes)}", *np.median(window, axis=0)]
        for index, window in enumerate(windows)
    ]
    print_table(["Minutes", "Server (MB)", "Its workers (MB)"], medians)
    print(f"\n{uploads} visitors saw their own table. Faults: {errors}")


def get_rss_megabytes(process: psutil.Process) -> float:
    try:
        return process.memory_info().rss / 10**6
    except psutil.NoSuchProcess:
        return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, run_server(directory) as server_url:
        asyncio.run(run_load_test(server_url, int(sys.argv[1]) if sys.argv[1:] else 10))
