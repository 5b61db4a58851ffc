"""A cache of finished rows, keyed by scenario, method and options, so that different studies share results."""

from collections.abc import Callable, Hashable
from hashlib import blake2b
from itertools import product

from causalsim.experiments.algorithms import BUILT_IN, MODEL
from causalsim.experiments.runs import Batch, Row
from causalsim.experiments.study import Cell, Study

# One method in one cell: maps each seed to its row and the seconds taken to compute it.
CacheEntry = dict[int, tuple[Row, float]]


class ResultCache:
    """The rows of a study of built-in methods, stored in the entries that `get_entry` returns for each key."""

    def __init__(self, study: Study, get_entry: Callable[[Hashable], CacheEntry]) -> None:
        self.study, self.entries = study, dict[Hashable, CacheEntry]()
        self._by_cell: dict[tuple[int, str], CacheEntry] = {}
        graph_digest = blake2b(study.scenario.model_dump_json(include={"graph"}).encode()).digest()
        for cell_index in range(study.cell_count):
            cell = study.get_cell(cell_index)
            scenario_digest = blake2b(
                graph_digest + cell.scenario.model_dump_json(exclude={"graph", "seed"}).encode()
            ).digest()
            for method in study.row_methods:
                if (key := (scenario_digest, self._make_method_key(cell, method))) not in self.entries:
                    self.entries[key] = get_entry(key)
                self._by_cell[cell_index, method] = self.entries[key]

    def _make_method_key(self, cell: Cell, method: str) -> Hashable:
        if method == MODEL:
            return self.study.figures, cell.settings
        return (
            method,
            self.study.truth,
            *(cell.settings.get(option.name, option.default) for option in BUILT_IN[method].options),
        )

    def has_row(self, run: int, method: str) -> bool:
        repeat, cell_index = divmod(run, self.study.cell_count)
        return self.study.get_seed(repeat) in self._by_cell[cell_index, method]

    def add_batch(self, batch: Batch) -> None:
        keys = ((task.run % self.study.cell_count, method) for task in batch.tasks for method in task.methods)
        for key, row in zip(keys, batch.rows, strict=True):
            measured = {name: value for name, value in row.items() if name not in self.study.vary}
            self._by_cell[key].setdefault(row["seed"], (measured, batch.seconds / len(batch.rows)))

    def discard_failures(self) -> None:
        """Remove the study's failed rows, so that they are computed again."""
        for entry, repeat in product(self.entries.values(), range(self.study.repeats)):
            if (cached := entry.get(seed := self.study.get_seed(repeat))) and "failure" in cached[0]:
                entry.pop(seed, None)

    def get_rows(self) -> list[Row]:
        """Return the cached rows, ordered by cell."""
        study, rows = self.study, list[Row]()
        for cell_index, labels in enumerate(product(*study.vary.values())):
            cell = dict(zip(study.vary, labels, strict=True))
            for repeat, method in product(range(study.repeats), study.row_methods):
                if cached := self._by_cell[cell_index, method].get(study.get_seed(repeat)):
                    rows.append(cell | cached[0])
        return rows

    def estimate_remaining_seconds(self) -> float:
        """Estimate the CPU time of the missing rows from each entry's mean. An empty entry contributes zero."""
        seeds, total = set(map(self.study.get_seed, range(self.study.repeats))), 0.0
        # Iterate over copies, since another thread may be adding to the entries.
        for entry in filter(None, map(dict.copy, self.entries.values())):
            total += len(seeds - entry.keys()) * sum(seconds for _, seconds in entry.values()) / len(entry)
        return total
