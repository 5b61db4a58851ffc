"""The findings and exports that the sweep command produces from its results."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

from causalsim.errors import CausalSimError, check_choice
from causalsim.experiments.figures import sweep_figure, sweep_table
from causalsim.experiments.method_comparison import compare_methods
from causalsim.experiments.rescoring import rescore
from causalsim.experiments.results_file import read_results
from causalsim.experiments.study import Study
from causalsim.experiments.tuned_comparison import compare_tuned_methods
from causalsim.experiments.tuning import check_tunable
from causalsim.plots.sweep_figure import SUFFIXES
from causalsim.plots.sweep_table import TABLE_SUFFIXES
from causalsim.scenarios.quantities import SCORES


class SweepReport:
    """The reporting options of a sweep. They are validated on construction, before any run starts."""

    def __init__(
        self,
        study: Study,
        results: Path,
        outcomes: Sequence[str],
        truth: str | None,
        metrics: Sequence[str],
        tune: bool,
        exports: Sequence[Path],
        force: bool,
    ) -> None:
        self.study, self.results, self.exports = study, results, exports
        self.scored_study = study.with_scoring(truth or study.truth, {name.split(":")[-1]: name for name in metrics})
        self.scored_study.check_options()
        available = [*((*SCORES, *self.scored_study.metrics) if study.methods else ()), *study.figures]
        self.outcomes = outcomes or available[:1]
        self.outcome = self.outcomes[0]
        for outcome in self.outcomes:
            check_choice("--outcome", outcome, available)
        self.is_tuning = tune and bool(check_tunable(self.scored_study, self.outcome))
        for path in exports:
            check_choice("The file extension of --export", path.suffix.lower(), SUFFIXES)
            if path.resolve() == results.resolve():
                raise CausalSimError(f"Exporting to {path} would replace the results. Choose another name.")
        self.force = force
        self._check_exports()

    def _check_exports(self) -> None:
        for path in () if self.force else self.exports:
            if path.exists():
                raise CausalSimError(f"{path} exists. Choose another --export, or pass --force to overwrite it.")

    def _load_table(self) -> pd.DataFrame:
        table = read_results(self.results, self.study)
        return table if self.scored_study == self.study else rescore(self.scored_study, table)

    def generate_findings(self) -> Iterator[str]:
        """Save the exports, and yield the text of the method comparison, after tuning if requested."""
        self._check_exports()  # A file may have appeared during the sweep.
        load_table = cache(self._load_table)
        for path in self.exports:
            if len(self.outcomes) > 1 and path.suffix.lower() in TABLE_SUFFIXES:
                sweep_table(load_table(), self.outcomes).save(path)
            else:
                sweep_figure(load_table(), self.outcome).save(path)
        if self.is_tuning:
            yield str(compare_tuned_methods(self.scored_study, load_table(), self.outcome))
        elif len(self.study.methods) > 1:
            with suppress(CausalSimError):  # The comparison is optional, so its failure is not an error.
                yield str(compare_methods(load_table(), self.outcome))
