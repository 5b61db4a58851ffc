"""The validated specification of a sweep, and its JSON file."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from causalsim import limits
from causalsim.discovery.methods import OPTIONS
from causalsim.errors import CausalSimError, check_choice, check_count, check_number, format_list
from causalsim.experiments.algorithms import (
    MODEL,
    Algorithm,
    Methods,
    find_user_parameters,
    get_accepted_options,
    resolve_methods,
    serialize_method,
)
from causalsim.experiments.axes import (
    FIELDS,
    Axis,
    Changes,
    collect_varied_names,
    get_changed_names,
    serialize_axis,
    to_bounded_list,
    validate_axes,
    validate_setting,
)
from causalsim.experiments.imported_method import ImportedMethod
from causalsim.experiments.model_source import ModelSource, build_trial, check_model_axes, resolve_scenario
from causalsim.experiments.scoring import Metric, Metrics, resolve_metrics
from causalsim.formats.file_io import Source, read_bytes
from causalsim.models.model import Model
from causalsim.scenarios.quantities import FIGURES, SCORES
from causalsim.scenarios.scenario import EXACT_RECORDING, SAMPLE_FIELDS, Scenario
from causalsim.scenarios.schema import parse_fields
from causalsim.scenarios.trials import TRUTHS, Trial

# The columns after the outcomes. `study_id` and `held_fixed` are the same in every row.
TEXT_COLUMNS = ("graph", "study_id", "held_fixed", "failure")
COLUMNS = ("repeat", "seed", "method", "pairs", "truth", *SCORES, *TEXT_COLUMNS)
# The columns of summaries and rankings, whose names an axis therefore cannot have.
STATISTICS = ("mean", "low", "high", "runs", "failures", "difference", "best", "tied", "seeds")


@dataclass(frozen=True)
class Cell:
    """One point of the grid in one repeat: its labels in the table, its scenario and its methods' settings."""

    labels: tuple[Any, ...]
    base: Scenario
    changes: Changes
    settings: Mapping[str, Any]
    model: ModelSource | None = None

    @cached_property
    def trial(self) -> Trial:
        return build_trial(self.base, self.changes, self.model)

    @property
    def scenario(self) -> Scenario:
        return self.trial.scenario


@dataclass(frozen=True, init=False)
class Study:
    """A grid of changes to a scenario, with the methods to run on it and the number of repeats.

    Runs are indexed repeat by repeat, so a study stopped early has covered every cell about equally often.

    Parameters
    ----------
    scenario
        The base `Scenario`, whose seed each repeat replaces; or a `Model`, or a function from a seed to a `Model`.
    vary
        The axes of the grid, as for `sweep`.
    methods
        Built-in names, functions or `"module:function"` references, as a list or a mapping by name.
    figures
        Names from `FIGURES` to compute for each model.
    settings
        Method options that are the same in every cell.
    repeats
        The number of seeds per cell.
    seed
        The study's seed. A repeat's scenario has the seed `seed * 1_000_000 + repeat`.
    time_limit
        The timeout of one method's run, in seconds.
    truth, metrics
        The true graph for all methods, and the user's own scores, as for `sweep`.

    Examples
    --------
    >>> import causalsim as cs
    >>> cs.Study(cs.Scenario(), {"n": [100, 400]}, ["pc"], repeats=5).run_count
    10
    """

    scenario: Scenario
    vary: Mapping[str, Axis]
    methods: Mapping[str, str | Algorithm]
    figures: tuple[str, ...]
    settings: Mapping[str, Any]
    repeats: int
    seed: int
    time_limit: float | None
    truth: str | None
    metrics: Mapping[str, Metric]
    # The user's model. If there is one, `scenario` only describes the sample.
    model: ModelSource | None

    def __init__(
        self,
        scenario: Scenario | ModelSource | str,
        vary: Mapping[str, Any] | None = None,
        methods: Methods = ("pc", "frugal_pc"),
        *,
        figures: Iterable[str] = (),
        settings: Mapping[str, Any] | None = None,
        repeats: int = 20,
        seed: int = 0,
        time_limit: float | None = None,
        truth: str | None = None,
        metrics: Metrics | None = None,
        _from_file: bool = False,
        _code_directory: str | None = ".",
    ) -> None:
        if not isinstance(vary or {}, Mapping) or not isinstance(settings or {}, Mapping):
            raise CausalSimError("vary and settings must be mappings by name.")
        directory = _code_directory and os.path.abspath(_code_directory)
        scenario, model, settings = resolve_scenario(scenario, settings or {}, directory)
        resolved_methods = resolve_methods(methods, directory)
        parameters = find_user_parameters(
            resolved_methods.values(), collect_varied_names(vary or {}) | set(settings or {})
        )
        self.__dict__.update(
            scenario=scenario,
            parameters=parameters,
            vary=validate_axes(vary or {}, parameters),
            methods=resolved_methods,
            figures=tuple(to_bounded_list("figures", figures, "figures", len(FIGURES))),
            settings=frozendict(
                (name, validate_setting(name, value, parameters)) for name, value in (settings or {}).items()
            ),
            repeats=check_count("repeats", repeats, 1, limits.SWEEP_REPEATS),
            seed=check_count("seed", seed, 0, 10**9),
            time_limit=None if time_limit is None else check_number("time_limit", time_limit, 0.001, 10**6),
            truth=truth,
            metrics=resolve_metrics(metrics or {}, directory, (*COLUMNS, *STATISTICS, *(vary or {}))),
            model=model,
        )
        for name in self.figures:
            check_choice("Each item of figures", name, FIGURES)
        if len(set(self.figures)) < len(self.figures):
            raise CausalSimError("figures lists a name twice.")
        if not self.methods and not self.figures:
            raise CausalSimError("Choose at least one method or figure.")
        self._check_axes()
        self._check_truth()
        # Old files may vary an option that their methods lack. They still open, and are refused only when run.
        if not _from_file:
            self.check_options()

    @property
    def parameters(self) -> frozenset[str]:
        """The names of the settings that only user-defined methods accept."""
        return frozenset(self.__dict__["parameters"])

    @property
    def user_functions(self) -> list[Callable[..., Any]]:
        """The user's methods, metrics and model function."""
        return list(filter(callable, (*self.methods.values(), *self.metrics.values(), self.model)))

    @property
    def supported_truths(self) -> tuple[str, ...]:
        """The values of `truth` that can represent this study's models."""
        points = (changes for axis in self.vary.values() for changes in axis.values())
        source = self.model if isinstance(self.model, Model) else self.scenario
        return ("mag", "pag") if source.selected or any(changes.get("selected") for changes in points) else TRUTHS

    def with_scoring(self, truth: str | None, metrics: Metrics) -> Self:
        """Return a copy with another `truth`, and with `metrics` in addition to its own."""
        study, added = copy(self), resolve_metrics(metrics, os.getcwd(), (*COLUMNS, *STATISTICS, *self.vary))
        study.__dict__.update(truth=truth, metrics=frozendict({**self.metrics, **added}))
        study._check_truth()
        return study

    def _check_truth(self) -> None:
        if self.truth is not None:
            check_choice("truth", self.truth, TRUTHS)
            if self.truth not in self.supported_truths:
                raise CausalSimError(f"truth={self.truth!r} cannot represent selected nodes. Use truth='mag' or 'pag'.")

    def _check_axes(self) -> None:
        """Reject an axis that another would override, or whose name is that of a result column."""
        if self.model is not None:
            check_model_axes(self.varied)
        varied: set[str] = set()
        for name, axis in self.vary.items():
            fields = get_changed_names(axis)
            if name in (*COLUMNS, *self.figures, *STATISTICS) or fields & varied:
                raise CausalSimError(f"The axis {name} clashes with a column of the results, or with another axis.")
            varied |= fields

    def check_options(self) -> None:
        """Reject an axis that has no effect, or that varies an option which a user-defined method does not accept."""
        for function in (self.model, *self.metrics.values()):
            if isinstance(function, ImportedMethod):
                _ = function.function  # Raises now, and not in every run, if the import fails.
        axes = {name: get_changed_names(axis) for name, axis in self.vary.items()}
        varied = self.varied
        inactive = set() if varied & {"generator", "weights"} else self.scenario.inactive_fields
        if "selected" in varied:
            inactive.discard("kept_share")
        if not self.methods:
            inactive.update(EXACT_RECORDING)
        if self.scenario.has_fixed_causes and "generator" not in varied:
            inactive.add("hidden")
        if inactive_axes := {name for name, fields in axes.items() if fields and fields <= inactive}:
            raise CausalSimError(
                f"Varying {format_list(sorted(inactive_axes))} would change nothing for this scenario."
            )
        resized = varied & {"generator", "blocks", "block_size", "variables"}
        if resized and "error_variance" not in varied and isinstance(self.scenario.error_variance, Mapping):
            raise CausalSimError(
                f"The errors are set by name, and varying {min(resized)} changes the names. Give one error_variance."
            )
        for name, method in self.methods.items():
            if callable(method) and (
                unsupported := sorted((self.varied_options & OPTIONS.keys()) - get_accepted_options([method]))
            ):
                raise CausalSimError(
                    f"Varying {format_list(unsupported)} would change nothing for {name:.60}, "
                    f"which has no such parameter. Define it as def method(data, {', '.join(unsupported)})."
                )
        if unused := self.varied_options - get_accepted_options(self.methods.values()):
            raise CausalSimError(
                f"Varying {format_list(sorted(unused))} would change nothing: no chosen method takes it."
            )

    @cached_property
    def varied(self) -> frozenset[str]:
        """The names of all scenario fields and options that some axis changes."""
        return frozenset(name for axis in self.vary.values() for changes in axis.values() for name in changes)

    @property
    def varied_options(self) -> frozenset[str]:
        """The names in `varied` that are not scenario fields."""
        return self.varied.difference(FIELDS)

    @cached_property
    def cells_by_data(self) -> tuple[tuple[int, ...], ...]:
        """The cell indices, in groups that differ only in method options and so share a sample."""
        groups: dict[tuple[Any, ...], list[int]] = {}
        axes = (
            [frozendict((field, point[field]) for field in FIELDS if field in point) for point in axis.values()]
            for axis in self.vary.values()
        )
        for index, fields in enumerate(product(*axes)):
            groups.setdefault(fields, []).append(index)
        return tuple(map(tuple, groups.values()))

    @property
    def cell_count(self) -> int:
        """The number of points in the grid."""
        return math.prod(map(len, self.vary.values()))

    @property
    def run_count(self) -> int:
        """The number of cells times the number of repeats."""
        return self.cell_count * self.repeats

    @property
    def row_methods(self) -> list[str]:
        """The `method` column of the rows that one run produces."""
        return [*self.methods, MODEL] if self.figures else list(self.methods)

    @property
    def rows_per_run(self) -> int:
        """The number of rows that one run produces."""
        return len(self.row_methods)

    def get_seed(self, repeat: int) -> int:
        """Return the scenario's seed in the given `repeat`."""
        return self.seed * limits.SWEEP_REPEATS + repeat

    def get_cell(self, run: int) -> Cell:
        """Return the cell of the run with index `run`. Cells share a repeat's seed, so their comparisons are paired."""
        labels, changes = self.get_labels(run), {"seed": self.get_seed(run // self.cell_count)}
        for name, label in labels.items():
            changes |= self.vary[name][label]
        settings = {**self.settings, **{name: changes.pop(name) for name in self.varied_options if name in changes}}
        return Cell(tuple(labels.values()), self.scenario, frozendict(changes), frozendict(settings), self.model)

    def get_labels(self, run: int) -> dict[str, Any]:
        """Return each axis's label in the run with index `run`."""
        labels = {}
        for name, axis in reversed(list(self.vary.items())):
            run, index = divmod(run, len(axis))
            labels[name] = list(axis)[index]
        return dict(reversed(labels.items()))

    def get_run_index(self, labels: Iterable[Any], repeat: int) -> int:
        """Return the index of the run with these axis `labels` and this `repeat`."""
        return repeat * self.cell_count + list(product(*self.vary.values())).index(tuple(labels))

    def to_json(self) -> str:
        """Return the text of a study file, which `causalsim sweep` runs."""
        methods = {name: serialize_method(method) for name, method in self.methods.items()}
        if any(map(callable, methods.values())):
            raise CausalSimError('A study file can name built-in methods only, and yours as "module:function".')
        fields: dict[str, Any] = {"version": 1} | {name: getattr(self, name) for name in Study.__annotations__}
        fields["scenario"] = self.scenario.model_dump(mode="json", exclude_none=True)
        fields["vary"] = {name: serialize_axis(name, axis) for name, axis in self.vary.items()}
        fields["metrics"] = {name: _get_reference(metric) for name, metric in self.metrics.items()} or None
        if self.model is not None:
            fields["scenario"], fields["model"] = _get_reference(self.model), None
            fields["settings"] = {**self.scenario.model_dump(mode="json", include=set(SAMPLE_FIELDS)), **self.settings}
        fields["methods"] = list(methods) if list(methods) == list(methods.values()) else methods
        return (
            json.dumps(
                {name: value for name, value in fields.items() if value is not None}, indent=1, ensure_ascii=False
            )
            + "\n"
        )

    @classmethod
    def load(cls, source: Source, *, run_code: bool = False) -> Self:
        """Read a study file. A `module:function` in it is imported, from the file's directory, only with `run_code`."""
        fields = parse_fields(read_bytes(source, limits.SCENARIO_BYTES), "study file")
        if (version := fields.pop("version")) != 1:
            raise CausalSimError(f"The study has format version {version!r:.60}, which this causalsim cannot read.")
        for name in fields:
            check_choice("A study's field", name, [field for field in Study.__annotations__ if field != "model"])
        if not isinstance(scenario := fields.pop("scenario", {}), dict | str):
            raise CausalSimError('A study\'s scenario must be an object of settings, or "module:function".')
        directory = str(Path(source).expanduser().parent) if isinstance(source, str | os.PathLike) else "."
        return cls(
            scenario if isinstance(scenario, str) else Scenario(**{"version": version} | scenario),
            **fields,
            _from_file=True,
            _code_directory=directory if run_code else None,
        )


def _get_reference(value: object) -> str:
    if not isinstance(value, ImportedMethod):
        raise CausalSimError('A study file can hold your model or metric only as "module:function".')
    return value.reference
