"""The options of the discovery methods. `methods.OPTIONS` lists those that some row of the method table has."""

import builtins
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, cast

from causalsim import limits
from causalsim.errors import CausalSimError, check_choice, check_count, check_number

# Lazy, so that listing the options does not load NumPy.
lazy from causalsim.graphs.knowledge import Knowledge

type Colliders = Literal["majority", "first"]
# One error variance for all variables, or one share of each measured variance. Only the second ignores units.
ErrorModel = Literal["equal", "share"]
type ErrorModelChoice = Literal["auto", "equal", "share"]
type ErrorChoice = Literal["auto", "none", "common", "separate"]
type ReadingChoice = Literal["auto", "recorded", "latent", "mixed"]
type Selection = Literal["none", "possible"]


@dataclass(frozen=True)
class Option[T]:
    """One keyword of a method, with all that a flag, a control or a sweep's axis needs.

    A number lies from `low` to `high`, or strictly between them if `exclusive`; a string is one of `choices`. `offered`
    holds the values for a slider or an axis: by default, the choices. `labels` has display text for the values that
    need it. None is a value only where it is the default.
    """

    name: str
    label: str
    help: str
    default: T
    type: builtins.type[float | int | str]
    _: KW_ONLY
    low: float = -math.inf
    high: float = math.inf
    exclusive: bool = False
    choices: tuple[str, ...] = ()
    offered: tuple[T, ...] = ()
    labels: Mapping[Any, str] = field(default_factory=frozendict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "offered", tuple(map(self.check, self.offered or self.choices or (self.default,))))
        object.__setattr__(self, "labels", frozendict(self.labels))

    def check(self, value: object) -> T:
        """Return `value` as the option's own type, or raise if the option cannot take it."""
        if value is None and self.default is None:
            return self.default
        if self.type is str:
            check_choice(self.name, value, self.choices)
            return cast(T, str(value))
        check: Callable[..., float] = check_count if self.type is int else check_number
        number = check(self.name, value, *(() if self.exclusive else (self.low, self.high)))
        # The margin refuses a level so small that its half rounds to zero.
        if self.exclusive and not self.low + 1e-300 < number < self.high:
            raise CausalSimError(f"{self.name} must lie between {self.low} and {self.high}, not {value}.")
        return cast(T, number)

    def format_value(self, value: T) -> str:
        """Return the label of `value` in a control."""
        return self.labels.get(value, str(value))


ALPHA = Option[float](
    "alpha",
    "Significance level α",
    "Two variables count as independent when a test's p-value is above this level. A lower one gives fewer edges.",
    0.01,
    float,
    low=0,
    high=1,
    exclusive=True,
    offered=(0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2),
)
GRID = Option[int | None](
    "grid",
    "Grid size τ",
    "How many error variances a frugal method tries. By default 100, and finer ones if the rows can tell them apart.",
    None,
    int,
    low=1,
    high=limits.GRID,
    offered=(5, 10, 20, 50, 100, 200, None),
    labels={None: "automatic"},
)
MAX_DEPTH = Option[int | None](
    "max_depth",
    "Depth limit",
    "The largest conditioning set, or set of parents, to try. A limit keeps dense models quick, but costs accuracy.",
    None,
    int,
    low=0,
    offered=(0, 1, 2, 3, 4, 5, None),
    labels={None: "none"},
)
ERROR_MODEL = Option[ErrorModelChoice](
    "error_model",
    "Error model",
    "What the errors have in common. By default one variance, or one share of each variance if the units differ.",
    "auto",
    str,
    choices=("auto", "equal", "share"),
    labels={
        "auto": "Chosen from the columns' scales",
        "equal": "The same variance (one unit)",
        "share": "The same share of each variance",
    },
)
ERRORS = Option[ErrorChoice](
    "errors",
    "Errors to allow",
    "Whether to fit no measurement error, one for all variables or one for each. By default the best score decides.",
    "auto",
    str,
    choices=("auto", "none", "common", "separate"),
    labels={"auto": "Whichever scores best", "none": "None", "common": "One for all", "separate": "One for each"},
)
COLLIDERS = Option[Colliders](
    "colliders",
    "Collider rule",
    "What decides whether two arrows meet: the majority of the separating sets or, as in classic PC, the first found.",
    "majority",
    str,
    choices=("majority", "first"),
    labels={"majority": "Majority of the sets", "first": "First set found"},
)
SELECTION = Option[Selection](
    "selection",
    "Selection bias",
    "Whether the variables may have decided which rows were kept. If so, a tail may mark a cause of being kept.",
    "none",
    str,
    choices=("none", "possible"),
    labels={"none": "Assume none", "possible": "Allow for it"},
)
READING = Option[ReadingChoice](
    "reading",
    "Reading of the columns",
    "Whether ordinal, binary and skewed values are the variables, or records of latent normal ones. By default the "
    "better fit decides.",
    "auto",
    str,
    choices=("auto", "recorded", "latent", "mixed"),
    labels={
        "auto": "Whichever fits best",
        "recorded": "As recorded",
        "latent": "Latent normal variables",
        "mixed": "Latent, but binary as recorded",
    },
)


def _check_error_variance(value: Any) -> Any:
    """One variance, a tuple of them, or a mapping by name."""
    if hasattr(value, "items"):
        return frozendict(
            {name: check_number(f"The error variance of {name}", variance, 0) for name, variance in value.items()}
        )
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(check_number("The error variance", variance, 0) for variance in value)
    return check_number("The error variance", value, 0)


def _check_knowledge(value: Any) -> Any:
    """Accept a `Knowledge` or its `to_dict` form. Return None if it is empty."""
    return (value if value is None or isinstance(value, Knowledge) else Knowledge.from_dict(value)) or None


# Settings that come with the data or the caller, and so get no control or axis. Each has its check.
INPUTS: Mapping[str, Callable[[Any], Any]] = frozendict(
    seed=lambda value: check_count("seed", value),
    error_variance=_check_error_variance,
    knowledge=_check_knowledge,
    at=lambda value: None if value is None else check_number("at", value, 0),
)
