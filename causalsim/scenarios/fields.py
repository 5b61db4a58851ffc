"""The types of the scenario fields that accept several forms, each with its validator and its JSON form."""

from collections.abc import Mapping
from typing import Annotated, Any

import pandas as pd
from pydantic import Field, PlainSerializer, PlainValidator

from causalsim import limits
from causalsim.errors import CausalSimError, check_number
from causalsim.models.blocks import validate_block_size
from causalsim.models.parameters import parse_thresholds
from causalsim.models.recording import validate_levels


def _load_block_size(size: Any) -> Any:
    if isinstance(size, Mapping) and size.keys() == {"low", "high"}:
        size = size["low"], size["high"]
    if isinstance(size := validate_block_size(size), range) and size.step != 1:
        raise CausalSimError(f"A scenario's block_size must be a range with step 1, not {size}.")
    return size


def _dump_block_size(size: Any) -> Any:
    """Serialize a range as its `low` and `high` bounds, since a JSON list means one size per block."""
    return {"low": size[0], "high": size[-1]} if isinstance(size, range) else size if type(size) is int else list(size)


def _load_errors(errors: Any) -> float | frozendict[str, float]:
    if not isinstance(errors, Mapping | pd.Series):
        return check_number("error_variance", errors, 0)
    limits.check_size("error variances", len(errors), limits.NODES)
    return frozendict((str(name), check_number(f"The error_variance of {name}", v, 0)) for name, v in errors.items())


def _dump_unchanged(value: Any) -> Any:
    return value


def _dump_levels(levels: int | Mapping[str, int]) -> Any:
    return levels if isinstance(levels, int) else dict(levels)


def build_optional_field(default: Any, **constraints: Any) -> Any:
    """Return a field that is not stored while it equals `default`, so links that do not use it stay as they were."""
    return Field(default, exclude_if=lambda value: value == default, **constraints)


Levels = Annotated[Any, PlainValidator(validate_levels), PlainSerializer(_dump_levels)]
Thresholds = Annotated[Any, PlainValidator(parse_thresholds), PlainSerializer(dict)]
BlockSize = Annotated[Any, PlainValidator(_load_block_size), PlainSerializer(_dump_block_size)]
ErrorVariance = Annotated[float | Mapping[str, float], PlainValidator(_load_errors), PlainSerializer(_dump_unchanged)]
