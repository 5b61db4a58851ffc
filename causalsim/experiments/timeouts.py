"""Timeouts for one run of a method."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from causalsim.parallel import Progress

# Called with the seconds left whenever a timeout starts, and with None when it ends. A worker tells its supervisor.
TIMEOUT_LISTENER = ContextVar[Callable[[float | None], object]]("timeout_listener", default=lambda seconds: None)
_ACTIVE_TIMEOUT = ContextVar[float | None]("active_timeout", default=None)


class RunTimeout(BaseException):
    """A run exceeded its timeout. It is not an `Exception`, which the method itself might catch."""


def make_deadline_callback(seconds: float | None) -> Progress:
    """Return a progress callback that raises `RunTimeout` once `seconds` have passed."""
    if seconds is None:
        return None
    deadline = time.monotonic() + seconds

    def check_deadline(_: float) -> None:
        if time.monotonic() > deadline:
            raise RunTimeout

    return check_deadline


@contextmanager
def interrupt_after(seconds: float | None) -> Iterator[None]:
    """Raise `RunTimeout` after `seconds` in code that reports no progress.

    This uses SIGALRM, so compiled code, Windows and threads other than the main one rely on `TIMEOUT_LISTENER`.
    """
    if seconds is None:
        yield
        return

    def raise_timeout(*_: object) -> None:
        raise RunTimeout

    previous_handler = signal.signal(signal.SIGALRM, raise_timeout) if _can_use_alarm() else None
    try:
        with _ACTIVE_TIMEOUT.set(seconds):
            restart_timeout()
            yield
    finally:
        _set_timer(None)
        if previous_handler is not None:
            signal.signal(signal.SIGALRM, previous_handler)


def restart_timeout() -> None:
    """Restart the timer of the enclosing `interrupt_after`, if there is one."""
    if (seconds := _ACTIVE_TIMEOUT.get()) is not None:
        _set_timer(seconds)


def _set_timer(seconds: float | None) -> None:
    if _can_use_alarm():
        signal.setitimer(signal.ITIMER_REAL, 0)  # The listener must not be interrupted.
    TIMEOUT_LISTENER.get()(seconds)
    if _can_use_alarm() and seconds:
        signal.setitimer(signal.ITIMER_REAL, seconds, 0.5)


def _can_use_alarm() -> bool:
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
