"""Runs a session's sweep in the shared worker pool, and caches its rows in the user's store."""

import logging
from collections.abc import Callable, Hashable
from hashlib import blake2b
from typing import Literal

import streamlit as st
from joblib import cpu_count

import causalsim as cs
from causalsim import limits
from causalsim.experiments.backends import Batcher
from causalsim.experiments.result_cache import CacheEntry, ResultCache
from causalsim.experiments.runs import Batch, iter_missing_tasks
from causalsim.experiments.shared_pool import Job, SharedPool
from causalsim.experiments.worker import SweepStopped
from pages._ui import query_state, store, streamlit_compat

# A sweep that would take longer than this waits for the Run button.
AUTORUN_SECONDS = 4
ROW_BYTES = 1_000
POOL = SharedPool(cpu_count(), spare_count=6)

type Command = Literal["run", "stop"] | None


class Sweep:
    """A session's sweep. Without a command it runs one repeat, and the rest if they fit in `AUTORUN_SECONDS`."""

    def __init__(self, study: cs.Study) -> None:
        self.study, self.study_hash, self.token = study, hash_study(study), store.get_token()
        self.cache = ResultCache(study, self._get_cache_entry)
        self.job: Job | None = None
        self.error_message = ""
        self.is_page_open = _build_page_open_check()
        # The `swept` parameter outlives the store's entries, and so reveals that they expired.
        self.has_expired = query_state.get_value("swept") == self.study_hash and self.command is None

    @property
    def command(self) -> Command:
        return store.USER_DATA.get(self.token, ("sweep", self.study_hash))

    @property
    def completed_count(self) -> int:
        return self.study.run_count - sum(1 for _ in iter_missing_tasks(self.study, self.cache.has_row))

    @property
    def remaining_seconds(self) -> float:
        return self.cache.estimate_remaining_seconds() / POOL.size

    def send_command(self, command: Command) -> None:
        """Record a click on Run or Stop."""
        self._set_command(command)
        self.error_message, self.has_expired = "", False
        query_state.update_parameters(swept=self.study_hash)

    def retry_failures(self) -> None:
        self.cache.discard_failures()
        self.send_command("run")

    def schedule_runs(self) -> bool:
        """Submit the uncached runs that `command` allows. Return whether a job is running."""
        if job := self.job:
            if not job.is_finished and job.cancelled_at is None and self.command != "stop":
                return True
            self.job = None
            if job.error:
                self._set_command("stop")
                reason = str(job.error)
                if not isinstance(job.error, SweepStopped):
                    logging.getLogger(__name__).error("A sweep's job failed.", exc_info=job.error)
                    reason = f"The sweep stopped on an unexpected {type(job.error).__name__}."
                self.error_message = f"{reason} The finished runs are kept, and Run carries on from them."
        if self.command == "stop":
            return False
        tasks = list(iter_missing_tasks(self.study, self.cache.has_row))
        if self.command is None:
            first_repeat = [task for task in tasks if task.run < self.study.cell_count]
            tasks = first_repeat or (tasks if self.remaining_seconds < AUTORUN_SECONDS else [])
        if not tasks:
            return False
        batcher = Batcher(tasks, len(tasks))

        def is_needed() -> bool:
            return self.job is not None and self.job.batcher is batcher and self.is_page_open()

        self.job = Job(self.study, batcher, self.token, self._add_batch, is_needed, limits.DASHBOARD_RUN_SECONDS)
        POOL.submit_job(self.job)
        return True

    def store_results(self) -> None:
        """Refresh the rows' expiry and size in the store. They go to `store.RESULTS` until there is a command."""
        is_requested = self.command is not None
        for key, entry in self.cache.entries.items():
            is_persistent = is_requested or store.USER_DATA.get(self.token, ("runs", key)) is not None
            (store.USER_DATA if is_persistent else store.RESULTS).put(
                self.token, ("runs", key), entry, len(entry) * ROW_BYTES
            )

    def _add_batch(self, batch: Batch) -> None:
        self.cache.add_batch(batch)
        self.store_results()

    def _set_command(self, command: Command) -> None:
        store.USER_DATA.put(self.token, ("sweep", self.study_hash), command)

    def _get_cache_entry(self, key: Hashable) -> CacheEntry:
        return store.USER_DATA.get(self.token, ("runs", key)) or store.RESULTS.get(self.token, ("runs", key), {})


def get_sweep(study: cs.Study) -> Sweep:
    """Return the session's sweep of `study`, and release its sweep of any other study."""
    sweep = st.session_state.get("sweep")
    if sweep is None or sweep.study_hash != hash_study(study):
        release_sweep()
        sweep = st.session_state["sweep"] = Sweep(study)
    sweep.store_results()
    return sweep


def release_sweep() -> None:
    if sweep := st.session_state.pop("sweep", None):
        sweep.job = None


def hash_study(study: cs.Study) -> str:
    return blake2b(study.to_json().encode(), digest_size=6).hexdigest()


def _build_page_open_check() -> Callable[[], bool]:
    """Return a thread-safe predicate: whether the session is connected and on this page. A background tab counts."""
    return streamlit_compat.make_session_monitor("page")
