import gc
import sys

import numpy as np
import pandas as pd
import pytest
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager

import causalsim as cs
from causalsim import limits
from pages._ui import computation_cache, store
from pages._ui.your_data import table_source
from tests.dashboard.driver import (
    click_button,
    find_widget,
    get_alert_text,
    get_trace_values,
    open_page,
    run_page,
    upload_file,
)

pytestmark = pytest.mark.usefixtures("browser_token")


def test_eviction_takes_the_oldest_entry_of_the_largest_token():
    cache = store.Store(total_bytes=1_000_000, bytes_per_token=600_000, ttl_seconds=60)
    cache.put("student", "model", 1, size=100_000)
    for name in "abc":
        cache.put("greedy", name, name, size=190_000)
    cache.get("greedy", "a")
    cache.put("third", "table", 2, size=400_000)
    assert [cache.get("greedy", name) for name in "abc"] == ["a", None, "c"]
    assert (cache.get("student", "model"), cache.get("third", "table"), cache.get("third", "model")) == (1, 2, None)
    assert not cache.put("student", "huge", 3, size=600_000)


@pytest.mark.parametrize("size", [700_000, 550_000], ids=["over the quota", "largest in a full store"])
def test_a_refused_value_changes_nothing(size):
    cache = store.Store(total_bytes=1_000_000, bytes_per_token=600_000, ttl_seconds=60)
    cache.put("other", "table", "theirs", size=500_000)
    cache.put("token", "table", "old", size=1_000)
    cache.put("token", "model", "small", size=1_000)
    assert not cache.put("token", "table", "new", size=size)
    assert [cache.get("token", "table"), cache.get("token", "model")] == ["old", "small"]
    assert cache.get("other", "table") == "theirs"


@pytest.mark.parametrize("script", [r"import os; os.write(1, b'warning \xff\n')", "raise SystemExit(1)"])
def test_no_page_waits_for_a_compiler_that_misbehaves(script, monkeypatch):
    popen, command = computation_cache.subprocess.Popen, [sys.executable, "-c", script]
    monkeypatch.setattr(computation_cache.subprocess, "Popen", lambda _, **options: popen(command, **options))
    assert all(event.wait(30) for event in computation_cache.start_compiling.__wrapped__().values())


def test_an_entry_expires_only_when_unused(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(store.time, "monotonic", lambda: now[0])
    cache = store.Store(10**6, 10**6, ttl_seconds=60)
    cache.put("token", "used", 1)
    cache.put("token", "idle", 2)
    for now[0] in (50.0, 100.0):
        assert cache.get("token", "used") == 1
    assert cache.get("token", "idle") is None


def test_estimated_size_of_a_table_is_its_buffer_size():
    assert store.estimate_size(pd.DataFrame(np.zeros((100_000, 10)))) == pytest.approx(8e6, rel=0.01)


def test_a_value_with_a_closure_has_a_size():
    assert store.estimate_size([np.zeros(10**5), lambda: None]) == pytest.approx(8e5, rel=0.01)


def test_an_upload_at_the_limit_fits_the_per_token_quota():
    size = store.estimate_size(table_source.Upload("t.csv", bytes(limits.TABLE_BYTES)))
    assert size == pytest.approx(limits.TABLE_BYTES, rel=0.01) and size < store.USER_DATA.bytes_per_token


@pytest.mark.parametrize(
    ("page", "parameters", "what"),
    [
        ("model", {"s": "~kept-0a"}, "model too large for a link"),
        ("your_data", {"source": "uploaded", "table": "~kept-0a"}, "uploaded table"),
        ("start", {"lesson": "uploaded", "lesson_file": "~kept-0a"}, "uploaded lesson"),
    ],
)
def test_a_page_reports_an_expired_handle(page, parameters, what):
    alerts = get_alert_text(open_page(page, **parameters))
    assert what in alerts and "It has expired" in alerts


def test_streamlit_keeps_no_copy_of_an_upload(monkeypatch):
    managers, add = [], MemoryUploadedFileManager.add_file
    monkeypatch.setattr(
        MemoryUploadedFileManager, "add_file", lambda instance, *rest: (managers.append(instance), add(instance, *rest))
    )
    test = open_page("your_data")
    upload_file(test, "Upload a table", "t.csv", "a,b\n1,2\n")
    assert test.session_state["Upload a table"].getvalue() == b""
    assert [list(files) for files in managers[0].file_storage.values()] == [[]]


def count_live_tables(column):
    gc.collect()
    return sum(type(instance) is pd.DataFrame and column in instance.columns for instance in gc.get_objects())


def test_a_removed_table_is_garbage_collected():
    test = open_page("your_data", data_tab="Columns")
    upload_file(test, "Upload a table", "t.csv", cs.Scenario().sample().add_prefix("removed ").to_csv(index=False))
    run_page(find_widget(test, "selectbox", "Change a column").set_value("removed A1"))
    assert count_live_tables("removed A1")
    click_button(test, "× Remove t")
    assert not count_live_tables("removed A1")


def test_a_redrawn_chart_releases_its_earlier_tables():
    table = cs.sweep(cs.Scenario(blocks=2), {"n": [50]}, ["empty"], repeats=4, jobs=1).rename(columns={"n": "redrawn"})
    test, live_counts = open_page("sweep", study="file"), []
    for row_count in (2, 3, 4):
        upload_file(test, "Results", "r.csv", table[:row_count].to_csv(index=False))
        assert get_trace_values(test, 0, 1) == pytest.approx([table.shd[:row_count].mean()])
        store.USER_DATA.clear(store.get_token())
        live_counts.append(count_live_tables("redrawn"))
    assert live_counts[0] == live_counts[-1]


def test_the_cache_key_covers_the_function_and_all_arguments():
    key, scenario, table = computation_cache.make_cache_key, cs.Scenario(), cs.Scenario().sample()
    assert key((cs.Trial(scenario).run, ["pc"], {"alpha": 0.1})) == key(
        (cs.Trial(scenario).run, ["pc"], {"alpha": 0.1})
    )
    graphs = [cs.Graph.parse(text) for text in ("A --> B", "B; A --> B", "mag: A --> B")]
    others = [cs.Trial(scenario).run, cs.Trial(scenario.replace(n=99)).run, table, table.copy(), *graphs]
    assert len(set(map(key, others))) == len(others)
