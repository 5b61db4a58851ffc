"""Timing a call, and printing results as a Markdown table."""

import time
from collections.abc import Callable, Iterable, Sequence
from statistics import median


def measure_seconds(call: Callable[[], object], budget: float = 0.4) -> float:
    """The median time of as many calls as fit the budget. A first, short call is a warm-up and is not counted."""
    times: list[float] = []
    while sum(times) < budget or (len(times) == 1 and times[0] < 3):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return median(times[1:] or times)


def measure_cpu_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """Return the least CPU time of `repeats` calls."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        call()
        times.append(time.process_time() - started)
    return min(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(format_cell(cell) for cell in row) + " |", flush=True)


def format_cell(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
